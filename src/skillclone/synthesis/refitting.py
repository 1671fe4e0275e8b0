"""New numbers for a controller whose form is given."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from scipy.optimize import least_squares

from skillclone.arrays import Array
from skillclone.controllers.steps import Law, Signal, Step, lower_steps, reads_of, targets_of
from skillclone.evaluation.replay import looking_on
from skillclone.expr.nodes import Call, Expr, Parameter, call, product, walk
from skillclone.expr.numbers import rounded
from skillclone.fitting.descent import saturation
from skillclone.fitting.predictions import run_steps
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, rewritten
from skillclone.preprocessing.episodes import thinned_logs
from skillclone.problem.parameters import SPREAD, settled
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import Bytecode, compile_program
from skillclone.synthesis.tunable import tunable, with_tunable_exits

_ROWS_FITTED = 6_000
_EVALUATIONS = 30  # a law that is linear in its numbers needs about three
_NUDGE = 1e-6  # of a parameter's spread, for a slope
_ROUNDING = 1e-3  # of a fitted number
_NO_VALUE = 1e3  # the error, in an action's deviations, of a row in which the rules have no value


def tunable_form(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """The steps with parameters for each law's numbers, and for each factor in a signal.

    No term or constant is added, a discrete action keeps its levels, and a bound stays as it is.
    """
    steps = [_as_law(step, logs) for step in settled(steps, logs.actions)]
    table = {**run_steps(steps, logs.table, logs.edges, logs.actuators), **logs.table}
    free = tuple(
        _tunable_law(step, steps, table, logs)
        if isinstance(step, Law)
        else replace(step, expr=_factors(step.expr))
        if isinstance(step, Signal)
        else step
        for step in steps
    )
    return with_tunable_exits(free, table)


def _tunable_law(
    law: Law, steps: Sequence[Step], table: Mapping[str, Array], logs: Demonstrations
) -> Law:
    discrete = [each.name for each in logs.actuators if each.levels]
    levels = [at for at, name in enumerate(law.targets) if name in discrete]
    model = tunable(law.model, table, [table[name].std() for name in law.targets], (), levels)
    if isinstance(model, RuleList):
        return replace(law, model=model)
    last = {call("previous", name) for name in (*law.targets, *logs.actions)}
    signals = (step for step in steps if isinstance(step, Signal))
    carriers = last | {each.name for each in signals if not last.isdisjoint(walk(each.expr))}
    parts = targets_of(step for step in steps if isinstance(step, Law))

    def in_form(linear: Linear, target: int | None) -> Linear:
        terms = linear.terms
        # A sum that adds to its own last value must add it whole, or it is no integrator.
        if any(float(term.coefficient) == 1 and term.feature in carriers for term in terms):
            terms = tuple(_carried(term, [*carriers, *parts]) for term in terms)
        return Linear(terms, linear.intercept or 0.0)

    return replace(law, model=rewritten(model, in_form, lambda test: test))


def _carried(term: Term, whole: Sequence[Expr]) -> Term:
    """A step's effect adds up, so a gain varies only in proportion to itself."""
    gain = float(term.coefficient)
    if gain == 1 and term.feature in whole:
        return Term(gain, term.feature)
    return Term(Parameter(gain, SPREAD * abs(gain)), term.feature) if gain else term


def refitted(steps: Sequence[Step], logs: Demonstrations) -> tuple[Step, ...]:
    """The steps with the numbers that best give the logged actions, by least squares.

    Each row follows the logged actions before it. One at a limit says only "at least this far".
    """
    free, logs = tunable_form(steps, logs), thinned_logs(logs, _ROWS_FITTED)
    targets = targets_of(free)
    builder = Builder([name for name in reads_of(free) if name not in targets], targets)
    lower_steps(free, (), builder)  # without limits, where wrong numbers would find no slope
    program = looking_on(builder.finish(logs.actions))
    bytecode = compile_program(program)
    if not (parameters := [each for each in bytecode.parameters if each.spread > 0]):
        return tuple(steps)
    feed, logged = logs.columns(program.inputs), logs.columns(logs.actions)[..., None]
    low, high = np.array([saturation(each) for each in logs.actuators]).T[..., None]
    deviations = np.where(logged.std(axis=0) > 0, logged.std(axis=0), 1)
    counts = (logs.rows_before > 0) | (not program.memory)
    counts[logs.unacted] = False
    spreads = np.array([each.spread for each in parameters])

    def errors(values: Array) -> Array:
        """(row and action, lane), for `values` as (parameter, lane)."""
        gaps = _wishes(bytecode, parameters, values, feed, logs) - logged
        gaps[((logged >= high) & (gaps > 0)) | ((logged <= low) & (gaps < 0))] = 0
        gaps = np.clip(np.nan_to_num(gaps / deviations, nan=_NO_VALUE), -1e30, 1e30)
        return gaps[counts].reshape(-1, values.shape[1])

    def slopes(values: Array) -> Array:
        nudges = np.diag(_NUDGE * spreads)
        each = errors(np.column_stack([values, values[:, None] + nudges]))
        return (each[:, 1:] - each[:, :1]) / (_NUDGE * spreads)

    with np.errstate(all="ignore"):
        best = least_squares(
            lambda values: errors(values[:, None])[:, 0],
            np.array(parameters, dtype=float),
            slopes,
            x_scale="jac",
            max_nfev=_EVALUATIONS,
        ).x
    numbers = {p: rounded(x, _ROUNDING * abs(x)) for p, x in zip(parameters, best, strict=True)}
    return settled(free, logs.actions, numbers)


def _wishes(
    bytecode: Bytecode,
    parameters: Sequence[Parameter],
    values: Array,
    feed: Array,
    logs: Demonstrations,
) -> Array:
    """What the rules ask for down the logs, as (row, action, lane)."""
    start = np.repeat(bytecode.initial[None, :, None], values.shape[1], axis=2)
    start[0, [bytecode.registers[each] for each in parameters]] = values
    stretches = []
    for rows in np.split(feed[..., None], logs.edges[1:-1]):
        record = np.empty((1, len(rows), bytecode.output_count, values.shape[1]))
        kernel.sweep(bytecode.code, start.copy(), np.ascontiguousarray(rows), record, 1)
        stretches.append(record[0])
    return np.vstack(stretches)


def _as_law(step: Step, logs: Demonstrations) -> Step:
    """A signal that sets an action to a sum, as the law that it is. Each term gets one number."""
    if isinstance(step, Law) and not isinstance(step.model, RuleList):
        return replace(step, model=rewritten(step.model, _gathered, lambda test: test))
    if not (isinstance(step, Signal) and step.name in logs.actions):
        return step
    match step.expr:
        case Call("add" | "sub" | "mul" | "neg"):
            linear = _gathered(Linear(tuple(_terms(step.expr, 1.0))))
            return Law(step.targets, Leaf((linear,)), step.note)
    return step


def _gathered(linear: Linear, _: int | None = None) -> Linear:
    """The sum with each term's numbers as its coefficient, and all constants as its intercept."""
    terms, constant = [], linear.intercept
    for term in linear.terms:
        match term.feature:
            case float() as value:
                constant += term.coefficient * value
            case Call("mul", (float() as factor, *rest)):
                terms.append(Term(term.coefficient * factor, product(rest)))
            case _:
                terms.append(term)
    return Linear(tuple(terms), constant)


def _terms(expr: Expr, sign: float) -> list[Term]:
    match expr:
        case Call("add", parts):
            return [term for part in parts for term in _terms(part, sign)]
        case Call("sub", (left, right)):
            return [*_terms(left, sign), *_terms(right, -sign)]
        case Call("neg", (part,)):
            return _terms(part, -sign)
        case Call("mul", (float() as factor, *rest)):
            return [Term(sign * factor, product(rest))]
    return [Term(sign * expr, 1.0) if isinstance(expr, float) else Term(sign, expr)]


def _factors(expr: Expr) -> Expr:
    if not isinstance(expr, Call):
        return expr
    first, *rest = expr.arguments
    if expr.operator == "mul" and isinstance(first, float):
        first = Parameter(first, SPREAD * abs(first)) if first else first
    is_limit = expr.operator in ("clip", "min", "max")
    return Call(expr.operator, (_factors(first), *(rest if is_limit else map(_factors, rest))))
