"""PI-like laws in incremental form, for the logs of a running plant.

    u = previous(u) + Kp*change(e) + Ki*dt*e + ...        e = goal - state

The law remembers only its own limited output, so it cannot wind up.
"""

from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.cloning.imitation.vocabulary import GOAL_NOTE
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step, needed_steps
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import significant
from skillclone.expr.printing import format_expr
from skillclone.fitting.descent import saturation
from skillclone.fitting.examples import folds
from skillclone.fitting.selection import least_squares
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

_WORTHWHILE = 0.85  # the held-out error with a further term, against the error without it
_MOST_TERMS = 6
_REPLAY_ROWS = 200  # a free run is restarted from the logged action this often


@dataclass(frozen=True)
class Loop:
    """One actuator's law, and the shares of held-out variance that it explains.

    `step_fit` is for the action's changes; `replay_fit` for its values in a free-running replay.
    """

    law: Law
    step_fit: float
    replay_fit: float


@dataclass(frozen=True)
class Incremental:
    steps: tuple[Step, ...]
    loops: list[Loop]

    @property
    def step_fit(self) -> float:
        return float(np.mean([loop.step_fit for loop in self.loops]))

    @property
    def replay_fit(self) -> float:
        return float(np.mean([loop.replay_fit for loop in self.loops]))


def fit_incremental(logs: Demonstrations, time_unit: str, names: Names) -> Incremental | None:
    """None unless there are goals, only continuous actuators, and rows enough to hold some out."""
    if (
        not logs.goals
        or any(each.levels for each in logs.actuators)
        or (logs.rows_before > 2).sum() < 30
    ):
        return None
    signals = {}
    for state, goal in logs.goals.items():
        error = call("sub", goal, state)
        wrapped = call("wrap", error) if state in logs.angles else error
        signals[state] = Signal(names.fresh(f"{state}_error"), wrapped, GOAL_NOTE)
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
        extras += [call("change", step), call("smooth", step, 0.3), call("delayed", step, 2)]
        if isinstance(goal, str):
            extras += [call("change", goal), call("change", call("change", goal))]
    extras += [
        call("change", name) for name in logs.states if name not in (*logs.goals, *logs.angles)
    ]
    features = [*(feature for pair in pairs.values() for feature in pair), *extras]
    values = dict(zip(features, evaluate(features, table, logs.edges).T, strict=True))
    loops = [_loop(logs, actuator, pairs, values, time_unit) for actuator in logs.actuators]
    return Incremental(
        needed_steps([*signals.values(), *(each.law for each in loops)], logs.actions), loops
    )


def _loop(
    logs: Demonstrations,
    actuator: Actuator,
    pairs: dict[str, list[Expr]],
    values: dict[Expr, Array],
    time_unit: str,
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
        guesses = np.zeros(len(moves))
        for held in (fold == each for each in np.unique(fold)):
            guesses[held] = columns[held] @ least_squares(
                columns[free & ~held], moves[free & ~held]
            )
        return guesses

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
    terms = [Term(1.0, call("previous", actuator.name)), *map(Term, slopes, chosen)]
    guesses = held_out(chosen)
    error = float(np.sqrt(np.mean((guesses - moves)[free] ** 2)))
    leaf = Leaf(
        (Linear(tuple(term for term in terms if term.coefficient)),),
        int(free.sum()),
        (significant(error),),
    )
    note = _gains(
        dict(zip(chosen, slopes, strict=True)), state, pairs[state], logs.sample_time, time_unit
    )
    step_fit = 1 - error**2 / (moves[free].var() or np.inf) if moves[free].any() else 0.0
    return Loop(
        Law((actuator.name,), leaf, note), step_fit, _replay_fit(logs, actuator, guesses, usable)
    )


def _unclipped(actuator: Actuator, action: Array, columns: Array, usable: Mask) -> Mask:
    """The usable rows, less those in which a limit cut the action's step short."""
    low, high = saturation(actuator)
    inside = usable & (action > low) & (action < high)
    if inside.sum() < 10 * columns.shape[1]:
        return usable
    moves = np.diff(action, prepend=action[0])
    cut = np.abs(columns @ least_squares(columns[inside], moves[inside])) - np.abs(moves)
    return inside | (usable & (moves != 0) & (cut < 0.05 * np.abs(moves)))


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
    gain, integral = slopes[change], slopes[error] / step
    derivative = -slopes.get(call("change", call("change", state)), 0.0) * step
    parts = [f"Kp = {gain:.4g}", f"Ki = {integral:.4g}"]
    if gain * integral > 0:
        parts[-1] += f" (Ti = {gain / integral:.4g}{unit})"
    if gain * derivative > 0:
        parts.append(f"Kd = {derivative:.4g} (Td = {derivative / gain:.4g}{unit})")
    return f"{'PID' if len(parts) > 2 else 'PI'} law on {format_expr(error)}: {', '.join(parts)}"
