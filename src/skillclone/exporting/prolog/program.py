"""A controller as a program for SWI-Prolog."""

from collections.abc import Iterator

from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Law, Signal, lower_steps, targets_of
from skillclone.exporting.identifiers import spelled
from skillclone.exporting.prolog.laws import LawPredicate
from skillclone.exporting.prolog.terms import Clause, atom, comment, compound, listed
from skillclone.expr.nodes import Call, Expr, names_in, walk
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


def to_prolog(controller: Controller) -> str:
    """A program whose `controller(+Inputs..., -Actions...)` gives the same actions as `act`.

    Each law is a predicate with one clause for each rule. If the controller remembers earlier
    steps, two more arguments take its memory in and out, and `initial_memory/1` starts them off.
    """
    partial = any(
        map(_is_partial, (n for s in controller.steps for e in s.expressions() for n in walk(e)))
    )
    program, laws = _outline(controller)
    parts = [
        comment(str(controller).partition("\n")[0]),
        *([_IEEE_ARITHMETIC] if partial else []),
        f"inputs({listed(map(atom, controller.inputs))}).\n"
        f"actions({listed(map(atom, controller.actions))}).",
        *_main(controller, program, laws, partial),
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


def _main(
    controller: Controller, program: Program, laws: dict[str, LawPredicate], partial: bool
) -> Iterator[str]:
    """The controller predicate. Inside it a word is its level; the head holds the word itself."""
    labels = {
        each.name: listed(map(atom, each.labels)) for each in controller.actuators if each.labels
    }
    clause = Clause(
        [*program.inputs, *(each for each in program.outputs if each not in labels)],
        partial=partial,
    )
    words = {name: clause.fresh(name) for name in labels}
    sources = [cell.source for cell in program.memory]
    read = {*names_in(*(each.expr for each in program.assignments), *sources)}
    checked = {*program.outputs, *sources} if partial else set()
    for assignment in program.assignments:
        name, expr = assignment.name, assignment.expr
        variable = clause.variable(name)
        law = laws.get(expr.operator) if isinstance(expr, Call) else None
        gives_word = law is not None and law.gives_level and name in words
        if law and isinstance(expr, Call):
            reads = [clause.value(each) for each in expr.arguments]
            clause.goals.append(
                compound(law.name, [*reads, words[name] if gives_word else variable])
            )
        else:
            clause.bind(variable, expr)
        if gives_word:
            clause.goals += [f"once(nth0({variable}, {labels[name]}, {words[name]}))"] * (
                name in read
            )
            continue
        if name in checked:
            clause.goals.append(f"abs({variable}) < inf")
        if name in words:
            index = clause.fresh("index")
            clause.goals += [
                f"{index} is integer({variable})",
                f"nth0({index}, {labels[name]}, {words[name]})",
            ]
    results = [words.get(name) or clause.variable(name) for name in program.outputs]
    modes = [*(f"+{clause.variable(name)}" for name in program.inputs), *(f"-{r}" for r in results)]
    if program.memory:
        memory = clause.fresh("next_memory")
        clause.goals.append(f"{memory} = {compound('memory', map(clause, sources))}")
        results += [
            compound("memory", (clause.argument(cell.name) for cell in program.memory)),
            memory,
        ]
        modes += ["+Memory", f"-{memory}"]
        yield f"initial_memory({compound('memory', (clause(c.initial) for c in program.memory))})."
    head = compound("controller", [*map(clause.argument, program.inputs), *results])
    yield f"{comment(compound('controller', modes))}\n{clause.text(head)}"
