"""From logs to a validated plant model."""

import numpy as np
from msgspec.structs import replace as replace_fields

from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.expr.nodes import names_in
from skillclone.expr.numbers import significant
from skillclone.identification.equations import FittedRate, Integrator, RateFitter
from skillclone.identification.forecasts import estimated_states
from skillclone.identification.identified import Identified
from skillclone.identification.structure import Column, find_responses, redescribe
from skillclone.identification.traces import Traces
from skillclone.identification.validation import validated
from skillclone.models.formulas import Linear, Term
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

_LONGEST_HORIZON = 15
_BENEFIT_OF_DOUBT = 0.03  # in misfit for each row
_FEW_STATES = 8  # with more, second thoughts take long and seldom help
_GOOD_FIT = 0.9


def identify(traces: Traces, columns: list[Column], names: Names) -> Identified:
    """Columns that are not driven are held where they are: they are measured disturbances."""
    driven = [column for column in columns if column.driven]
    responses = find_responses(traces, driven)
    if any(column.lacks_rate for column in driven) and len(driven) <= _FEW_STATES:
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
    found = validated(_assemble(traces, rates, hidden, responses, known, "midpoint"))
    # Where a simulator steps by Euler's rule, positions seem to feel the actions directly.
    felt = any(found.gains[name].any() for name in found.speeds)
    simpler: list[Integrator] = ["midpoint", "start"] if hidden else ["start"]
    for integrator in simpler if len(driven) <= _FEW_STATES else ():
        if found.fit < _GOOD_FIT or (felt and not hidden):
            rates = fitted({}, integrator)
            other = validated(_assemble(traces, rates, {}, responses, known, integrator))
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
        margin = 10 * len(features) / len(traces.steps)
        if set(names_in(*features)) - {column.name}:
            margin = -_BENEFIT_OF_DOUBT  # a logged column is a likelier cause than a missing one
        if undisturbed and rival.misfit < column.misfit - margin:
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
