"""Changed plants: resampled equations, with other actuator gains, inertias and steady loads."""

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Expr, names_in
from skillclone.fitting.examples import folds
from skillclone.fitting.selection import least_squares
from skillclone.identification.identified import FOLDS, Identified
from skillclone.problem.problem import Problem
from skillclone.program.tables import evaluate

Coefficients = dict[str, dict[Expr, Array]]  # for each equation and feature; 1.0 is a feature

_GAINS = 0.6, 1.5  # of an actuator
_INERTIA = 0.3  # the logarithm of the most by which an equation's whole rate changes
_TERM = 0.2  # the most by which any other term does
_CANCELLING = 2.5  # a term changes by no more than the whole rate over this
_LAGGED_DOUBT = 0.3  # the equations of an ARX model, each resampled alone, would turn unstable
_FOLD_SHIFT = 1.2  # a resampled model moves up to this far along each fold's own change
_HEADROOM_USED = 0.55  # by a steady load that the actuator can cancel
_LOADED, _LOADED_ELSEWHERE = 0.7, 0.5  # the chances of such a load, and of one on any equation


class Perturbation:
    def __init__(self, identified: Identified, problem: Problem) -> None:
        self._identified, self._problem = identified, problem
        self._equations = {name: _Equation(name, identified, problem) for name in identified.rates}

    def plants(self, severity: Array, rng: np.random.Generator) -> Coefficients:
        """One plant for each `severity`, from 0 for the model itself to 1."""
        identified, problem, count = self._identified, self._problem, len(severity)

        def uniform(chance: float = 1.0) -> Array:
            return severity * rng.uniform(-1, 1, count) * (rng.random(count) < chance)

        gains, loads, (least, most) = {}, [], np.log(_GAINS)
        for each in problem.logs.actuators:
            gains[each.name] = np.exp((severity * (most + least) + uniform() * (most - least)) / 2)
            rest = problem.variables[each.name].rest
            headroom = max(min(rest - each.low, each.high - rest), 0)
            loads.append(_HEADROOM_USED * headroom * uniform(_LOADED))
        # The lags of an ARX model stand for no one physical effect, and cannot change alone.
        physical = not identified.is_lagged
        # With more goals than actuators, a load that no actuator can cancel makes them unreachable.
        steered = [name for name in problem.goals if name not in identified.speeds.values()]
        elsewhere = _LOADED_ELSEWHERE * (len(steered) <= len(gains)) * physical
        doubt = (severity[:, None] > 0) * (1.0 if physical else _LAGGED_DOUBT)
        plants = {}
        for name, equation in self._equations.items():
            drawn, offset = equation.fitted + doubt * equation.errors(count, rng), np.zeros(count)
            if equation.features and not identified.is_position(name):
                offset = identified.gains[name] @ np.array(loads)
                for at, feature in enumerate(equation.features):
                    if acting := [gains[n] for n in names_in(feature) if n in gains]:
                        offset += drawn[:, at] * equation.at_rest[at] * (1 - acting[0])
                        drawn[:, at] *= acting[0]
                    elif feature != 1 and physical:
                        drawn[:, at] *= 1 + uniform() * equation.room[at]
                inertia = np.exp(_INERTIA * uniform(physical))
                offset += equation.size * uniform(elsewhere)
                drawn, offset = drawn * inertia[:, None], offset * inertia
            plants[name] = dict(zip(equation.features, drawn.T, strict=True))
            plants[name][1.0] = plants[name].get(1.0, 0) + offset
        return plants


class _Equation:
    """A fitted rate. `size` is its deviation, and `room` the share by which each term may vary."""

    def __init__(self, name: str, identified: Identified, problem: Problem) -> None:
        rate, logs = identified.rates[name], problem.logs
        self.features, self.fitted, self._ridge = rate.features, rate.coefficients(), rate.ridge
        terms = evaluate(rate.features, logs.table, logs.edges) * self.fitted
        self.size = terms.sum(axis=1).std()
        sizes = _CANCELLING * terms.std(axis=0) + np.abs(terms.mean(axis=0)) / 2
        self.room = np.minimum(_TERM, self.size / np.where(sizes > 0, sizes, 1))
        resting = {name: np.array([each.rest]) for name, each in problem.variables.items()}
        self.at_rest = evaluate(rate.features, resting)[0]
        fold = folds(identified.logs.episode_of_row, FOLDS)
        self._shifts = np.array([rate.coefficients(fold != k) - self.fitted for k in range(FOLDS)])
        self._residual = np.std(rate.target - rate.columns @ self.fitted)
        self._triangle = np.asarray(np.linalg.qr(rate.columns, mode="r"))

    def errors(self, count: int, rng: np.random.Generator) -> Array:
        """Changes of the coefficients that the logs support about as well, as (draw, feature)."""
        noise = self._residual * rng.standard_normal((len(self._triangle), count))
        by_fold = rng.uniform(-_FOLD_SHIFT, _FOLD_SHIFT, (count, FOLDS)) @ self._shifts
        return by_fold + least_squares(self._triangle, noise, self._ridge).T
