"""A controller as a program for SWI-Prolog."""

from collections.abc import Iterator

from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.steps import Law, Signal, lower_steps, targets_of
from skillclone.exporting.identifiers import spelled
from skillclone.exporting.prolog.laws import LawPredicate
from skillclone.exporting.prolog.terms import Clause, atom, comment, compound, listed
from skillclone.expr.nodes import Call, Expr, names_in, walk
from skillclone.files import PathLike
from skillclone.program.builder import Builder, Names
from skillclone.program.program import Program

_PARTIAL_OPERATORS = {"sqrt", "log", "exp", "pow"}
_IEEE_ARITHMETIC = """\
% As in the library, a value may be infinite or undefined on the way to an action.
:- set_prolog_flag(float_overflow, infinity).
:- set_prolog_flag(float_zero_div, infinity).
:- set_prolog_flag(float_undefined, nan)."""

# Each is included if the program calls it, so callers come first.
_LIBRARY = {
    "vote": """\
vote([Counts|Rest], Levels, Level) :-
    foldl(maplist(plus), Rest, Counts, Totals),
    highest(Totals, Levels, Level).""",
    "highest": """\
highest([_], [Only], Level) :-
    !,
    Level = Only.
highest([Score, Rival|Scores], [Leader, Next|Levels], Level) :-
    ( Score >= Rival -> highest([Score|Scores], [Leader|Levels], Level)
    ; highest([Rival|Scores], [Next|Levels], Level) ).""",
    "wrap": """\
wrap(Angle, Wrapped) :-
    Wrapped is Angle - 2 * pi * floor((Angle + pi) / (2 * pi)).""",
    "clip": """\
clip(X, Low, High, Clipped) :-
    ( X < Low -> Clipped is Low ; X > High -> Clipped is High ; Clipped is X ).""",
}


def to_prolog(controller: Controller | PathLike) -> str:
    """A program whose `controller(+Inputs..., -Actions...)` gives the same actions as `act`.

    Each law is a predicate with one clause for each rule. If the controller remembers earlier
    steps, two more arguments take its memory in and out, and `initial_memory/1` starts them off.
    Where `act` would raise, the query fails. Prolog does not always keep the sign of a zero, so
    division, a negative power or atan2 at exactly zero may come out with the other sign.
    """
    controller = loaded(controller)
    exprs = (expr for step in controller.steps for expr in step.expressions())
    partial = any(_is_partial(node) for expr in exprs for node in walk(expr))
    program, laws = _outline(controller)
    parts = [
        comment(str(controller).partition("\n")[0]),
        *([_IEEE_ARITHMETIC] if partial else []),
        f"inputs({listed(map(atom, controller.inputs))}).\n"
        f"actions({listed(map(atom, controller.actions))}).",
        *_Main(controller, program, partial=partial).clauses(laws),
        *("\n".join(law.clauses(partial=partial)) for law in laws.values()),
    ]
    for name, definition in _LIBRARY.items():
        if any(f"  {name}(" in part for part in parts):
            parts.append(definition)
    return "\n\n".join(parts) + "\n"


def _is_partial(node: Expr) -> bool:
    if not isinstance(node, Call):
        return False
    divisor = node.arguments[-1]
    divides = node.operator == "div" and not (isinstance(divisor, float) and float(divisor))
    return divides or node.operator in _PARTIAL_OPERATORS


def _outline(controller: Controller) -> tuple[Program, dict[str, LawPredicate]]:
    """The controller's program with each law left as a call, by name, of a predicate."""
    actuators = {actuator.name: actuator for actuator in controller.actuators}
    laws: dict[str, LawPredicate] = {}
    names, signals = Names(), []
    for step in controller.steps:
        if not isinstance(step, Law):
            signals.append(step)
            continue
        for index, target in enumerate(step.targets):
            word = spelled(target).lower()
            name = names.fresh(f"{word if word[:1].isalpha() else f'column_{word}'}_law")
            law = laws[name] = LawPredicate(name, step.model, index, target, actuators.get(target))
            signals.append(Signal(target, Call(name, tuple(law.reads)), step.note))
            if law.gives_level:
                del actuators[target]
    starts = {actuator.name: actuator.start for actuator in controller.actuators}
    builder = Builder(controller.inputs, targets_of(signals), starts)
    lower_steps(signals, actuators.values(), builder)
    return builder.finish(controller.actions), laws


class _Main:
    """The controller predicate. Its arithmetic sees a word as its level; its head has the word."""

    def __init__(self, controller: Controller, program: Program, *, partial: bool) -> None:
        self._program = program
        self._labels = {each.name: each.labels for each in controller.actuators if each.labels}
        numeric = (name for name in program.outputs if name not in self._labels)
        self._clause = Clause([*program.inputs, *numeric], partial=partial)
        self._words = {name: self._clause.fresh(name) for name in self._labels}
        self._sources = [cell.source for cell in program.memory]
        self._read = {*names_in(*(each.expr for each in program.assignments), *self._sources)}
        self._must_be_finite = {*program.outputs, *self._sources} if partial else set()

    def clauses(self, laws: dict[str, LawPredicate]) -> Iterator[str]:
        program, clause = self._program, self._clause
        for assignment in program.assignments:
            name, expr = assignment.name, assignment.expr
            if isinstance(expr, Call) and expr.operator in laws:
                self._ask(laws[expr.operator], expr.arguments, name)
            else:
                clause.bind(clause.variable(name), expr)
                self._deliver(name)
        results = [self._words.get(name) or clause.variable(name) for name in program.outputs]
        modes = [f"+{clause.variable(name)}" for name in program.inputs]
        modes += [f"-{result}" for result in results]
        if program.memory:
            initial = compound("memory", (clause(cell.initial) for cell in program.memory))
            yield f"initial_memory({initial})."
            after = clause.fresh("next_memory")
            clause.goals.append(f"{after} = {compound('memory', map(clause, self._sources))}")
            before = compound("memory", (clause.argument(cell.name) for cell in program.memory))
            results += [before, after]
            modes += ["+Memory", f"-{after}"]
        head = compound("controller", [*map(clause.argument, program.inputs), *results])
        yield f"{comment(compound('controller', modes))}\n{clause.text(head)}"

    def _ask(self, law: LawPredicate, reads: tuple[Expr, ...], name: str) -> None:
        clause = self._clause
        arguments = [clause.value(each) for each in reads]
        if law.gives_level and name in self._words:
            clause.goals.append(compound(law.name, [*arguments, self._words[name]]))
            if name in self._read:
                clause.goals.append(f"once({self._word_at(clause.variable(name), name)})")
        else:
            clause.goals.append(compound(law.name, [*arguments, clause.variable(name)]))
            self._deliver(name)

    def _deliver(self, name: str) -> None:
        """Fail where `act` would raise, and turn a level into its word."""
        clause, variable = self._clause, self._clause.variable(name)
        if name in self._must_be_finite:
            clause.goals.append(f"abs({variable}) < inf")
        if name in self._words:
            index = clause.fresh("index")
            clause.goals += [f"{index} is integer({variable})", self._word_at(index, name)]

    def _word_at(self, index: str, name: str) -> str:
        return compound("nth0", [index, listed(map(atom, self._labels[name])), self._words[name]])
