"""A learned plant, with what rehearsal and controllers need to know of it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array
from skillclone.dynamics.model import PlantModel
from skillclone.expr.nodes import Expr, names_in
from skillclone.fitting.examples import Examples, folds
from skillclone.fitting.selection import least_squares
from skillclone.identification.equations import FittedRate
from skillclone.identification.traces import Traces
from skillclone.models.formulas import Linear
from skillclone.program.tables import evaluate

FOLDS = 3
_DROWNED = 0.3  # noise, against the deviation of a state's change over the horizon
_SLIGHT, _NEARLY_STRAIGHT = 0.04, 0.15  # of a rate's deviation


@dataclass(frozen=True)
class Identified:
    """A plant model, with what rehearsal needs to know of its doubts.

    `rates` holds the regression behind each fitted equation. `states` gives each state at each row
    of the logs, without noise. `speeds` gives, for each position, the state that is its rate.
    """

    plant: PlantModel
    rates: dict[str, FittedRate]
    states: dict[str, Array]
    speeds: dict[str, str]
    traces: Traces

    @property
    def fit(self) -> float:
        """The mean held-out fit of the states that have an equation."""
        fits = [e.fit for e in self.plant.equations if e.rate.terms]
        return float(np.mean(np.maximum(fits, 0))) if fits else 0.0

    @property
    def clear_fit(self) -> float:
        """`fit`, without the states whose changes the sensors' noise all but hides.

        No model could forecast those. A state with a goal always counts, and there must be one.
        """
        logs, steps = self.traces.logs, self.plant.horizon
        rows = np.flatnonzero(logs.rows_after >= steps)
        fits = []
        for equation in self.plant.equations:
            values = self.states[equation.name]
            clear = equation.noise < _DROWNED * np.std(values[rows + steps] - values[rows])
            if equation.rate.terms and (clear or equation.name in logs.goals):
                fits.append(max(equation.fit, 0))
        return float(np.mean(fits)) if fits and logs.goals else self.fit

    @cached_property
    def gains(self) -> dict[str, Array]:
        """For each state, the mean change of its rate for a unit of each action."""
        logs, columns = self.traces.logs, []
        for actuator in logs.actuators:
            values = logs.table[actuator.name]
            low, high = values - values.std() / 2, values + values.std() / 2
            if actuator.levels:
                low, high = (np.full(len(logs), actuator.levels[end]) for end in (0, -1))
            rise = self.rates_under({actuator.name: high}) - self.rates_under({actuator.name: low})
            columns.append(rise.mean(axis=0) / ((high - low).mean() or 1.0))
        return dict(zip(self.plant.states, np.array(columns).T, strict=True))

    def rates_under(self, actions: Mapping[str, Array]) -> Array:
        """The model's rates along the logs, as (row, state), with some actions replaced."""
        table = {**self.traces.logs.table, **self.states, **actions}
        return evaluate([equation.rate.expr() for equation in self.plant.equations], table)

    def essence(self, name: str) -> Linear:
        """The state's equation as a controller should carry it beyond the logs.

        Slight terms go, and a term that is nearly straight within the logs is made straight.
        """
        rate, logs = self.plant.equation(name).rate, self.traces.logs
        values = self._term_values(rate)
        size, intercept = values.sum(axis=1).std(), rate.intercept
        slopes: dict[Expr, float] = defaultdict(float)
        for term, column in zip(rate.terms, values.T, strict=True):
            reads = names_in(term.feature)
            if column.std() < (_SLIGHT if len(reads) == 1 else 3 * _SLIGHT) * size:
                intercept += column.mean()
                continue
            if term.feature not in reads and set(reads).isdisjoint((*logs.actions, *logs.angles)):
                states = np.column_stack([self.states[each] for each in reads])
                centred = states - states.mean(axis=0)
                line = least_squares(centred, column)
                bent = (column - centred @ line).std()
                if 1e-9 * size < bent < _NEARLY_STRAIGHT * size:
                    intercept += column.mean() - states.mean(axis=0) @ line
                    for each, slope in zip(reads, line, strict=True):
                        slopes[each] += slope
                    continue
            slopes[term.feature] += term.coefficient
        features = tuple(slopes)
        columns = evaluate(features, {**logs.table, **self.states})
        examples = Examples(features, columns, np.ones(len(logs)), logs.episode_of_row)
        return examples.linear(np.array([*slopes.values()]), intercept, 3 * size)

    def _term_values(self, rate: Linear) -> Array:
        return evaluate(
            [term.expr() for term in rate.terms], {**self.traces.logs.table, **self.states}
        )

    def is_position(self, name: str) -> bool:
        """Whether the state's rate is just another state, which no change of plant would alter."""
        if name not in self.speeds:
            return False
        # Any other slope is physics, such as gravity along a tilt; unless time is counted in rows.
        slopes = [term.coefficient for term in self.plant.equation(name).rate.terms[:1]]
        in_rows = self.plant.sample_time == 1 and name not in self.speeds.values()
        return in_rows or bool(np.allclose(slopes, 1, atol=0.05))

    def resample(self, name: str, count: int, rng: np.random.Generator) -> Array:
        """Coefficients that the logs support about as well, as (draw, feature)."""
        rate, fold = self.rates[name], folds(self.traces.logs.episode_of_row, FOLDS)
        best = rate.coefficients()
        shifts = np.array([rate.coefficients(fold != each) - best for each in range(FOLDS)])
        residual = np.std(rate.target - rate.columns @ best)
        noise = residual * rng.standard_normal((len(rate.target), count))
        by_fold = rng.uniform(-1.2, 1.2, (count, FOLDS)) @ shifts
        return best + by_fold + least_squares(rate.columns, noise).T
