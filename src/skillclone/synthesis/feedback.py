"""What a rehearsed controller works out before it decides: hidden rates and goal distances."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.dynamics.stepping import effective
from skillclone.expr.nodes import Expr, Parameter, call, product, substitute, total
from skillclone.expr.numbers import significant
from skillclone.fitting.selection import residuals
from skillclone.identification.factors import centred
from skillclone.identification.identified import Identified
from skillclone.imitation.rates import RATE_NOTE, input_rates, raw_rate, smoothing_weight
from skillclone.imitation.vocabulary import GOAL_NOTE, Vocabulary, goal_error
from skillclone.problem.parameters import SPREAD, positive
from skillclone.problem.problem import Problem
from skillclone.problem.variables import Variable
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate

EXPECTED_NOTE = "What the plant model expects of this step"
_GOAL_NOTES = (
    GOAL_NOTE,
    "A slow trim near the goal, which removes steady offsets",
    "The distance that is acted on: a far goal counts as a near one",
)
_CAPS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.17, 0.1, 0.06)  # shares of the greatest distance
_PRICE_OF_A_CAP = 0.015  # in misfit, for each step down that list
_LARGEST_CAP = 1.5  # journeys
_WIDE = 5.0  # a positive state that varies by this factor, as a gap does, matters most when small
_LEAD = 0.8  # the share of a filter's lag that the plant model makes up for
# A trim first adds up three times the error in one attempt, fades beyond a tenth of the reach,
# and is bounded by a third of it.
_TRIM_PACE, _TRIM_NEAR, _TRIM_BOUND = 3.0, 0.1, 0.3
_TRIM_NEAR_UNTUNED = 0.015  # as a wider one overshoots, unless the law is tuned along with it


@dataclass(frozen=True)
class Feedback:
    """`vocabulary` holds the features as the operator saw them; `signals` computes them live.

    Attributes:
        own: For each state and outside input, the one feature that stands for it in a linear law.
        expected: For each state, the name for the rate that the plant model expects of it.
        missed: For each state, the name for how far that expectation has been off.
    """

    identified: Identified
    problem: Problem
    vocabulary: Vocabulary
    own: dict[str, Expr]
    expected: dict[str, str]
    missed: dict[str, str]
    names: Names

    def signals(self, corrected: Collection[str] = ()) -> list[Signal]:
        """`corrected` names the states whose expected and missed rates the caller assigns."""
        hidden = [each.name for each in self.identified.plant.equations if each.hidden]
        return [*(self._observer(n, n in corrected) for n in hidden), *self.vocabulary.signals]

    def expectations(self, corrected: Collection[str] = ()) -> list[Signal]:
        """The signals that follow the actions, for the observers of the next step."""
        plant = self.identified.plant
        late = {response.action: effective(response) for response in plant.responses}
        rates = {
            e.name: self.identified.essence(e.name).expr() for e in plant.equations if e.hidden
        }
        return [
            Signal(self.expected[name], substitute(rate, lambda n: late.get(n, n)), EXPECTED_NOTE)
            for name, rate in rates.items()
            if name not in corrected
        ]

    def _observer(self, name: str, corrected: bool) -> Signal:
        """A smoothed difference. The expected acceleration makes up for the smoothing's lag."""
        weight = smoothing_weight(self.identified, name)
        lag = significant(_LEAD * self.identified.plant.sample_time * (1 / weight - 0.5))
        names = [self.expected[name], *([self.missed[name]] if corrected else [])]
        acceleration = total(call("previous", each) for each in names)
        lead = product([Parameter(lag, SPREAD * lag, low=0, idle=0.0), acceleration])
        slope = total([raw_rate(self.identified, name), lead])
        return Signal(name, call("smooth", slope, positive(weight, high=1, idle=1.0)), RATE_NOTE)


def feedback_for(
    identified: Identified,
    problem: Problem,
    known: Vocabulary,
    delay: int,
    names: Names,
    *,
    tuned: bool,
) -> Feedback:
    """`known` is the user's knowledge, on the problem's logs."""
    logs, speeds = known.logs, identified.speeds.values()
    steered = {s: goal for s, goal in problem.goals.items() if not (s in speeds and goal == 0)}
    errors = {s: goal_error(s, goal, angle=s in logs.angles) for s, goal in steered.items()}
    own: dict[str, Expr] = {}
    shapes: list[Expr] = []
    for each in (problem.variables[name] for name in logs.states):
        if each.angle and each.reach > 1:
            shapes += [call("sin", each.name), call("cos", each.name)]
        elif not problem.goals and each.role == "state" and 0 < each.low < each.high / _WIDE:
            shapes.append(call("div", 1, call("max", each.name, significant(each.low / 2, 1))))
        if each.name in steered:
            own[each.name] = names.fresh(f"{each.name}_gap")
        elif problem.goals:
            own[each.name] = goal_error(each.name, each.rest, angle=each.angle)
        elif not each.angle:  # centred, so that tuning its slope does not move the law's offset
            own[each.name] = centred(each.name, logs.table[each.name], spreads=1)
    rates = input_rates(logs, names)
    known = known.with_signals(rates).with_features([each.name for each in rates])
    others = [*(feature for state, feature in own.items() if state not in steered), *known.features]
    caps = _caps(errors, others, problem, known, delay)
    signals, table = [], dict(known.logs.table)
    near = _TRIM_NEAR if tuned else _TRIM_NEAR_UNTUNED
    for state, error in errors.items():
        gap = str(own[state])
        signals += _gap(problem.variables[state], gap, error, caps[state], near, problem, names)
        table[gap] = np.clip(evaluate([error], table)[:, 0], -caps[state], caps[state])
    vocabulary = replace(
        known,
        logs=replace(logs, table=table),
        signals=(*known.signals, *sorted(signals, key=lambda each: _GOAL_NOTES.index(each.note))),
    ).with_features([*own.values(), *shapes], [call("abs", own[state]) for state in steered])
    expected = {state: names.fresh(f"{state}_expected") for state in logs.states}
    missed = {state: names.fresh(f"{state}_missed") for state in logs.states}
    return Feedback(identified, problem, vocabulary, own, expected, missed, names)


def _gap(
    state: Variable, name: str, error: Expr, cap: float, near: float, problem: Problem, names: Names
) -> list[Signal]:
    """The distance from the goal, capped and trimmed.

    The cap makes a far goal feel like a logged one. The trim removes steady offsets. It adds up
    the distance, but hardly at all when far away, so that no journey or spike winds it up.
    """
    raw, trim = names.fresh(f"{state.name}_error"), names.fresh(f"{state.name}_trim")
    # A set-point may be moved any distance, so its cap always stays.
    idle = None if isinstance(state.goal, str) and not state.angle else np.inf
    limit = positive(cap, high=significant(_LARGEST_CAP * state.journey, 2), idle=idle)
    pace = positive(significant(_TRIM_PACE / problem.attempt_steps, 2), 2 * SPREAD)
    width = positive(significant(near * state.journey, 2), 2 * SPREAD)
    bound = positive(significant(_TRIM_BOUND * state.journey, 2), 2 * SPREAD, idle=0.0)
    fading = total([1.0, call("square", call("div", raw, width))])
    added = total([call("previous", trim), call("div", product([pace, raw]), fading)])
    capped = call("clip", raw, call("neg", limit), limit)
    return [
        Signal(raw, error, GOAL_NOTE),
        Signal(trim, call("clip", added, call("neg", bound), bound), _GOAL_NOTES[1]),
        Signal(name, capped if problem.finish else total([capped, trim]), _GOAL_NOTES[2]),
    ]


def _caps(
    errors: dict[str, Expr], others: list[Expr], problem: Problem, known: Vocabulary, delay: int
) -> dict[str, float]:
    """For each goal, the distance beyond which the operator acted no harder."""
    training = replace(known, features=(*errors.values(), *others), tests=()).training_set(delay)
    values, actions = training.examples.values, training.actions
    actions = (actions - actions.mean(axis=0)) / (actions.std(axis=0) + 1e-300)
    caps = np.full(values.shape[1], np.inf)
    caps[: len(errors)] = [problem.variables[state].journey for state in errors]

    def misfit(trial: Array) -> float:
        columns = np.clip(values, -trial, trial)
        left = residuals(columns - columns.mean(axis=0), actions)
        return float(np.log((left**2).mean(axis=0) + 1e-9).sum())

    for index, state in [*enumerate(errors)] * 2:
        variable = problem.variables[state]
        if not variable.turns:  # a swing-up is no steady approach
            trials = np.tile(caps, (len(_CAPS), 1))
            trials[:, index] = variable.journey * np.array(_CAPS)
            misfits = [misfit(trial) + _PRICE_OF_A_CAP * at for at, trial in enumerate(trials)]
            caps = trials[np.argmin(misfits)]
    return {state: significant(cap, 2) for state, cap in zip(errors, caps, strict=False)}
