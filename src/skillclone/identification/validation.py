"""Judging a plant model by its forecasts of held-out stretches of log."""

from dataclasses import replace

import numpy as np
from msgspec.structs import replace as replace_fields

from skillclone.angles import distance
from skillclone.arrays import Array, Indices
from skillclone.fitting.examples import folds
from skillclone.identification.forecasts import forecast
from skillclone.identification.identified import FOLDS, Identified

_STARTS_PER_FOLD = 128
_LONGEST_HORIZON, _HORIZONS_IN_A_STRETCH = 15, 12
_MOST_DOUBLINGS = 2.0  # of a small error, within the horizon
_FASTEST = 0.35  # growth in a step; a model that claims more earns no shorter test
_NUDGE = 0.05  # of a state's deviation


def held_out(identified: Identified) -> tuple[Indices, Array]:
    """Rows, and forecasts from them as (step, state, row), by numbers fitted to the other folds."""
    logs, steps = identified.logs, identified.plant.horizon
    fold = folds(logs.episode_of_row, FOLDS)
    blocked = np.concatenate([[0], np.cumsum(~identified.traces.free)])
    usable = np.flatnonzero(blocked[steps:] == blocked[:-steps])
    usable = usable[fold[usable] == fold[usable + steps]]
    # The rows before the first that was fitted depend on what came before the logs.
    unknown = max(logs.rows_before[rate.rows].min() for rate in identified.rates.values())
    usable = usable[logs.rows_before[usable] >= unknown * (unknown > 1)]
    starts, forecasts = [], []
    for each in range(FOLDS):
        rows = usable[fold[usable] == each]
        starts.append(rows[:: max(1, len(rows) // _STARTS_PER_FOLD)])
        rates = identified.exact_rates(fold != each)
        forecasts.append(forecast(identified, logs, starts[-1], steps, rates))
    return np.concatenate(starts), np.concatenate(forecasts, axis=2)


def validated(identified: Identified) -> Identified:
    """`identified` with the share of each state's held-out change that it predicts."""
    plant = replace_fields(identified.plant, horizon=_horizon(identified))
    starts, predicted = held_out(replace(identified, plant=plant))
    equations = []
    for equation, forecasts in zip(plant.equations, predicted[-1], strict=True):
        actual = identified.logs.table[equation.name]
        actual = np.unwrap(actual) if equation.angle else actual
        change = actual[starts + plant.horizon] - actual[starts]
        with np.errstate(all="ignore"):
            error = distance(forecasts, actual[starts + plant.horizon], angle=equation.angle)
            # One forecast that runs away should count as a miss, not swamp all the others.
            worst = 2 * np.hypot(change, np.sqrt(np.mean(change**2)) if change.any() else 0)
            missed = np.fmin(np.abs(error), worst) ** 2
            fit = 1 - missed.sum() / (change**2).sum() if change.any() else 0.0
        equations.append(replace_fields(equation, fit=round(float(fit), 3)))
    return replace(identified, plant=replace_fields(plant, equations=tuple(equations)))


def _horizon(identified: Identified) -> int:
    """The steps to forecast. An unstable plant magnifies any error, so it gets fewer."""
    logs, states = identified.logs, identified.plant.states
    usual = logs.usual_length // _HORIZONS_IN_A_STRETCH
    nudges = np.array([_NUDGE * logs.table[name].std() or 1.0 for name in states])
    poles = np.linalg.eigvals(identified.jacobian({}, states, nudges))
    # The steady rates of a model with lags say nothing of its stability.
    growth = np.clip(
        poles.real.max() * logs.sample_time * (not identified.is_lagged), 1e-9, _FASTEST
    )
    return int(max(1, min(usual, _LONGEST_HORIZON, _MOST_DOUBLINGS * np.log(2) / growth)))
