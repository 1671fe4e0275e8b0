"""Seeding a locally weighted model from the logs."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.dynamics.local import Axis, Lever, LocalModel, Outcome
from skillclone.dynamics.model import Response
from skillclone.errors import LogError
from skillclone.expr.nodes import Expr, call, substitute
from skillclone.expr.numbers import rounded, significant
from skillclone.fitting.cuts import thinned
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.selection import least_squares, residuals
from skillclone.identification.identified import Identified
from skillclone.logs.demonstrations import Demonstrations
from skillclone.preprocessing.episodes import ENOUGH_ROWS
from skillclone.program.tables import evaluate
from skillclone.synthesis.dependents import are_ordered, directions
from skillclone.synthesis.levels import level_effects, unordered_actuators, usual_rates

# Every point and axis is unrolled into instructions, so these set the cost of a step.
_SEEDS, _CAPACITY, _NEIGHBOURS, _MOST_AXES = 16, 16, 10, 4
_SLIGHT = 0.1  # of the most telling axis
_REACH = 50.0  # deviations
_FEWEST_ROWS, _ROWS_FOR_EACH_TERM = 40, 3
_PRICE_OF_A_TERM = 0.05
_CLEAR = 5.0  # standard errors
_LEAST_EXCITATION = 1e-5  # of a push's variance, beyond what the states explain


@dataclass(frozen=True)
class Survey:
    """How the states answer the actions in the logs.

    Attributes:
        rows: Those that end a step.
        axes: The states, with angles as sine and cosine.
        places: The axes' scaled values where each step began, as (row, axis).
        pushes: The levers' pushes over each step, as (row, push).
        rates: Each state's rate over each step.
        gains: Each state's gain for each push, or 0 where the logs show none clearly.
        drifts: Each state's rate with no push, if plant equations give it.
    """

    logs: Demonstrations
    rows: Indices
    axes: list[Axis]
    levers: list[Lever]
    places: Array
    pushes: Array
    rates: dict[str, Array]
    gains: dict[str, Array]
    drifts: dict[str, Expr] = field(default_factory=dict)

    def shares(self) -> dict[str, Array]:
        """As `dependents.best_sets` takes them."""
        ways = [directions(e) if lever.levels else e[:, 1:] for lever, e in self.effects()]
        return dict(zip(self.gains, np.hstack(ways), strict=True))

    def effects(self) -> list[tuple[Lever, Array]]:
        """For each lever, what no push and then each push does, in units of the usual rates."""
        scaled = np.array([self.gains[s] / (rate.std() or 1) for s, rate in self.rates.items()])
        ends = np.cumsum([len(lever.arrived()) for lever in self.levers])
        parts = (np.pad(part, ((0, 0), (1, 0))) for part in np.hsplit(scaled, ends[:-1]))
        return list(zip(self.levers, parts, strict=True))


def survey(logs: Demonstrations, states: Sequence[str]) -> Survey:
    """From the logs alone. `states` are columns of `logs`."""

    def levers(ordered: Iterable[bool]) -> list[Lever]:
        pairs = zip(logs.actuators, ordered, strict=True)
        return [_lever(logs, each, Response(each.name), ordered=flag) for each, flag in pairs]

    by_level = _regressed(logs, states, levers(len(each.levels) < 3 for each in logs.actuators))
    return _regressed(logs, states, levers(are_ordered(each) for _, each in by_level.effects()))


def survey_with(identified: Identified, logs: Demonstrations) -> Survey:
    """With the plant equations for the gains and drifts."""
    unordered, states = unordered_actuators(identified), identified.plant.states
    levers, gains, unpushed = [], [], dict[str, Expr]()
    for index, (each, response) in enumerate(
        zip(logs.actuators, identified.plant.responses, strict=True)
    ):
        levers.append(lever := _lever(logs, each, response, ordered=each not in unordered))
        unpushed[each.name] = lever.levels[0] if lever.levels else lever.centre
        if lever.levels:
            effects = level_effects(identified, each) * usual_rates(identified)[:, None]
            gains.append(effects[:, 1:] - effects[:, :1])
        else:
            gains.append(
                np.array([[identified.gains[state][index] * lever.scale] for state in states])
            )
    drifts = {
        s: substitute(identified.essence(s).expr(), lambda n: unpushed.get(n, n)) for s in states
    }
    return dataclasses.replace(
        _regressed(logs, states, levers),
        gains=dict(zip(states, np.hstack(gains), strict=True)),
        drifts=drifts,
    )


def local_model(seen: Survey, dependent: Sequence[str], ridge: float) -> LocalModel:
    """A model of the rates of the `dependent` states."""
    logs, outcomes, misses = seen.logs, [], []
    values = seen.places * [axis.scale for axis in seen.axes] + [axis.centre for axis in seen.axes]
    features = tuple(axis.expr for axis in seen.axes)
    examples = Examples(features, values, np.ones(len(values)), logs.episode_of_row[seen.rows])
    for state in dependent:
        rate, gains = seen.rates[state], tuple(map(significant, seen.gains[state]))
        unpushed = rate - seen.pushes @ gains
        drift = (
            seen.drifts[state]
            if seen.drifts
            else fit_linear(examples, unpushed, price=_PRICE_OF_A_TERM).expr()
        )
        outcomes.append(Outcome(_rate(logs, state), drift, gains, significant(rate.std(), 2)))
        misses.append(unpushed / rate.std())
    axes = [seen.axes[index] for index in _telling_axes(seen, np.transpose(misses))]
    model = LocalModel(
        tuple(axes), tuple(seen.levers), tuple(outcomes), (), _CAPACITY, _NEIGHBOURS, ridge, _REACH
    )
    return seeded(model, logs.table, thinned(seen.rows, _SEEDS), logs.edges)


def seeded(
    model: LocalModel, table: Mapping[str, Array], rows: Indices, edges: Indices | None = None
) -> LocalModel:
    """`model` with a point for each step that ends at one of the `rows`."""
    points = evaluate(list(model.newest()), table, edges)[rows]
    return replace(model, points=tuple(tuple(significant(x, 7) for x in row) for row in points))


def _regressed(logs: Demonstrations, states: Sequence[str], levers: list[Lever]) -> Survey:
    settling = max(lever.response.dead_time for lever in levers)
    rows = thinned(np.flatnonzero(logs.rows_before > settling + 1), ENOUGH_ROWS)
    axes = _axes(logs, states)

    if not axes or len(rows) < _FEWEST_ROWS + _ROWS_FOR_EACH_TERM * len(axes):
        raise LogError("The logs are too short or too still to seed a local model.")
    groups: list[list[Expr]] = [
        [call("previous", axis.scaled()) for axis in axes],
        [push for lever in levers for push in lever.arrived()],
        [_rate(logs, state) for state in states],
    ]
    places, pushes, rates = (evaluate(g, logs.table, logs.edges)[[rows, rows - 1]] for g in groups)
    known = _with_products(places)
    # Sensor noise hides a gain least in the values, and a wild drift hides it least in their steps.
    gains, certainty = _gains(known[0], pushes[0], rates[0])
    by_steps, rival = _gains(*(each[0] - each[1] for each in (known, pushes, rates)))
    gains = np.where(rival > certainty, by_steps, gains) * (np.maximum(rival, certainty) > _CLEAR)
    by_state = (dict(zip(states, each.T, strict=True)) for each in (rates[0], gains))
    return Survey(logs, rows, axes, levers, places[0], pushes[0], *by_state)


def _with_products(places: Array) -> Array:
    """Along the last axis: 1, the places and, if the rows suffice, their products in pairs."""
    *_, rows, count = places.shape
    firsts, seconds = np.triu_indices(count if count**2 * _ROWS_FOR_EACH_TERM * 2 < rows else 0)
    parts = np.ones_like(places[..., :1]), places, places[..., firsts] * places[..., seconds]
    return np.concatenate(parts, axis=-1)


def _gains(known: Array, pushes: Array, rates: Array) -> tuple[Array, Array]:
    """The gains beyond what `known` explains, and the same in standard errors, as (push, state)."""
    free, left = (residuals(known, each) for each in (pushes, rates))
    gains = least_squares(free, left)
    noise = (left - free @ gains).std(axis=0) + 1e-3 * rates.std(axis=0) + 1e-300
    excited = free.var(axis=0) > _LEAST_EXCITATION * pushes.var(axis=0) + 1e-20
    return gains, np.abs(gains) * (np.linalg.norm(free, axis=0) * excited)[:, None] / noise


def _telling_axes(seen: Survey, rates: Array) -> list[int]:
    """The few axes along which the `rates` change most, alone or with the pushes."""
    places, count = seen.places, len(seen.axes)
    shapes = [places, places**2, *(places * push[:, None] for push in seen.pushes.T)]
    columns = np.hstack([each - each.mean(axis=0) for each in shapes])
    slopes = least_squares(columns, rates - rates.mean(axis=0), ridge=1e-2)
    sizes = (np.abs(slopes).sum(axis=1) * columns.std(axis=0)).reshape(-1, count).sum(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[:_MOST_AXES].tolist()
    return sorted(index for index in ranked if sizes[index] >= _SLIGHT * sizes.max())


def _axes(logs: Demonstrations, states: Sequence[str]) -> list[Axis]:
    exprs: list[Expr] = []
    for state in states:
        turns = state in logs.angles and np.abs(logs.table[state]).max() > 1
        exprs += [call("sin", state), call("cos", state)] if turns else [state]
    pairs = zip(exprs, evaluate(exprs, logs.table).T, strict=True)
    return [Axis(expr, *_centre_and_scale(values)) for expr, values in pairs if np.ptp(values)]


def _lever(logs: Demonstrations, actuator: Actuator, response: Response, *, ordered: bool) -> Lever:
    if ordered:
        return Lever(response, *_centre_and_scale(logs.table[actuator.name]))
    return Lever(response, levels=actuator.levels)


def _centre_and_scale(values: Array) -> tuple[float, float]:
    return rounded(values.mean(), values.std() / 2), significant(values.std(), 2) or 1.0


def _rate(logs: Demonstrations, state: str) -> Expr:
    change = call("change", state)
    return call("div", call("wrap", change) if state in logs.angles else change, logs.sample_time)
