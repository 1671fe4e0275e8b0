"""The steps by which an indirect controller makes the plant follow its aims.

Each dependent state's equation is split as rate = drift + gains @ (actions - resting actions). The
gains are constants, so nothing is ever divided by a gain that could near zero. Whatever else the
actions do is part of the drift, taken at their previous values: one Newton step for each sample.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.senses import Senses, raw_rate
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.dynamics.stepping import effective
from skillclone.expr.nodes import Call, Expr, Knob, call, minus, product, substitute, total
from skillclone.expr.numbers import significant
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf

_MODEL_NOTE = "How the plant would move by itself, and how far that model has been off"
_FOLLOW_NOTE = "The actions that make up the difference"


@dataclass(frozen=True)
class Aim:
    """The signal `wanted` is a value for `state`, closed on at `rate`; with no rate, its rate."""

    state: str
    wanted: str
    rate: float | None


def follow(senses: Senses, aims: Sequence[Aim]) -> list[Step]:
    names, task, plant = senses.names.copy(), senses.task, senses.found.plant
    resting = {action: task.habits[action].rest for action in task.logs.actions}
    model: list[Step] = []
    needs: list[Step] = []
    expectations: list[Step] = []
    all_gains = []
    for aim in aims:
        state, missed, expected = aim.state, senses.missed[aim.state], senses.expected[aim.state]
        drift, gains = _split(senses, state, resting)
        own: Expr = drift.expr()
        if isinstance(own, Call):
            model.append(Signal(own := names.fresh(f"{state}_drift"), drift.expr(), _MODEL_NOTE))
        surprise = minus(raw_rate(senses.found, state), call("previous", expected))
        weight = _correction_weight(senses, state)
        model.append(Signal(missed, call("smooth", surprise, weight), _MODEL_NOTE))

        def pushed(actions: Sequence[Expr], gains: Array = gains) -> list[Expr]:
            pairs = zip(gains.tolist(), actions, resting.values(), strict=True)
            return [Term(gain, minus(action, rest)).expr() for gain, action, rest in pairs if gain]

        wanted: Expr = aim.wanted
        if aim.rate:
            # Actions that are still on their way will move the state before this one can.
            late = max(r.dead_time + 1 / r.weight - 1 for r in plant.responses) * plant.sample_time
            ahead = Knob(significant(0.7 * late), 0.3 * late, low=0, idle=0.0)
            pending = total(
                [own, missed, *pushed([call("previous", action) for action in resting])]
            )
            soon = total([state, product([ahead, pending])]) if late else state
            closing = Knob(aim.rate, 0.3 * aim.rate, low=aim.rate / 30, high=30 * aim.rate)
            wanted = product([closing, minus(aim.wanted, soon)])
        needs.append(
            Signal(names.fresh(f"{state}_need"), minus(minus(wanted, own), missed), _FOLLOW_NOTE)
        )
        arrived = pushed([effective(response) for response in plant.responses])
        expectations.append(
            Signal(expected, total([own, *arrived]), "What the plant model expects of this step")
        )
        all_gains.append(gains)
    features = [need.targets[0] for need in needs]
    formulas = [
        Linear(
            tuple(Term(significant(c, 4), f) for c, f in zip(row, features, strict=True) if c), rest
        )
        for row, rest in zip(
            np.linalg.pinv(all_gains, rcond=1e-14).round(14), resting.values(), strict=True
        )
    ]
    return [*model, *needs, Law(tuple(resting), Leaf(tuple(formulas)), _FOLLOW_NOTE), *expectations]


def _split(senses: Senses, state: str, resting: dict[str, float]) -> tuple[Linear, Array]:
    """The state's drift, and the gain of each action on it."""
    essence, logs = senses.found.essence(state), senses.task.logs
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
    gains = senses.found.gains[state].copy()
    effects = np.abs(gains) * logs.columns(logs.actions).std(axis=0)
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
    return Linear(tuple(terms), significant(intercept, 4)), gains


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
