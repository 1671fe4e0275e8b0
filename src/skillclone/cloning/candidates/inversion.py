"""The steps by which an indirect controller makes the plant follow its aims.

Each dependent state's equation is split as rate = drift + gains @ (actions - resting actions). The
gains are constants, so nothing is ever divided by a gain that could near zero. Whatever else the
actions do is part of the drift, taken at their previous values: one Newton step for each sample.
An actuator whose levels have no order has no gain. It takes the level that comes nearest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.cloning.candidates.levels import at_each_level, nearest_level, terms_of, usual_rates
from skillclone.cloning.candidates.senses import Senses, raw_rate
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.dynamics.stepping import effective
from skillclone.expr.nodes import Call, Expr, Knob, call, minus, product, substitute, total
from skillclone.expr.numbers import significant
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf

AIM_NOTE = "What the operator aims for"
FOLLOW_NOTE = "The actions that make up the difference"
_MODEL_NOTE = "How the plant would move by itself, and how far that model has been off"
_CLOSING_NOTE = "The rates that close the gap to that aim"


@dataclass(frozen=True)
class Aim:
    """The signal `wanted` is a value for `state`, closed on at `rate`; with no rate, its rate.

    With a `rate`, the rate that closing calls for gets a signal of its own if `closing` names one.
    """

    state: str
    wanted: str
    rate: float | None
    closing: str = ""


def follow(senses: Senses, aims: Sequence[Aim], unordered: Sequence[Actuator] = ()) -> list[Step]:
    names, task, plant = senses.names.copy(), senses.task, senses.found.plant
    resting = {a.name: task.habits[a.name].rest for a in task.logs.actuators if a not in unordered}
    last: dict[str, Expr] = {action: call("previous", action) for action in task.logs.actions}
    arrived = {response.action: effective(response) for response in plant.responses}
    model: list[Step] = []
    needs: list[Signal] = []
    expectations: list[Step] = []
    all_gains = []
    for aim in aims:
        state, missed, expected = aim.state, senses.missed[aim.state], senses.expected[aim.state]
        essence = senses.found.essence(state)
        chosen = [term for each in unordered for term in terms_of(essence, each).terms]
        others = Linear(tuple(t for t in essence.terms if t not in chosen), essence.intercept)
        drift, gains = _split(senses, state, others, resting)
        own: Expr = drift.expr()
        if isinstance(own, Call):
            model.append(Signal(own := names.fresh(f"{state}_drift"), drift.expr(), _MODEL_NOTE))
        surprise = minus(raw_rate(senses.found, state), call("previous", expected))
        weight = _correction_weight(senses, state)
        model.append(Signal(missed, call("smooth", surprise, weight), _MODEL_NOTE))

        pushes = [
            Term(g, minus(*pair)) for g, pair in zip(gains, resting.items(), strict=True) if g
        ]
        wanted: Expr = aim.wanted
        if aim.rate:
            pending = total([own, missed, *_under(last, [*pushes, *chosen])])
            wanted = _closing(senses, aim, aim.rate, pending)
            if aim.closing:
                model.append(Signal(aim.closing, wanted, _CLOSING_NOTE))
                wanted = aim.closing
        needs.append(
            Signal(names.fresh(f"{state}_need"), minus(minus(wanted, own), missed), FOLLOW_NOTE)
        )
        expectation = total([own, *_under(arrived, [*pushes, *chosen])])
        expectations.append(
            Signal(expected, expectation, "What the plant model expects of this step")
        )
        all_gains.append(gains)
    laws, left = _choices(senses, aims, unordered, [need.name for need in needs])
    if resting:
        inverse = np.linalg.pinv(all_gains, rcond=1e-14).round(14)
        formulas = [
            Linear(
                tuple(Term(significant(c, 4), f) for c, f in zip(row, left, strict=True) if c), rest
            )
            for row, rest in zip(inverse, resting.values(), strict=True)
        ]
        laws.append(Law(tuple(resting), Leaf(tuple(formulas)), FOLLOW_NOTE))
    return [*model, *needs, *laws, *expectations]


def _under(actions: Mapping[str, Expr], terms: Sequence[Term]) -> list[Expr]:
    return [substitute(term.expr(), lambda name: actions.get(name, name)) for term in terms]


def _closing(senses: Senses, aim: Aim, rate: float, pending: Expr) -> Expr:
    """The rate that closes on the aim. Actions still on their way first move it at `pending`."""
    plant = senses.found.plant
    late = max(r.dead_time + 1 / r.weight - 1 for r in plant.responses) * plant.sample_time
    ahead = Knob(significant(0.7 * late), 0.3 * late, low=0, idle=0.0)
    soon = total([aim.state, product([ahead, pending])]) if late else aim.state
    return product([Knob(rate, 0.3 * rate, low=rate / 30, high=30 * rate), minus(aim.wanted, soon)])


def _choices(
    senses: Senses, aims: Sequence[Aim], unordered: Sequence[Actuator], needs: Sequence[Expr]
) -> tuple[list[Law], Sequence[Expr]]:
    """A law for each of the actuators in turn, and the needs that they leave unmet."""
    found, laws = senses.found, []
    for actuator in unordered:
        parts = [terms_of(found.essence(aim.state), actuator) for aim in aims]
        sizes = usual_rates(found)[[found.plant.states.index(aim.state) for aim in aims]]
        weights = [Knob(w, -0.3 * w, high=w / 30) for w in map(significant, -(sizes**-2))]
        effects = [at_each_level(part, actuator) for part in parts]
        choice = nearest_level(actuator, needs, effects, weights)
        laws.append(Law((actuator.name,), Leaf((choice,)), FOLLOW_NOTE))
        needs = [minus(need, part.expr()) for need, part in zip(needs, parts, strict=True)]
    return laws, needs


def _split(
    senses: Senses, state: str, essence: Linear, resting: dict[str, float]
) -> tuple[Linear, list[float]]:
    """The state's drift, and the gain of each `resting` action on it."""
    logs = senses.task.logs
    plain = dict.fromkeys(resting, 0.0)
    terms, intercept = [], essence.intercept
    for term in essence.terms:
        match term.feature:
            case str() as action if action in resting:
                centre = 0.0
            case Call("sub", (str() as action, float() as centre)) if action in resting:
                pass
            case _:
                earlier = substitute(
                    term.feature, lambda n: call("previous", n) if n in resting else n
                )
                terms.append(Term(term.coefficient, earlier))
                continue
        plain[action] = term.coefficient
        intercept += term.coefficient * (resting[action] - centre)
    gains = senses.found.gains[state][[logs.actions.index(action) for action in resting]]
    effects = np.abs(gains) * logs.columns(list(resting)).std(axis=0)
    for index, (action, rest) in enumerate(resting.items()):
        if (
            abs(gains[index] - plain[action]) < 0.1 * abs(gains[index])
            or effects[index] < 0.03 * effects.max()
        ):
            gains[index] = plain[action]
        else:
            gains[index] = significant(gains[index])
            terms.append(
                Term(
                    significant(plain[action] - gains[index]), minus(call("previous", action), rest)
                )
            )
    return Linear(tuple(terms), significant(intercept, 4)), gains.tolist()


def _correction_weight(senses: Senses, state: str) -> Knob:
    """The quickest learning under which sensor noise stays a small part of the state's rate."""
    found = senses.found
    equation, step = found.plant.equation(state), found.plant.sample_time
    noise = (
        found.plant.equation(equation.rate_of).noise * 0.5 / step
        if equation.hidden
        else equation.noise
    )
    size = found.rates_under({})[:, found.plant.states.index(state)].std()
    late = max(response.dead_time + 1 / response.weight for response in found.plant.responses)
    weight = significant(np.clip(0.1 * size * step / (noise or 1e-300), 0.02, 0.25 / (late + 1)), 2)
    return Knob(weight, 0.6 * weight, low=0.002, high=0.8)
