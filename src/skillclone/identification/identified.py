"""A learned plant, with what rehearsal and controllers need to know of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Mask
from skillclone.dynamics.model import PlantModel
from skillclone.expr.nodes import Call, Expr, names_in
from skillclone.expr.operators import has_memory
from skillclone.fitting.examples import Examples
from skillclone.fitting.selection import least_squares
from skillclone.identification.equations import FittedRate
from skillclone.identification.traces import Traces
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.formulas import Linear, Term
from skillclone.program.tables import evaluate

FOLDS = 3
_DROWNED = 0.3  # noise, against the deviation of a state's change over the horizon
_SLIGHT, _SLIGHT_PRODUCT, _NEARLY_STRAIGHT = 0.04, 0.12, 0.15  # of a rate's deviation
_COARSE = 3.0  # times the usual rounding, for an equation that an observer corrects
_UNIT_SLOPE = 0.05  # by which a position's slope on its speed may differ from 1


@dataclass(frozen=True)
class Identified:
    """A plant model, and the regression behind each of its fitted equations.

    `speeds` gives, for each position, the state that is its rate.
    """

    plant: PlantModel
    rates: dict[str, FittedRate]
    speeds: dict[str, str]
    traces: Traces

    @cached_property
    def is_lagged(self) -> bool:
        """Whether the model reads latest changes, so that its states alone do not fix a rate."""
        return any(has_memory(_prompt(each.rate.expr())) for each in self.plant.equations)

    @cached_property
    def logs(self) -> Demonstrations:
        """The logs that the model was fitted to, as `estimate` gives them."""
        return self.estimate(self.traces)

    def estimate(self, traces: Traces) -> Demonstrations:
        """The logs with the plant's states: readings without their noise, and hidden rates."""
        logs, columns = traces.logs, {}
        for each in self.plant.equations:
            if each.hidden:
                columns[each.name] = traces.rate(each.rate_of)
            elif not self.is_lagged:  # whose lags were fitted to the readings, noise and all
                columns[each.name] = distance(traces.denoised[each.name], 0, angle=each.angle)
        states = (*self.plant.states, *logs.disturbances)
        return replace(logs, table={**logs.table, **columns}, states=states)

    @property
    def fit(self) -> float:
        return float(np.mean(self.fits)) if self.fits else 0.0

    @cached_property
    def fits(self) -> list[float]:
        """The held-out fit of each of the states that say most about the model.

        States with goals always count. Of the others, none counts whose changes the sensor's
        noise all but hides, and nor does the worst of many: replay makes up for one poor state.
        """
        logs, steps = self.logs, self.plant.horizon
        rows = np.flatnonzero(logs.rows_after >= steps)
        steered, others = [], []
        for each in (e for e in self.plant.equations if e.rate.terms or e.name in logs.goals):
            changes = logs.table[each.name][rows + steps] - logs.table[each.name][rows]
            if each.name in logs.goals:
                steered.append(each.fit)
            elif not logs.goals or each.noise < _DROWNED * changes.std():
                others.append(each.fit)
        return [max(fit, 0.0) for fit in steered + sorted(others)[len(others) > 2 :]]

    @cached_property
    def gains(self) -> dict[str, Array]:
        """For each state, the mean change of its rate for a unit of each action."""
        logs, columns = self.logs, []
        for actuator in logs.actuators:
            values = logs.table[actuator.name]
            low, high = values - values.std() / 2, values + values.std() / 2
            if actuator.levels:
                low, high = (np.full(len(logs), actuator.levels[end]) for end in (0, -1))
            rise = self.rates_under({actuator.name: high}) - self.rates_under({actuator.name: low})
            columns.append(rise.mean(axis=0) / ((high - low).mean() or 1.0))
        return dict(zip(self.plant.states, np.array(columns).T, strict=True))

    @property
    def idle_actions(self) -> list[str]:
        """The actions that the operator moved, and to which no state responds."""
        felt = names_in(*(each.rate.expr() for each in self.plant.equations))
        return [action for action in self.traces.moved_actions if action not in felt]

    def exact_rates(self, keep: Mask | None = None) -> list[Expr]:
        """Each state's rate before rounding, as fitted to the rows where `keep` holds."""
        return [
            self.rates[each.name].expr(keep) if each.name in self.rates else each.rate.expr()
            for each in self.plant.equations
        ]

    def steady_rate(self, name: str) -> Linear:
        """The state's equation when nothing is changing."""
        rate = self.plant.equation(name).rate
        terms = (Term(each.coefficient, _prompt(each.feature)) for each in rate.terms)
        return Linear(tuple(t for t in terms if not has_memory(t.feature)), rate.intercept)

    def rates_under(self, columns: Mapping[str, Array]) -> Array:
        """The steady rates along the logs, as (row, state), with some columns replaced."""
        rates = [self.steady_rate(name).expr() for name in self.plant.states]
        return evaluate(rates, {**self.logs.table, **columns})

    def jacobian(self, point: Mapping[str, float], names: Sequence[str], nudges: Array) -> Array:
        """The slope of each steady rate in each of `names`, as (state, name).

        Columns that `point` lacks are at their medians.
        """
        table = {
            name: np.full(2 * len(names), point.get(name, np.median(self.logs.table[name])))
            for name in (*self.logs.states, *self.logs.actions)
        }
        for name, nudge in zip(names, np.diag(nudges), strict=True):
            table[name] += np.concatenate([nudge, -nudge])
        rates = [self.steady_rate(name).expr() for name in self.plant.states]
        above, below = np.split(evaluate(rates, table), 2)
        return np.nan_to_num((above - below).T / (2 * nudges))

    def essence(self, name: str) -> Linear:
        """The state's equation as a controller should carry it beyond the logs.

        Slight terms go, and a term that is nearly straight within the logs is made straight.
        """
        rate, logs = self.steady_rate(name), self.logs
        values = evaluate([term.expr() for term in rate.terms], logs.table)
        size, intercept = values.sum(axis=1).std(), rate.intercept
        slopes: dict[Expr, float] = defaultdict(float)
        for term, column in zip(rate.terms, values.T, strict=True):
            reads = names_in(term.feature)
            if column.std() < (_SLIGHT if len(reads) == 1 else _SLIGHT_PRODUCT) * size:
                intercept += column.mean()
                continue
            if term.feature not in reads and set(reads).isdisjoint((*logs.actions, *logs.angles)):
                states = logs.columns(reads)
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
        columns = evaluate(features, logs.table)
        examples = Examples(features, columns, np.ones(len(logs)), logs.episode_of_row)
        return examples.linear(np.array([*slopes.values()]), intercept, _COARSE * size)

    def is_position(self, name: str) -> bool:
        """Whether the state's rate is just another state, which no change of plant would alter."""
        if name not in self.speeds:
            return False
        # Any other slope is physics, such as gravity along a tilt; unless time is counted in rows.
        slopes = [term.coefficient for term in self.plant.equation(name).rate.terms[:1]]
        in_rows = self.plant.sample_time == 1 and name not in self.speeds.values()
        return in_rows or bool(np.allclose(slopes, 1, atol=_UNIT_SLOPE))


def _prompt(expr: Expr) -> Expr:
    """`expr` without its dead times."""
    match expr:
        case Call("delayed", (inner, _)):
            return inner
        case Call(operator, arguments):
            return Call(operator, tuple(map(_prompt, arguments)))
    return expr
