"""What a rehearsed controller works out before it decides: hidden rates and goal distances."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from skillclone.cloning.imitation.vocabulary import GOAL_NOTE, Vocabulary, goal_error
from skillclone.controllers.steps import Signal
from skillclone.dynamics.model import StateEquation
from skillclone.dynamics.stepping import effective
from skillclone.expr.nodes import Expr, Knob, call, product, substitute, total
from skillclone.expr.numbers import significant
from skillclone.fitting.selection import least_squares
from skillclone.identification.identified import Identified
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.rehearsal.task import Task

_RATE_NOTE = "Rates that the logs lack, estimated from the readings"
_EXPECTED_NOTE = "What the plant model expects of this step"
_GOAL_NOTES = (
    GOAL_NOTE,
    "A slow trim near the goal, which removes steady offsets",
    "The distance that is acted on: a far goal counts as a near one",
)
_CAPS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.17, 0.1, 0.06)  # shares of the greatest distance


@dataclass(frozen=True)
class Senses:
    """`vocabulary` holds the features as the operator saw them; `signals` computes them live.

    Attributes:
        own: For each state, the one feature that stands for it in a linear law.
        expected: For each state, the name for the rate that the plant model expects of it.
        missed: For each state, the name for how far that expectation has been off.
    """

    found: Identified
    task: Task
    vocabulary: Vocabulary
    own: dict[str, Expr]
    expected: dict[str, str]
    missed: dict[str, str]
    names: Names

    def signals(self, corrected: Collection[str] = ()) -> list[Signal]:
        """`corrected` names the states whose expected and missed rates the caller assigns."""
        hidden = [each for each in self.found.plant.equations if each.hidden]
        return [
            *(self._observer(each, each.name in corrected) for each in hidden),
            *self.vocabulary.signals,
        ]

    def expectations(self, corrected: Collection[str] = ()) -> list[Signal]:
        """The signals that follow the actions, for the observers of the next step."""
        plant = self.found.plant
        late = {response.action: effective(response) for response in plant.responses}
        rates = {e.name: self.found.essence(e.name).expr() for e in plant.equations if e.hidden}
        return [
            Signal(self.expected[name], substitute(rate, lambda n: late.get(n, n)), _EXPECTED_NOTE)
            for name, rate in rates.items()
            if name not in corrected
        ]

    def _observer(self, equation: StateEquation, corrected: bool) -> Signal:
        """A smoothed difference. The expected acceleration makes up for the smoothing's lag."""
        step = self.found.plant.sample_time
        weight = smoothing_weight(self.found, equation)
        lag = significant(0.8 * step * (1 / weight - 0.5))
        names = [self.expected[equation.name], *([self.missed[equation.name]] if corrected else [])]
        lead = product(
            [Knob(lag, 0.3 * lag, low=0, idle=0.0), total(call("previous", n) for n in names)]
        )
        slope = total([raw_rate(self.found, equation.rate_of), lead])
        gain = Knob(weight, 0.3 * weight, low=0.02, high=1, idle=1.0)
        return Signal(equation.name, call("smooth", slope, gain), _RATE_NOTE)


def raw_rate(found: Identified, state: str) -> Expr:
    change = call("change", state)
    wrapped = call("wrap", change) if found.plant.equation(state).angle else change
    return call("div", wrapped, found.plant.sample_time)


def smoothing_weight(found: Identified, equation: StateEquation) -> float:
    """The quickest smoothing under which noise stays a small part of a hidden rate."""
    noise = found.plant.equation(equation.rate_of).noise / found.plant.sample_time
    return significant(
        np.clip(0.12 * found.states[equation.name].std() / (noise or 1e-300), 0.1, 1), 2
    )


def filtered_rates(found: Identified) -> list[Signal]:
    """Hidden rates without the plant model's help, for when it has not earned trust."""
    signals = []
    for each in filter(lambda equation: equation.hidden, found.plant.equations):
        rate, weight = raw_rate(found, each.rate_of), smoothing_weight(found, each)
        signals.append(
            Signal(each.name, call("smooth", rate, weight) if weight < 1 else rate, _RATE_NOTE)
        )
    return signals


def senses_for(
    found: Identified, task: Task, known: Vocabulary, delay: int, names: Names
) -> Senses:
    """`known` is the user's knowledge, on the task's logs."""
    logs = known.logs
    speeds = found.speeds.values()
    steered = (
        {}
        if task.kind != "hold"
        else {
            state: goal for state, goal in task.goals.items() if not (state in speeds and goal == 0)
        }
    )
    errors = {s: goal_error(s, goal, angle=s in logs.angles) for s, goal in steered.items()}
    own: dict[str, Expr] = {}
    turning: list[Expr] = []
    for state in logs.states:
        habit, angle = task.habits[state], state in logs.angles
        if angle and habit.reach > 1:
            turning += [call("sin", state), call("cos", state)]
        if state in steered:
            own[state] = names.fresh(f"{state}_gap")
        elif not angle or task.kind == "hold":
            own[state] = goal_error(state, habit.rest if task.kind == "hold" else 0.0, angle=angle)
    others = [*(feature for state, feature in own.items() if state not in steered), *known.features]
    caps = _caps(errors, others, task, known, delay)
    signals, table = [], dict(logs.table)
    for state, error in errors.items():
        signals += _gap(state, str(own[state]), error, caps[state], task, names)
        table[str(own[state])] = np.clip(evaluate([error], table)[:, 0], -caps[state], caps[state])
    vocabulary = Vocabulary(
        replace(logs, table=table),
        (*known.signals, *sorted(signals, key=lambda signal: _GOAL_NOTES.index(signal.note))),
        (*known.features, *own.values(), *turning),
        tuple(call("abs", own[state]) for state in steered),
    )
    expected = {state: names.fresh(f"{state}_expected") for state in logs.states}
    missed = {state: names.fresh(f"{state}_missed") for state in logs.states}
    return Senses(found, task, vocabulary, own, expected, missed, names)


def _gap(state: str, name: str, error: Expr, cap: float, task: Task, names: Names) -> list[Signal]:
    """The distance from the goal, trimmed and capped.

    The trim removes steady offsets. It adds up the distance, but hardly at all when far away, so
    that a long journey does not wind it up. The cap makes a far goal feel like a logged one.
    """
    reach = task.habits[state].reach
    raw, trim = names.fresh(f"{state}_error"), names.fresh(f"{state}_trim")
    # A set-point may be moved any distance, so its cap always stays.
    idle = None if isinstance(task.goals[state], str) and state not in task.logs.angles else np.inf
    limit = Knob(cap, 0.3 * cap, low=cap / 30, high=significant(1.5 * reach, 2), idle=idle)
    steps = [Signal(raw, error, GOAL_NOTE)]
    trimmed: Expr = raw
    if not task.ends_on_event:
        pace, near, most = (
            significant(each, 2) for each in (3 / task.steps, 0.1 * reach, 0.3 * reach)
        )
        pace, near = (
            Knob(each, 0.6 * each, low=each / 100, high=100 * each) for each in (pace, near)
        )
        most = Knob(most, 0.6 * most, low=most / 2, high=10 * most, idle=0.0)
        fading = total([1.0, call("square", call("div", raw, near))])
        added = total([call("previous", trim), call("div", product([pace, raw]), fading)])
        steps.append(Signal(trim, call("clip", added, call("neg", most), most), _GOAL_NOTES[1]))
        trimmed = total([raw, trim])
    return [*steps, Signal(name, call("clip", trimmed, call("neg", limit), limit), _GOAL_NOTES[2])]


def _caps(
    errors: dict[str, Expr], others: list[Expr], task: Task, known: Vocabulary, delay: int
) -> dict[str, float]:
    """For each goal, the distance beyond which the operator acted no harder."""
    lesson = Vocabulary(known.logs, features=(*errors.values(), *others)).lesson(delay)
    values, actions = lesson.examples.values, lesson.actions
    actions = (actions - actions.mean(axis=0)) / (actions.std(axis=0) + 1e-300)
    caps = np.array(
        [task.habits[state].reach for state in errors] + [np.inf] * (values.shape[1] - len(errors))
    )

    def misfit(trial: np.ndarray) -> float:
        columns = np.clip(values, -trial, trial)
        columns -= columns.mean(axis=0)
        return float(
            np.log(
                ((actions - columns @ least_squares(columns, actions)) ** 2).mean(axis=0) + 1e-9
            ).sum()
        )

    for index, state in [*enumerate(errors)] * 2:
        habit = task.habits[state]
        if state in known.logs.angles and habit.reach > np.pi / 2:
            continue  # a swing-up is no steady approach
        trials = np.tile(caps, (len(_CAPS), 1))
        trials[:, index] = habit.reach * np.array(_CAPS)
        caps = trials[np.argmin([misfit(trial) + 0.015 * at for at, trial in enumerate(trials)])]
    return {state: significant(cap, 2) for state, cap in zip(errors, caps, strict=False)}
