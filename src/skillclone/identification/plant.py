"""From logs to a validated plant model."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec.structs import replace as replace_fields

from skillclone.arrays import Array, Indices
from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.expr.nodes import Expr, names_in, product, total
from skillclone.expr.numbers import significant
from skillclone.fitting.examples import Examples, folds
from skillclone.fitting.selection import least_squares
from skillclone.identification.equations import FittedRate, Integrator, RateFitter
from skillclone.identification.forecasts import estimated_states, forecast, free_starts
from skillclone.identification.structure import Column, find_responses, redescribe
from skillclone.identification.traces import Traces
from skillclone.models.formulas import Linear, Term
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

_FOLDS = 3
_LONGEST_HORIZON = 15
_STARTS_PER_FOLD = 128
_MOST_DOUBLINGS, _FASTEST = 2.0, 0.35
_GOOD_FIT = 0.9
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
        rate, fold = self.rates[name], folds(self.traces.logs.episode_of_row, _FOLDS)
        best = rate.coefficients()
        shifts = np.array([rate.coefficients(fold != each) - best for each in range(_FOLDS)])
        residual = np.std(rate.target - rate.columns @ best)
        noise = residual * rng.standard_normal((len(rate.target), count))
        by_fold = rng.uniform(-1.2, 1.2, (count, _FOLDS)) @ shifts
        return best + by_fold + least_squares(rate.columns, noise).T


def identify(traces: Traces, columns: list[Column], names: Names) -> Identified:
    """Columns that are not driven are held where they are: they are measured disturbances."""
    driven = [column for column in columns if column.driven]
    responses = find_responses(traces, driven)
    if any(column.lacks_rate for column in driven):
        plain = RateFitter(traces, {}, responses, "midpoint")
        driven = [
            _reconsidered(each, plain, traces) if each.lacks_rate else each for each in driven
        ]
    hidden = {each.name: names.fresh(f"{each.name}_rate") for each in driven if each.lacks_rate}

    def fitted(hidden: dict[str, str], integrator: Integrator) -> dict[str, FittedRate]:
        fitter = RateFitter(traces, hidden, responses, integrator)
        return {column.name: fitter.fit(column.name) for column in driven}

    rates = fitted(hidden, "midpoint")
    # A linear description of a nonlinear plant can mistake its own error for a delay.
    table = traces.signals | {rate: traces.rate(name) for name, rate in hidden.items()}
    for index, column in enumerate(driven):
        if features := rates[column.name].bends(traces.logs.actions):
            values = evaluate(features, table)
            driven[index] = redescribe(column, values, traces, second_order=column.lacks_rate)
    if (better := find_responses(traces, driven)) != responses:
        responses = better
        rates = fitted(hidden, "midpoint")

    known = {column.name: column for column in [*columns, *driven]}
    found = _validated(_assemble(traces, rates, hidden, responses, known, "midpoint"))
    # Where a simulator steps by Euler's rule, positions seem to feel the actions directly.
    felt = any(found.gains[name].any() for name in found.speeds)
    simpler: list[Integrator] = ["midpoint", "start"] if hidden else ["start"]
    for integrator in simpler:
        if found.fit < _GOOD_FIT or (felt and not hidden):
            rates = fitted({}, integrator)
            other = _validated(_assemble(traces, rates, {}, responses, known, integrator))
            found = max(found, other, key=_merit)
    return found


def _merit(found: Identified) -> float:
    """Every action must have an effect. Then fit counts, less a price for each term and for
    Euler's rule, which real plants do not follow."""
    terms = sum(len(equation.rate.terms) for equation in found.plant.equations)
    responds = np.array(list(found.gains.values())).any(axis=0).mean()
    return responds + found.fit - 0.003 * terms - 0.004 * (found.plant.integrator == "start")


def _reconsidered(column: Column, fitter: RateFitter, traces: Traces) -> Column:
    """A rate that seemed hidden may be a nonlinear function of the logged columns."""
    if features := fitter.fit(column.name).bends(traces.logs.actions):
        rival = redescribe(column, evaluate(features, traces.signals), traces, second_order=False)
        undisturbed = rival.description.whiten.order == 1
        if undisturbed and rival.misfit < column.misfit - 10 * len(features) / len(traces.steps):
            return rival
    return column


def _assemble(
    traces: Traces,
    rates: dict[str, FittedRate],
    hidden: dict[str, str],
    responses: list[Response],
    columns: dict[str, Column],
    integrator: Integrator,
) -> Identified:
    equations, fitted = [], {}
    for name in traces.logs.states:
        floor, ceiling = traces.stops[name]
        deviation = min(columns[name].noise, rates[name].noise) if name in rates else 0.0
        logged = StateEquation(
            name,
            Linear(),
            significant(deviation, 2),
            angle=name in traces.logs.angles,
            floor=floor,
            ceiling=ceiling,
        )
        if name in hidden:
            fitted[hidden[name]] = rates[name]
            equations.append(replace_fields(logged, rate=Linear((Term(1.0, hidden[name]),))))
            equations.append(StateEquation(hidden[name], rates[name].linear(), rate_of=name))
        elif name in rates:
            fitted[name] = rates[name]
            equations.append(replace_fields(logged, rate=rates[name].linear()))
        else:
            equations.append(logged)
    horizon = int(np.clip(np.quantile(np.diff(traces.logs.edges), 0.75) // 12, 1, _LONGEST_HORIZON))
    plant = PlantModel(
        tuple(equations), tuple(responses), traces.logs.sample_time, integrator, horizon
    )
    speeds = {name: each.speed for name, each in columns.items() if each.speed} | hidden
    return Identified(plant, fitted, estimated_states(plant, traces), speeds, traces)


def held_out(found: Identified) -> tuple[Indices, Array]:
    """Rows, and forecasts from them as (step, state, row), by numbers fitted to the other folds."""
    plant, traces = found.plant, found.traces
    fold = folds(traces.logs.episode_of_row, _FOLDS)
    usable = free_starts(traces, plant.horizon)
    usable = usable[fold[usable] == fold[usable + plant.horizon]]
    starts = [_spread(usable[fold[usable] == each]) for each in range(_FOLDS)]
    forecasts = []
    for each, rows in enumerate(starts):
        rates = [_refitted(found, equation, fold != each) for equation in plant.equations]
        forecasts.append(forecast(plant, traces, found.states, rows, plant.horizon, rates))
    return np.concatenate(starts), np.concatenate(forecasts, axis=2)


def _validated(found: Identified) -> Identified:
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
