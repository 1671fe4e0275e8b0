"""PI-like laws, for the logs of a running plant. They are fitted to the action's steps:

    change(u) = -Kp*change(e) - Ki*dt*e + ...        e = state - goal

Such laws differ only at a limit. One in velocity form forgets what it could not deliver. One in
position form stops integrating there, so it comes out of a spike as it went in.
"""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array, Mask
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step, needed_steps
from skillclone.expr.nodes import Call, Expr, call
from skillclone.expr.numbers import significant
from skillclone.expr.printing import format_expr
from skillclone.fitting.descent import saturation
from skillclone.fitting.examples import folds
from skillclone.fitting.selection import held_out_residuals, least_squares
from skillclone.imitation.gains import GainBounds, gain_bounds
from skillclone.imitation.vocabulary import GOAL_NOTE, goal_error
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

_WORTHWHILE = 0.85  # the held-out error with a further term, against the error without it
_MOST_TERMS = 6
_FEWEST_ROWS, _ROWS_FOR_EACH_TERM = 30, 10
_UNCUT = 0.05  # of a step that reached a limit, by which the law may have asked for more
_FILTER = 0.3  # the weight of a filtered derivative
_FORGETS = 0.5  # the error after a limit in velocity form, against that in position form
_BIAS_NOTE = "The integral: all else that the last output held. At a limit it stands still."
_REPLAY_ROWS = 200  # a free run is restarted from the logged action this often


@dataclass(frozen=True)
class Loop:
    """One actuator's law, and the shares of held-out variance that it explains.

    `step_fit` is for the action's changes; `replay_fit` for its values in a free-running replay.
    `bounds` say where the logged controller's own gains lie.
    """

    action: str
    steps: tuple[Step, ...]
    step_fit: float
    replay_fit: float
    bounds: GainBounds


@dataclass(frozen=True)
class Loops:
    steps: tuple[Step, ...]
    loops: list[Loop]

    @property
    def unlabelled(self) -> tuple[Step, ...]:
        """The steps without the notes that state their gains, which tuning would make false."""
        return tuple(replace(s, note="PI law") if isinstance(s, Law) else s for s in self.steps)

    @property
    def step_fit(self) -> float:
        return float(np.mean([loop.step_fit for loop in self.loops]))

    @property
    def replay_fit(self) -> float:
        return float(np.mean([loop.replay_fit for loop in self.loops]))


def fit_loops(logs: Demonstrations, names: Names) -> Loops | None:
    """None unless there are goals, only continuous actuators, and rows enough to hold some out."""
    if (
        not logs.goals
        or any(each.levels for each in logs.actuators)
        or (logs.rows_before > 2).sum() < _FEWEST_ROWS
    ):
        return None
    signals = {}
    for state, goal in logs.goals.items():
        error = goal_error(state, goal, angle=state in logs.angles)
        signals[state] = Signal(names.fresh(f"{state}_error"), error, GOAL_NOTE)
    errors = evaluate([signal.expr for signal in signals.values()], logs.table).T
    table = {**logs.table, **dict(zip((s.name for s in signals.values()), errors, strict=True))}
    pairs: dict[str, list[Expr]] = {
        state: [call("change", s.name), s.name] for state, s in signals.items()
    }
    extras: list[Expr] = []
    for state, goal in logs.goals.items():
        # Further terms act on the reading alone, so a set-point step that the logs lack is no kick.
        step = (
            call("wrap", call("change", state)) if state in logs.angles else call("change", state)
        )
        extras += [call("change", step), call("smooth", step, _FILTER), call("delayed", step, 2)]
        if isinstance(goal, str):
            extras += [call("change", goal), call("change", call("change", goal))]
    extras += [
        call("change", name) for name in logs.states if name not in (*logs.goals, *logs.angles)
    ]
    features = [*(feature for pair in pairs.values() for feature in pair), *extras]
    values = dict(zip(features, evaluate(features, table, logs.edges).T, strict=True))
    loops = [_loop(logs, actuator, pairs, values, table, names) for actuator in logs.actuators]
    steps = [*signals.values(), *(step for each in loops for step in each.steps)]
    return Loops(needed_steps(steps, logs.actions), loops)


def _loop(
    logs: Demonstrations,
    actuator: Actuator,
    pairs: dict[str, list[Expr]],
    values: dict[Expr, Array],
    table: dict[str, Array],
    names: Names,
) -> Loop:
    action = logs.table[actuator.name]
    moves = np.diff(action, prepend=action[0])
    usable = logs.rows_before > 0
    usable[logs.unacted] = False
    basics = np.column_stack([values[feature] for pair in pairs.values() for feature in pair])
    free = _unclipped(actuator, action, basics, usable)
    fold = folds(logs.episode_of_row)

    def held_out(features: list[Expr]) -> Array:
        columns = np.column_stack([values[feature] for feature in features])
        return moves - held_out_residuals(columns, moves, fold, free)

    def errors(features: list[Expr]) -> Array:
        return np.bincount(fold[free], (held_out(features) - moves)[free] ** 2).astype(float)

    state = min(pairs, key=lambda each: errors(pairs[each]).sum())
    chosen = pairs[state]
    exact = 1e-6 * moves[free] @ moves[free]
    while len(chosen) < _MOST_TERMS * len(pairs) and (now := errors(chosen)).sum() > exact:
        # A term must help in every fold, or it is a quirk of one stretch of the log.
        tried = {f: errors([*chosen, f]) for f in values if f not in chosen and values[f].any()}
        helping = {
            f: e.sum()
            for f, e in tried.items()
            if (e <= now).all() and e.sum() < _WORTHWHILE * now.sum()
        }
        if not helping:
            break
        chosen = [*chosen, min(helping, key=lambda feature: helping[feature])]
    columns = np.column_stack([values[feature] for feature in chosen])
    slopes = [significant(each, 5) for each in least_squares(columns[free], moves[free])]
    terms = [Term(slope, feature) for slope, feature in zip(slopes, chosen, strict=True) if slope]
    guesses = held_out(chosen)
    error = float(np.sqrt(np.mean((guesses - moves)[free] ** 2)))
    gains = dict(zip(chosen, slopes, strict=True))
    bounds = gain_bounds(moves, columns, free, logs.sample_time)
    note = f"{_gains(gains, state, pairs[state], logs.sample_time, logs.time_unit)}. {bounds}"

    def law(carried: list[Expr], terms: list[Term]) -> Law:
        formula = Linear((*(Term(1.0, each) for each in carried), *terms))
        return Law((actuator.name,), Leaf((formula,), int(free.sum()), (significant(error),)), note)

    direct = Linear(tuple(Term(t.coefficient, f) for t in terms if (f := _summed(t.feature))))
    levels = evaluate([direct.expr()], table, logs.edges)[:, 0]
    steps: tuple[Step, ...] = (law([call("previous", actuator.name)], terms),)
    wraps = any(_summed(t.feature) is None and isinstance(t.feature, Call) for t in terms)
    if not wraps and not _forgets_at_limits(actuator, action, columns @ slopes, levels, usable):
        part, bias = (names.fresh(f"{actuator.name}_{each}") for each in ("direct", "bias"))
        steps = (
            Law((part,), Leaf((direct,)), note),
            Signal(bias, _bias(actuator, part, bias, action - levels), _BIAS_NOTE),
            replace(
                law([part, bias], [t for t in terms if not _summed(t.feature)]), note=_BIAS_NOTE
            ),
        )
    step_fit = 1 - error**2 / (moves[free].var() or np.inf) if moves[free].any() else 0.0
    replay_fit = _replay_fit(logs, actuator, guesses, usable)
    return Loop(actuator.name, steps, step_fit, replay_fit, bounds)


def _summed(feature: Expr) -> Expr | None:
    """The expression whose change `feature` is, if there is one."""
    match feature:
        case Call("change", (level,)):
            return level
        case Call("smooth" | "delayed" as operator, (inner, amount)) if summed := _summed(inner):
            return call(operator, summed, amount)
    return None


def _bias(actuator: Actuator, direct: str, bias: str, logged: Array) -> Expr:
    last = call("previous", actuator.name)
    within = call("and", call("gt", last, actuator.low), call("lt", last, actuator.high))
    middle, half = np.median(logged), actuator.high - actuator.low
    if actuator.low <= middle <= actuator.high:
        low, high = actuator.low, actuator.high
    else:  # the direct part reads levels that are far from zero
        low, high = (significant(middle + side * half) for side in (-1, 1))
    held = call("clip", call("previous", bias), low, high)
    return call("where", within, call("sub", last, call("previous", direct)), held)


def _forgets_at_limits(
    actuator: Actuator, action: Array, moves: Array, direct: Array, usable: Mask
) -> bool:
    """Whether the logs leave a limit as the velocity form would, rather than the position form."""
    low, high = saturation(actuator)
    within = (action > low) & (action < high)
    rows = np.flatnonzero(usable[1:] & ~within[:-1]) + 1
    last_within = np.maximum.accumulate(np.where(within | ~usable, np.arange(len(action)), 0))
    integral = moves[rows] - (direct[rows] - direct[rows - 1])
    by_position = (action - direct)[last_within[rows - 1]] + direct[rows] + integral
    velocity, position = (
        np.sum((np.clip(each, actuator.low, actuator.high) - action[rows]) ** 2)
        for each in (action[rows - 1] + moves[rows], by_position)
    )
    return bool(velocity < _FORGETS * position)


def _unclipped(actuator: Actuator, action: Array, columns: Array, usable: Mask) -> Mask:
    """The usable rows, less those in which a limit cut the action's step short."""
    low, high = saturation(actuator)
    inside = usable & (action > low) & (action < high)
    if inside.sum() < _ROWS_FOR_EACH_TERM * columns.shape[1]:
        return usable
    moves = np.diff(action, prepend=action[0])
    cut = np.abs(columns @ least_squares(columns[inside], moves[inside])) - np.abs(moves)
    return inside | (usable & (moves != 0) & (cut < _UNCUT * np.abs(moves)))


def _replay_fit(logs: Demonstrations, actuator: Actuator, moves: Array, usable: Mask) -> float:
    action = logs.table[actuator.name]
    restarts = np.flatnonzero((logs.rows_before % _REPLAY_ROWS == 0) | ~usable)
    lengths = np.diff(restarts, append=len(action))
    replayed = action.copy()
    for ahead in range(1, int(lengths.max())):
        rows = restarts[lengths > ahead] + ahead
        replayed[rows] = np.clip(replayed[rows - 1] + moves[rows], actuator.low, actuator.high)
    return float(1 - np.mean((replayed - action) ** 2) / action.var()) if np.ptp(action) else 0.0


def _gains(
    slopes: dict[Expr, float], state: str, own: list[Expr], step: float, time_unit: str
) -> str:
    """The loop's gains as an engineer states them."""
    change, error = own
    unit = f" {time_unit}" if time_unit else ""
    gain, integral = -slopes[change], -slopes[error] / step
    derivative = -slopes.get(call("change", call("change", state)), 0.0) * step
    parts = [f"Kp = {gain:.4g}", f"Ki = {integral:.4g}"]
    if gain * integral > 0:
        parts[-1] += f" (Ti = {gain / integral:.4g}{unit})"
    if gain * derivative > 0:
        parts.append(f"Kd = {derivative:.4g} (Td = {derivative / gain:.4g}{unit})")
    return f"{'PID' if len(parts) > 2 else 'PI'} law on {format_expr(error)}: {', '.join(parts)}"
