"""A plant model of sparse nonlinear equations, in the manner of SINDy."""

from msgspec.structs import replace as replace_fields

from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.expr.nodes import names_in
from skillclone.expr.numbers import significant
from skillclone.identification.delays import BETTER, ROOM, delayed_rate
from skillclone.identification.equations import FittedRate, Integrator, RateFitter
from skillclone.identification.identified import Identified
from skillclone.identification.responses import find_responses
from skillclone.identification.structure import Column, redescribe
from skillclone.identification.traces import Traces
from skillclone.identification.validation import validated
from skillclone.models.formulas import Linear, Term
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

GOOD_FIT = 0.9  # above this, no other kind of model is tried
_BENEFIT_OF_DOUBT = 0.03  # in misfit for each row
_PRICE_OF_A_BEND = 10.0  # in twice the log likelihood
_FEW_STATES = 8  # with more, second thoughts take long and seldom help
_TERMS_FOR_A_STATE = 6  # that the logs lack
_PRICE_OF_A_TERM, _PRICE_OF_EULER = 0.003, 0.004  # in held-out fit


def sparse_model(traces: Traces, columns: list[Column], names: Names) -> Identified:
    """One equation for each of the `columns`, and one more for each rate that the logs lack."""
    responses, few = _responses(traces, columns), len(columns) <= _FEW_STATES
    if few and any(column.lacks_rate for column in columns):
        plain = RateFitter(traces, {}, responses, "midpoint")
        columns = [_reconsidered(c, plain, traces) if c.lacks_rate else c for c in columns]
    hidden = {each.name: names.fresh(f"{each.name}_rate") for each in columns if each.lacks_rate}

    def fitted(hidden: dict[str, str], integrator: Integrator) -> dict[str, FittedRate]:
        fitter = RateFitter(traces, hidden, responses, integrator)
        return {column.name: fitter.fit(column.name) for column in columns}

    rates = fitted(hidden, "midpoint")
    # A linear description of a nonlinear plant can mistake its own error for a delay.
    table = traces.readings | {rate: traces.rate(name) for name, rate in hidden.items()}
    columns = [
        redescribe(column, evaluate(bends, table), traces, second_order=column.lacks_rate)
        if (bends := rates[column.name].bends(traces.logs.actions))
        else column
        for column in columns
    ]
    if (better := _responses(traces, columns)) != responses:
        responses = better
        rates = fitted(hidden, "midpoint")

    best = _assemble(traces, rates, hidden, responses, columns, "midpoint")
    # Where a simulator steps by Euler's rule, positions seem to feel the actions directly.
    felt = any(best.gains[name].any() for name in best.speeds)
    simpler: list[Integrator] = ["midpoint", "start"] if hidden else ["start"]
    for integrator in simpler if few else ():
        # A rate that seems hidden may follow from the columns that are logged.
        explicable = integrator == "midpoint" and len(hidden) < len(columns)
        if best.fit < GOOD_FIT or explicable or (felt and not hidden):
            other = _assemble(traces, fitted({}, integrator), {}, responses, columns, integrator)
            best = max(best, other, key=_merit)
    if not few:
        return best
    best = _retimed(best, columns)
    if (
        len(columns) > 1
        and min(best.fits, default=1) < ROOM
        and any(r.dead_time for r in responses)
    ):
        # One state's dead time may have been laid on them all.
        responses = [replace_fields(each, dead_time=0) for each in responses]
        hidden, integrator = _hidden(best), best.plant.integrator
        prompt = _assemble(
            traces, fitted(hidden, integrator), hidden, responses, columns, integrator
        )
        best = other if (other := _retimed(prompt, columns)).fit > best.fit + BETTER else best
    return best


def _hidden(model: Identified) -> dict[str, str]:
    return {each.rate_of: each.name for each in model.plant.equations if each.hidden}


def _retimed(model: Identified, columns: list[Column]) -> Identified:
    """With dead times of their own for the equations that fit poorly, if that clearly helps."""
    traces, plant, hidden = model.traces, model.plant, _hidden(model)
    rates = {each.name: model.rates[hidden.get(each.name, each.name)] for each in columns}
    responses = list(plant.responses)
    for name in rates:
        if (fit := plant.equation(name).fit) < ROOM and (
            rate := delayed_rate(traces, name, hidden, responses, plant.integrator)
        ):
            trial = rates | {name: rate}
            other = _assemble(traces, trial, hidden, responses, columns, plant.integrator)
            if other.plant.equation(name).fit > fit + BETTER:
                model, rates = other, trial
    return model


def _responses(traces: Traces, columns: list[Column]) -> list[Response]:
    return find_responses(traces, [column.description for column in columns])


def _merit(identified: Identified) -> float:
    """Every action must have an effect. Then fit counts, less a price for each term and for
    Euler's rule, which real plants do not follow."""
    equations = identified.plant.equations
    terms = sum(len(each.rate.terms) + _TERMS_FOR_A_STATE * each.hidden for each in equations)
    price = _PRICE_OF_A_TERM * terms + _PRICE_OF_EULER * (identified.plant.integrator == "start")
    return identified.fit - price - len(identified.idle_actions)


def _reconsidered(column: Column, fitter: RateFitter, traces: Traces) -> Column:
    """A rate that seemed hidden may be a nonlinear function of the logged columns."""
    if features := fitter.fit(column.name).bends(traces.logs.actions):
        rival = redescribe(column, evaluate(features, traces.readings), traces, second_order=False)
        undisturbed = rival.description.whiten.order == 1
        margin = _PRICE_OF_A_BEND * len(features) / len(traces.steps)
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
    columns: list[Column],
    integrator: Integrator,
) -> Identified:
    equations = []
    for column in columns:
        name, rate = column.name, rates[column.name]
        logged = traces.equation(name, rate.linear(), significant(min(column.noise, rate.noise), 2))
        if name in hidden:
            equations.append(replace_fields(logged, rate=Linear((Term(1.0, hidden[name]),))))
            logged = StateEquation(hidden[name], logged.rate, rate_of=name)
        equations.append(logged)
    plant = PlantModel(tuple(equations), tuple(responses), traces.logs.sample_time, integrator)
    speeds = {each.name: each.speed for each in columns if each.speed} | hidden
    fitted = {hidden.get(name, name): rate for name, rate in rates.items()}
    return validated(Identified(plant, fitted, speeds, traces))
