"""Changed plants: resampled equations, with other actuator gains, inertias and steady loads."""

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, names_in
from skillclone.identification.identified import Identified
from skillclone.problem.problem import Problem
from skillclone.program.tables import evaluate

Coefficients = dict[str, dict[Expr, Array]]  # for each equation and feature; 1.0 is a feature

_GAINS = 0.6, 1.5  # of an actuator
_INERTIA = 0.3  # the logarithm of the most by which an equation's whole rate changes
_TERM = 0.2  # the most by which any other term does
_CANCELLING = 2.5  # a term changes by no more than the whole rate over this
_LAGGED_DOUBT = 0.3  # the equations of an ARX model, each resampled alone, would turn unstable
_HEADROOM_USED = 0.55  # by a steady load that the actuator can cancel
_LOADED, _LOADED_ELSEWHERE = 0.7, 0.5  # the chances of such a load, and of one on any equation


def changed_plants(
    identified: Identified, problem: Problem, severity: Array, rng: np.random.Generator
) -> Coefficients:
    """One plant for each `severity`, from 0 for the model itself to 1."""
    logs, count = problem.logs, len(severity)

    def uniform(chance: float = 1.0) -> Array:
        return severity * rng.uniform(-1, 1, count) * (rng.random(count) < chance)

    gains, loads = {}, []
    for actuator in logs.actuators:
        rest, (least, most) = problem.variables[actuator.name].rest, np.log(_GAINS)
        gains[actuator.name] = np.exp((severity * (most + least) + uniform() * (most - least)) / 2)
        headroom = max(min(rest - actuator.low, actuator.high - rest), 0)
        loads.append(_HEADROOM_USED * headroom * uniform(_LOADED))
    # With more goals than actuators, a load that no actuator can cancel makes them unreachable.
    steered = [name for name in problem.goals if name not in identified.speeds.values()]
    elsewhere = _LOADED_ELSEWHERE * (len(steered) <= len(logs.actuators))
    resting = {name: np.array([each.rest]) for name, each in problem.variables.items()}
    plants = {}
    for name, rate in identified.rates.items():
        fitted = rate.coefficients()
        doubt = (severity[:, None] > 0) * (_LAGGED_DOUBT if identified.is_lagged else 1.0)
        drawn = fitted + doubt * (identified.resample(name, count, rng) - fitted)
        offset = np.zeros(count)
        if rate.features and not identified.is_position(name):
            terms = evaluate(rate.features, logs.table, logs.edges) * fitted
            size, at_rest = terms.sum(axis=1).std(), evaluate(rate.features, resting)[0]
            offset = identified.gains[name] @ np.array(loads)
            # The lags of an ARX model stand for no one physical effect, and cannot change alone.
            physical = not identified.is_lagged
            for index, (feature, term) in enumerate(zip(rate.features, terms.T, strict=True)):
                if acting := [action for action in names_in(feature) if action in gains]:
                    offset += drawn[:, index] * at_rest[index] * (1 - gains[acting[0]])
                    drawn[:, index] *= gains[acting[0]]
                elif feature != 1 and physical:
                    share = size / (_CANCELLING * term.std() + abs(term.mean()) / 2 or 1)
                    drawn[:, index] *= 1 + uniform() * min(_TERM, share)
            inertia = np.exp(_INERTIA * uniform(physical))
            offset += size * uniform(elsewhere * physical)
            drawn, offset = drawn * inertia[:, None], offset * inertia
        plants[name] = dict(zip(rate.features, drawn.T, strict=True))
        plants[name][1.0] = plants[name].get(1.0, 0) + offset
    return plants
