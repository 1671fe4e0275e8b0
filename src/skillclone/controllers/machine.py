"""A state machine as ordinary steps, and those steps read back as a numbered procedure.

    was     = max(previous(stage), 1)
    waited  = previous(clock)
    after_1 = where(test, 2, 1)          one for each stage, with its sentence as the note
    stage   = where(was == 1, after_1, ...)
    clock   = where(stage == was, waited, 0) + 1
    if stage == 1: ...                   one law, with a leaf for each stage

So a machine takes at most one exit in a step, and acts at once by the stage that it enters.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillclone.controllers.steps import Law, Signal, Step
from skillclone.expr.nodes import Call, Expr, call
from skillclone.expr.printing import format_expr
from skillclone.models.text import LevelText, model_lines
from skillclone.models.trees import Leaf, Split, Tree, branches
from skillclone.program.builder import Names
from skillclone.wording import printable


@dataclass(frozen=True)
class Exit:
    """Once `test` holds, go to the stage numbered `target`. The first stage is 1."""

    test: Expr
    target: int


@dataclass(frozen=True)
class Stage:
    """`law` has a formula for each action. Of the `exits` that hold, the first is taken."""

    law: Leaf
    exits: tuple[Exit, ...] = ()
    sentence: str = ""


@dataclass(frozen=True)
class Counters:
    """The names of a machine's memory.

    Tests read `waited`, the steps already spent in the stage. Laws read `clock`, which is 1 in a
    stage's first step.
    """

    stage: str
    was: str
    waited: str
    clock: str

    @classmethod
    def fresh(cls, names: Names) -> "Counters":
        return cls(*map(names.fresh, ("stage", "was", "waited", "clock")))


def machine_steps(
    stages: Sequence[Stage], actions: Sequence[str], counters: Counters, names: Names
) -> tuple[Step, ...]:
    """The steps that run `stages`, beginning with the first."""
    stage, was, waited, clock = counters.stage, counters.was, counters.waited, counters.clock
    note = "Begin in stage 1, and count the steps in each stage"
    afters = []
    for number, each in enumerate(stages, 1):
        after: Expr = float(number)
        for way in reversed(each.exits):
            after = call("where", way.test, way.target, after)
        afters.append(Signal(names.fresh(f"after_{number}"), after, each.sentence))
    now: Expr = afters[-1].name
    law: Tree = stages[-1].law
    for number in range(len(stages) - 1, 0, -1):
        now = call("where", call("eq", was, number), afters[number - 1].name, now)
        law = Split(call("eq", stage, number), stages[number - 1].law, law)
    return (
        Signal(was, call("max", call("previous", stage), 1), note),
        Signal(waited, call("previous", clock), note),
        *afters,
        Signal(stage, now),
        Signal(clock, call("add", call("where", call("eq", stage, was), waited, 0), 1)),
        Law(tuple(actions), law),
    )


@dataclass(frozen=True)
class Machine:
    """A machine found among steps. `steps` are those that its lines stand for."""

    stage: str
    stages: tuple[Stage, ...]
    law: Law
    steps: tuple[Step, ...]

    def is_clock(self, signal: Signal) -> bool:
        match signal.expr:
            case Call("add", (Call("where", (Call("eq", (stage, _)), _, 0.0)), 1.0)):
                return stage == self.stage
        return False

    def lines(self, level_text: LevelText) -> Iterator[str]:
        name = format_expr(self.stage)
        for number, stage in enumerate(self.stages, 1):
            remark = f"  # {printable(stage.sentence)}" if stage.sentence else ""
            yield f"{name} {number}:{remark}"
            yield from (
                f"  {line}" for line in model_lines(stage.law, self.law.targets, level_text)
            )
            for way in stage.exits:
                yield f"  go to {way.target} if {format_expr(way.test)}"


def find_machine(steps: Sequence[Step]) -> Machine | None:
    """The machine that `machine_steps` made, whatever has since become of its numbers."""
    signals = {step.name: step for step in steps if isinstance(step, Signal)}
    for law in steps:
        match law:
            case Law(model=Split(test=Call("eq", (str() as stage, 1.0)))) if stage in signals:
                if machine := _machine(law, signals[stage], signals):
                    return machine
    return None


def _machine(law: Law, stage: Signal, signals: dict[str, Signal]) -> Machine | None:
    assert isinstance(law.model, Split)
    leaves = list(branches(law.model))
    choices, last = _choices(stage.expr)
    afters = [signals.get(str(name)) for name in (*choices.values(), last)]
    start = call("max", call("previous", stage.name), 1)
    was = next((name for name, signal in signals.items() if signal.expr == start), "")
    numbers = range(1, len(leaves))
    if list(choices) != [call("eq", was, n) for n in numbers] or leaves[-1][0] != tuple(
        (call("eq", stage.name, n), False) for n in numbers
    ):
        return None
    stages = []
    for number, (after, (_, leaf)) in enumerate(zip(afters, leaves, strict=True), 1):
        if after is None:
            return None
        ways, stay = _choices(after.expr)
        exits = [Exit(test, int(to)) for test, to in ways.items() if isinstance(to, float)]
        if stay != number or [way.target for way in exits] != list(ways.values()):
            return None
        stages.append(Stage(leaf, tuple(exits), after.note))
    return Machine(stage.name, tuple(stages), law, (*filter(None, afters), stage, law))


def _choices(expr: Expr) -> tuple[dict[Expr, Expr], Expr]:
    """A chain of `where`s as the value for each test, and the value if none holds."""
    choices: dict[Expr, Expr] = {}
    while isinstance(expr, Call) and expr.operator == "where":
        test, value, expr = expr.arguments
        choices.setdefault(test, value)
    return choices, expr
