"""Judging a plant model by its forecasts of held-out stretches of log."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as replace_fields

from skillclone.arrays import Array, Indices
from skillclone.dynamics.model import StateEquation
from skillclone.expr.nodes import Expr, product, total
from skillclone.fitting.examples import folds
from skillclone.identification.forecasts import forecast, free_starts
from skillclone.identification.identified import FOLDS, Identified
from skillclone.program.tables import evaluate

_STARTS_PER_FOLD = 128
_MOST_DOUBLINGS = 2.0  # of a small error, within the horizon
_FASTEST = 0.35  # growth in a step; a model that claims more earns no shorter test


def held_out(found: Identified) -> tuple[Indices, Array]:
    """Rows, and forecasts from them as (step, state, row), by numbers fitted to the other folds."""
    plant, traces = found.plant, found.traces
    fold = folds(traces.logs.episode_of_row, FOLDS)
    usable = free_starts(traces, plant.horizon)
    usable = usable[fold[usable] == fold[usable + plant.horizon]]
    starts = [_spread(usable[fold[usable] == each]) for each in range(FOLDS)]
    forecasts = []
    for each, rows in enumerate(starts):
        rates = [_refitted(found, equation, fold != each) for equation in plant.equations]
        forecasts.append(forecast(plant, traces, found.states, rows, plant.horizon, rates))
    return np.concatenate(starts), np.concatenate(forecasts, axis=2)


def validated(found: Identified) -> Identified:
    """`found` with the share of each state's held-out change that it predicts."""
    # An unstable plant magnifies any error, so it is judged over fewer steps.
    doublings = _growth(found) * found.plant.horizon / np.log(2)
    horizon = max(1, int(found.plant.horizon / max(1, doublings / _MOST_DOUBLINGS)))
    plant = replace_fields(found.plant, horizon=horizon)
    starts, predicted = held_out(replace(found, plant=plant))
    actual = np.array([found.states[name] for name in plant.states])
    errors = predicted[-1] - actual[:, starts + plant.horizon]
    changes = actual[:, starts + plant.horizon] - actual[:, starts]
    equations = []
    for equation, error, change in zip(plant.equations, errors, changes, strict=True):
        with np.errstate(all="ignore"):
            error = np.angle(np.exp(1j * error)) if equation.angle else error
            # One forecast that runs away should count as a miss, not swamp all the others.
            worst = 2 * np.hypot(change, np.sqrt(np.mean(change**2)) if change.any() else 0)
            missed = np.fmin(np.abs(error), worst) ** 2
            fit = 1 - missed.sum() / (change**2).sum() if change.any() else 0.0
        equations.append(replace_fields(equation, fit=round(float(fit), 3)))
    return replace(found, plant=replace_fields(plant, equations=tuple(equations)))


def _growth(found: Identified) -> float:
    """The logarithm of how much the model magnifies a small error in a step, at a typical state."""
    table = {**found.traces.logs.table, **found.states}
    names, rates = found.plant.states, [each.rate.expr() for each in found.plant.equations]
    nudges = np.diag([0.05 * found.states[name].std() or 1.0 for name in names])
    points = {name: np.full(2 * len(names), np.median(values)) for name, values in table.items()}
    for name, nudge in zip(names, nudges, strict=True):
        points[name] += np.concatenate([nudge, -nudge])
    above, below = np.split(evaluate(rates, points), 2)
    slopes = np.nan_to_num((above - below).T / (2 * np.diag(nudges)))
    return min(float(np.linalg.eigvals(slopes).real.max()) * found.plant.sample_time, _FASTEST)


def _refitted(found: Identified, equation: StateEquation, keep: np.ndarray) -> Expr:
    if equation.name not in found.rates:
        return equation.rate.expr()
    rate = found.rates[equation.name]
    return total(map(product, zip(rate.coefficients(keep).tolist(), rate.features, strict=True)))


def _spread(rows: Indices) -> Indices:
    return rows[:: max(1, len(rows) // _STARTS_PER_FOLD)]
