"""Reading the rules: signals, laws, stages and local models, in order."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from skillclone import limits
from skillclone.controllers.machine import Counters, Exit, Stage, machine_steps
from skillclone.controllers.source.header import Header
from skillclone.controllers.source.laws import ASSIGNMENT, IF, SCORES, VOTES, Laws, addends
from skillclone.controllers.source.lines import NAME, NUMBER, WORD, Reader, items, match, spelled
from skillclone.controllers.source.local import LOCAL, read_local
from skillclone.controllers.steps import Law, Signal, Step, lower_steps, reads_of, targets_of
from skillclone.controllers.validation import checked_size
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Call, Expr, substitute
from skillclone.models.trees import Leaf
from skillclone.program.builder import Builder, Names

_STAGE = rf"(?!if\b|elif\b)({NAME}) (\d{{1,9}}) ?:"
_COUNTERS = ("waited", "clock")  # stages may read these without defining them
_LONGEST_SIGNAL = 20  # terms; a longer sum can only be a law

_Placed = list[tuple[int, Step]]  # each step, with the line that it begins on


def read_rules(reader: Reader, header: Header, laws: Collection[str]) -> tuple[Step, ...]:
    """The steps. A plain sum is a law if it sets an action or one of `laws`, or else a signal."""
    actuators = {each.name: each for each in header.actuators}
    reader.known |= dict.fromkeys(_assigned(reader))
    models, placed, routing = Laws(reader, actuators), _Placed(), list[Signal]()
    while line := reader.ahead:
        if reader.sees(_STAGE) and not routing:
            *signals, step = _read_stages(reader, models)
            routing = [each for each in signals if isinstance(each, Signal)]
        elif reader.sees(LOCAL):
            step = read_local(reader, line.note)
        elif reader.sees(VOTES):
            step = models.votes(line.note)
        elif reader.sees(IF):
            step = models.branching(line.note)
        else:
            spelling, text = reader.expect(ASSIGNMENT, "a rule such as 'u = 2*x' or 'if x > 0:'")
            name = reader.name(spelling)
            if name in laws or _is_law(text, sets_action=name in actuators):
                step = Law((name,), Leaf((models.formula(name, text),)), line.note)
            else:
                step = Signal(name, reader.expr(text), line.note)
        placed.append((line.number, step))
    placed = _with_routing(placed, routing, header) if routing else placed
    _check(placed, header, reader)
    return tuple(step for _, step in placed)


def _assigned(reader: Reader) -> Iterator[str]:
    """Every name that the rules give a value to, since `previous` may read one that comes later."""
    for line in reader.lines[reader.at :]:
        if found := line.match(LOCAL):
            yield from map(spelled, items(found[0]))
        elif found := line.match(rf"(?:[^:]*: ?)?{ASSIGNMENT}"):
            yield spelled(found[0])
        elif found := line.match(_STAGE):
            yield from (spelled(found[0]), *_COUNTERS)


def _is_law(text: str, *, sets_action: bool) -> bool:
    terms = len(addends(text))
    if terms > _LONGEST_SIGNAL or match(f"({WORD}|{SCORES})", text):
        return True
    return sets_action and bool(terms > 1 or match(rf"({NUMBER}) ?\*.+", text))


def _read_stages(reader: Reader, models: Laws) -> tuple[Step, ...]:
    stages, targets, jumps, counter = list[Stage](), list[str](), dict[int, int](), ""
    while (line := reader.ahead) and (found := reader.take(_STAGE)):
        counter = counter or found[0]
        if (found[0], int(found[1])) != (counter, len(stages) + 1):
            raise ControllerError(
                f"Stages are numbered in order: write {counter} {len(stages) + 1}."
            )
        if len(stages) >= limits.RULES:
            raise ControllerError(f"A controller may have {limits.RULES} stages at most.")
        law, exits = models.leaf(targets), []
        while found := reader.take(r"go to (\d{1,9}) if\b(.+)"):
            exits.append(Exit(reader.expr(found[1]), int(found[0])))
            jumps[reader.blamed] = exits[-1].target
        stages.append(Stage(law, tuple(exits), line.remark))
    for reader.blamed, target in jumps.items():
        if not 1 <= target <= len(stages):
            raise ControllerError(f"There is no stage {target}. They are 1 to {len(stages)}.")
    stage, names = reader.name(counter), Names(reader.known)
    return machine_steps(stages, targets, Counters(stage, names.fresh("was"), *_COUNTERS), names)


def _with_routing(placed: _Placed, routing: list[Signal], header: Header) -> _Placed:
    """The steps with the signals that choose the stage, just before the first that needs it."""
    was, waited, *afters, stage, clock = routing
    steps = [step for _, step in placed]
    own = next((s for s in steps if isinstance(s, Signal) and s.expr == was.expr), None)
    taken = {*targets_of(steps), *(sensor.name for sensor in header.sensors)}
    counted = any(n in reads_of([*steps, *afters]) and n not in taken for n in _COUNTERS)
    added = [
        *([] if own else [was]),
        *([waited] if counted and waited.name not in taken else []),
        *afters,
        stage,
        *([clock] if counted and clock.name not in taken else []),
    ]
    if own:
        renamed = {was.name: own.name}
        added = [replace(s, expr=substitute(s.expr, lambda n: renamed.get(n, n))) for s in added]
    now = {each.name for each in added}
    users = (at for at, s in enumerate(steps) if any(_needs(e, now) for e in s.expressions()))
    at = next(users, 0)
    return [*placed[:at], *((placed[at][0], each) for each in added), *placed[at:]]


def _needs(expr: Expr, names: Collection[str]) -> bool:
    """Whether `expr` reads the present value of one of the `names`."""
    if not isinstance(expr, Call):
        return expr in names
    earlier = expr.operator in ("previous", "delayed") and isinstance(expr.arguments[0], str)
    return not earlier and any(_needs(each, names) for each in expr.arguments)


def _check(placed: _Placed, header: Header, reader: Reader) -> None:
    """Lower the steps one at a time, so that an error has its line."""
    targets = targets_of(step for _, step in placed)
    for name, reader.blamed in header.set_at.items():
        if name not in targets:
            raise ControllerError(f"No rule gives {name!r} a value.")
    builder, size = Builder([sensor.name for sensor in header.sensors], targets), 0
    for reader.blamed, step in placed:
        size = checked_size(step, size)
        lower_steps([step], header.actuators, builder)
