"""The steps by which an indirect controller makes the plant follow its aims.

Each dependent state's equation is split as rate = drift + gains @ (actions - resting actions). The
gains are constants, so nothing is ever divided by a gain that could near zero. Whatever else the
actions do is part of the drift, taken at their previous values: one Newton step for each sample.
An actuator whose levels have no order has no gain. It takes the level that comes nearest.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.dynamics.stepping import effective
from skillclone.expr.nodes import Call, Expr, Parameter, call, minus, product, substitute, total
from skillclone.expr.numbers import significant
from skillclone.imitation.rates import difference_quotient
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.problem.parameters import SPREAD, positive
from skillclone.synthesis.feedback import EXPECTED_NOTE, Feedback
from skillclone.synthesis.levels import at_each_level, nearest_level, terms_of, usual_rates

AIM_NOTE = "What the operator aims for"
FOLLOW_NOTE = "The actions that make up the difference"
_MODEL_NOTE = "How the plant would move by itself, and how far that model has been off"
_CLOSING_NOTE = "The rates that close the gap to that aim"
_AHEAD = 0.7  # the share of the actions' delay over which a state is first predicted
_NEARLY_PLAIN, _SLIGHT = 0.1, 0.03  # shares of a gain, and of the greatest effect
_WEAKEST = 0.03  # of its first value, to which a weight may fall
_BRISK = 3.0  # times the rate at which the operator moved a state
_QUICKEST = 0.4  # the share of the gap to an aim that one step may close
_NOISE_SHARE = 0.1  # of a state's rate, that an observer may let through
_SLOWEST_LEARNING, _QUICKEST_LEARNING = 0.02, 0.25  # in each step, where actions are prompt
_NOISE_DEVIATIONS = 5.0
_LIVELY = 0.95  # of its steps: a reading that changes this often is stuck if it does not


@dataclass(frozen=True)
class Aim:
    """The signal `wanted` is a value for `state`, closed on at `rate`; with no rate, its rate.

    With a `rate`, the rate that closing calls for gets a signal of its own if `closing` names one.
    """

    state: str
    wanted: str
    rate: float | None
    closing: str = ""


def closing_rates(effects: Array, paths: Array, sample_time: float) -> Array:
    """How quickly to close on each aim, from the operator's rates and values as (row, state)."""
    return np.minimum(_BRISK * effects.std(axis=0) / paths.std(axis=0), _QUICKEST / sample_time)


def follow(
    feedback: Feedback, aims: Sequence[Aim], unordered: Sequence[Actuator] = ()
) -> list[Step]:
    names, problem, plant = feedback.names.copy(), feedback.problem, feedback.identified.plant
    resting = {
        a.name: problem.variables[a.name].rest for a in problem.logs.actuators if a not in unordered
    }
    last: dict[str, Expr] = {action: call("previous", action) for action in problem.logs.actions}
    arrived = {response.action: effective(response) for response in plant.responses}
    model: list[Step] = []
    needs: list[Signal] = []
    expectations: list[Step] = []
    all_gains = []
    for aim in aims:
        state, missed, expected = (
            aim.state,
            feedback.missed[aim.state],
            feedback.expected[aim.state],
        )
        essence = feedback.identified.essence(state)
        chosen = [term for each in unordered for term in terms_of(essence, each).terms]
        others = Linear(tuple(t for t in essence.terms if t not in chosen), essence.intercept)
        drift, gains = _split(feedback, state, others, resting)
        own: Expr = drift.expr()
        if isinstance(own, Call):
            model.append(Signal(own := names.fresh(f"{state}_drift"), drift.expr(), _MODEL_NOTE))
        model.append(_disturbance_observer(feedback, state))

        pushes = [
            Term(g, minus(*pair)) for g, pair in zip(gains, resting.items(), strict=True) if g
        ]
        wanted: Expr = aim.wanted
        if aim.rate:
            pending = total([own, missed, *_under(last, [*pushes, *chosen])])
            wanted = _closing(feedback, aim, aim.rate, pending)
            if aim.closing:
                model.append(Signal(aim.closing, wanted, _CLOSING_NOTE))
                wanted = aim.closing
        needs.append(
            Signal(names.fresh(f"{state}_need"), minus(minus(wanted, own), missed), FOLLOW_NOTE)
        )
        expectation = total([own, *_under(arrived, [*pushes, *chosen])])
        expectations.append(Signal(expected, expectation, EXPECTED_NOTE))
        all_gains.append(gains)
    laws, left = _choices(feedback, aims, unordered, [need.name for need in needs])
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


def _closing(feedback: Feedback, aim: Aim, rate: float, pending: Expr) -> Expr:
    """The rate that closes on the aim. Actions still on their way first move it at `pending`."""
    plant = feedback.identified.plant
    late = max(r.dead_time + 1 / r.weight - 1 for r in plant.responses) * plant.sample_time
    ahead = Parameter(significant(_AHEAD * late), SPREAD * late, low=0, idle=0.0)
    soon = total([aim.state, product([ahead, pending])]) if late else aim.state
    return product([positive(rate), minus(aim.wanted, soon)])


def _choices(
    feedback: Feedback, aims: Sequence[Aim], unordered: Sequence[Actuator], needs: Sequence[Expr]
) -> tuple[list[Law], Sequence[Expr]]:
    """A law for each of the actuators in turn, and the needs that they leave unmet."""
    identified, laws = feedback.identified, []
    for actuator in unordered:
        parts = [terms_of(identified.essence(aim.state), actuator) for aim in aims]
        sizes = usual_rates(identified)[[identified.plant.states.index(aim.state) for aim in aims]]
        weights = [
            Parameter(w, -SPREAD * w, high=w * _WEAKEST) for w in map(significant, -(sizes**-2))
        ]
        effects = [at_each_level(part, actuator) for part in parts]
        choice = nearest_level(actuator, needs, effects, weights)
        laws.append(Law((actuator.name,), Leaf((choice,)), FOLLOW_NOTE))
        needs = [minus(need, part.expr()) for need, part in zip(needs, parts, strict=True)]
    return laws, needs


def _split(
    feedback: Feedback, state: str, essence: Linear, resting: dict[str, float]
) -> tuple[Linear, list[float]]:
    """The state's drift, and the gain of each `resting` action on it."""
    logs = feedback.problem.logs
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
    gains = feedback.identified.gains[state][[logs.actions.index(action) for action in resting]]
    effects = np.abs(gains) * logs.columns(list(resting)).std(axis=0)
    for index, (action, rest) in enumerate(resting.items()):
        if (
            abs(gains[index] - plain[action]) < _NEARLY_PLAIN * abs(gains[index])
            or effects[index] < _SLIGHT * effects.max()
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


def _disturbance_observer(feedback: Feedback, state: str) -> Signal:
    """A running mean of the model's error in the state's rate.

    Each step's error counts only up to what the actuators could cancel, so the mean is bounded,
    and nothing is learned from a stuck sensor.
    It learns as quickly as it can while sensor noise stays a small part of the rate.
    """
    identified, plant = feedback.identified, feedback.identified.plant
    equation, step = plant.equation(state), plant.sample_time
    noise = plant.equation(equation.rate_of).noise / 2 / step if equation.hidden else equation.noise
    size = identified.rates_under({})[:, plant.states.index(state)].std()
    late = max(response.dead_time + 1 / response.weight for response in plant.responses)
    weight = _NOISE_SHARE * size * step / (noise or 1e-300)
    weight = min(max(weight, _SLOWEST_LEARNING), _QUICKEST_LEARNING / (late + 1))
    ranges = [(each.high - each.low) / 2 for each in identified.logs.actuators]
    most = float(np.abs(identified.gains[state]) @ ranges) + _NOISE_DEVIATIONS * noise / step
    bound, before = significant(most, 1), call("previous", feedback.missed[state])
    rate = difference_quotient(state, step, angle=equation.angle)
    surprise = call("clip", minus(rate, call("previous", feedback.expected[state])), -bound, bound)
    learned = product(
        [positive(significant(weight, 2), 2 * SPREAD, high=1), minus(surprise, before)]
    )
    traces = identified.traces
    if not equation.hidden and np.mean(np.diff(traces.signals[state]) != 0) > _LIVELY:
        learned = call("where", call("ne", call("change", state), 0), learned, 0)
    return Signal(feedback.missed[state], total([before, learned]), _MODEL_NOTE)
