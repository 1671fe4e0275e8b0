"""LQ controllers with subgoals, after Suc and Bratko (1997).

The way to the goal falls into stages. Each is an LQ regulator of the learned plant, with weights of
its own, aimed at a subgoal; the last is aimed at the goal. A stage ends once one state, the *lead*,
is near enough to its goal. Subgoals and switches are distances from the goal, so they move with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array
from skillclone.cloning.candidates.direct import anchored, linear_law
from skillclone.cloning.candidates.levels import unordered_actuators
from skillclone.cloning.candidates.regulator import linearise
from skillclone.cloning.candidates.senses import Senses
from skillclone.cloning.candidates.tunable import tunable
from skillclone.cloning.imitation.vocabulary import Lesson, goal_error
from skillclone.cloning.predictions import predictions
from skillclone.cloning.settings import Settings
from skillclone.controllers.steps import Law, Signal, Step
from skillclone.errors import LogError
from skillclone.expr.nodes import Expr, Knob, call, product, total
from skillclone.expr.numbers import significant
from skillclone.fitting.cuts import thinned
from skillclone.fitting.descent import saturation
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf, Split, Tree
from skillclone.program.tables import evaluate
from skillclone.rehearsal.contest import Candidate
from skillclone.wording import counted

_MOST_STAGES = 3
_SWITCHES = np.array([0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.06])  # shares of the greatest distance
_PRICE_OF_A_STAGE = 0.05  # of the error that a single stage leaves
_FEWEST_ROWS = 15  # in a stage
_MOST_ROWS = 1500
_SHORT_OF_SWITCH = 0.5  # a subgoal lies well past its switch, or the stage might never end
_STRIDES = {"subgoals": (16.0, 16.0, 4.0, 4.0, 2.0), "auto": (10.0,)}  # factors on a weight


@dataclass(frozen=True)
class _Stage:
    """`gains` is (action, state). `subgoal` and `until` are distances of the lead from its goal."""

    gains: Array
    subgoal: float
    until: float


@dataclass(frozen=True)
class _Plan:
    lead: str
    stages: list[_Stage]
    cost: float


def subgoal_candidates(senses: Senses, lesson: Lesson, settings: Settings) -> Iterator[Candidate]:
    """Unless they were asked for, only stages that tell the logs better than one linear law."""
    task, asked = senses.task, settings.method == "subgoals"
    leads = [state for state in task.goals if senses.own.get(state) not in (None, state)]
    if task.kind != "hold" or not leads or unordered_actuators(senses.found):
        if asked:
            raise LogError(
                "LQ controllers need a goal at which the plant rests, and actions that can be "
                "more or less. Name a goal, or leave the method at 'auto'."
            )
        return
    fit = _Fit(senses, lesson)
    designs = fit.designs(_STRIDES[settings.method])
    if not len(designs):
        return
    most = min(_MOST_STAGES, settings.max_rules)
    plans = [plan for lead in leads for plan in fit.plans(lead, designs, most)]
    plans.sort(key=lambda plan: plan.cost)
    if asked:
        fewest = min(len(plans[0].stages), 2)
        best = {len(plan.stages): plan for plan in reversed(plans) if len(plan.stages) >= fewest}
        yield from (_candidate(senses, lesson, plan) for plan in best.values())
    elif len(plans[0].stages) > 1 and plans[0].cost < fit.linear_error():
        yield _candidate(senses, lesson, plans[0])


class _Fit:
    """Measures regulators by the squared error of their actions against the operator's."""

    def __init__(self, senses: Senses, lesson: Lesson) -> None:
        task = senses.task
        self._senses, self._whole = senses, lesson
        self._rows = thinned(np.arange(len(lesson.actions)), _MOST_ROWS)
        self._lesson = lesson = lesson.rows(self._rows)
        self._states = evaluate(_features(senses), lesson.table)
        self._spreads = lesson.actions.std(axis=0) + 1e-300
        self._rests = np.array([task.habits[action].rest for action in task.logs.actions])
        self._limits = np.array([saturation(each) for each in task.logs.actuators]).T

    def _misses(self, wishes: Array) -> Array:
        return (self._lesson.actions - wishes.clip(*self._limits)) / self._spreads

    def linear_error(self) -> float:
        logs, lesson = self._senses.task.logs, self._lesson
        pairs = zip(lesson.actions.T, map(saturation, logs.actuators), strict=True)
        leaf = Leaf(tuple(linear_law(self._senses, lesson, *pair) for pair in pairs))
        return float((self._misses(predictions(leaf, logs.actions, lesson.table)) ** 2).sum())

    def designs(self, strides: tuple[float, ...]) -> Array:
        """All the gains met on a search for the weights that best tell the whole logs."""
        system = linearise(self._senses.found, self._senses.task)
        tried = []

        def error(weights: Array) -> float:
            if (gains := system.gains(weights[-1], weights[:-1])) is None:
                return np.inf
            tried.append(gains)
            return float((self._misses(self._rests + self._states @ gains.T) ** 2).sum())

        weights = np.ones(self._states.shape[1] + 1)
        least = error(weights)
        for stride in strides:
            for index in reversed(range(len(weights))):
                for factor in (stride, 1 / stride):
                    trial = weights * np.where(np.arange(len(weights)) == index, factor, 1)
                    if (cost := error(trial)) < least:
                        weights, least = trial, cost
                        break
        return np.array(tried)

    def plans(self, lead: str, designs: Array, most: int) -> list[_Plan]:
        """The best plan of each length, by dynamic programming over bands of distance."""
        task, column = self._senses.task, self._senses.found.plant.states.index(lead)
        errors = evaluate([_error(self._senses, lead)], self._whole.table)[:, 0]
        switches = np.append(task.habits[lead].reach * _SWITCHES, 0.0)
        nearest = _nearest_so_far(np.abs(errors), self._whole, task.logs.goal_columns)[self._rows]
        bands = (nearest[:, None] < switches).sum(axis=1) == np.arange(len(switches))[:, None]
        misses = self._misses(self._rests + self._states @ designs.transpose(0, 2, 1))
        pulls = -designs[:, None, :, column] * np.sign(errors[self._rows, None]) / self._spreads
        products = [misses**2, misses * pulls, pulls**2, np.ones_like(misses[:, :, :1])]
        by_band = np.array([each.sum(axis=2) @ bands.T for each in products])
        sums = np.pad(by_band.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))
        cap = np.abs(self._states[:, column]).max()

        def stage(first: int, end: int) -> tuple[float, _Stage]:
            squares, cross, leverage, rows = sums[:, :, end] - sums[:, :, first]
            until = switches[end - 1]
            subgoals = np.clip(
                cross / (leverage + 1e-300), -cap * (until > 0), _SHORT_OF_SWITCH * min(until, cap)
            )
            costs = squares - 2 * subgoals * cross + subgoals**2 * leverage
            at = costs.argmin()
            cost = costs[at] if rows[at] >= _FEWEST_ROWS else np.inf
            return cost, _Stage(designs[at], significant(subgoals[at], 2), significant(until, 2))

        last = len(switches)
        stages = {(i, j): stage(i, j) for i in range(last) for j in range(i + 1, last + 1)}
        price = _PRICE_OF_A_STAGE * stages[0, last][0]
        reached, plans = {0: _Plan(lead, [], -price)}, []
        for _ in range(most):
            extended = [
                (
                    end,
                    _Plan(lead, [*reached[first].stages, new], reached[first].cost + cost + price),
                )
                for (first, end), (cost, new) in stages.items()
                if first in reached and cost < np.inf
            ]
            reached = dict(sorted(extended, key=lambda each: -each[1].cost))
            plans += [reached[last]] if last in reached else []
        return plans


def _nearest_so_far(distances: Array, lesson: Lesson, goals: tuple[str, ...]) -> Array:
    """The least distance since each attempt began."""
    marks = np.column_stack([lesson.examples.episodes, *(lesson.table[goal] for goal in goals)])
    opens = np.flatnonzero(np.diff(marks, axis=0).any(axis=1)) + 1
    spans = pairwise([0, *opens, len(distances)])
    return np.concatenate([np.minimum.accumulate(distances[first:end]) for first, end in spans])


def _features(senses: Senses) -> list[Expr]:
    return [senses.own[state] for state in senses.found.plant.states]


def _error(senses: Senses, state: str) -> Expr:
    return goal_error(state, senses.task.goals[state], angle=state in senses.task.logs.angles)


def _candidate(senses: Senses, lesson: Lesson, plan: _Plan) -> Candidate:
    logs, error = senses.task.logs, _error(senses, plan.lead)
    name = senses.names.copy().fresh("stage")
    law: Tree = _regulator(senses, lesson, plan.lead, plan.stages[-1])
    reached: Expr = 1.0
    for number, stage in enumerate(plan.stages[:-1], 1):
        until = Knob(stage.until, 0.2 * stage.until, low=0.7 * stage.until, high=3 * stage.until)
        reached = call("where", call("lt", call("abs", error), until), number + 1, reached)
    for number, stage in reversed(list(enumerate(plan.stages[:-1], 1))):
        law = Split(call("eq", name, number), _regulator(senses, lesson, plan.lead, stage), law)
    so_far: Expr = call("previous", name)
    if isinstance(goal := senses.task.goals[plan.lead], str):
        so_far = call("where", call("ne", call("change", goal), 0), 1, so_far)
    steps: tuple[Step, ...] = (
        *senses.signals(),
        Signal(name, call("max", so_far, reached), "Stages only advance, until the goal is moved"),
        Law(logs.actions, law, "An LQ regulator for each stage, aimed at its subgoal"),
        *senses.expectations(),
    )
    return Candidate(
        f"subgoals, {counted(len(plan.stages), 'stage')} by {plan.lead}", "subgoals", steps
    )


def _regulator(senses: Senses, lesson: Lesson, lead: str, stage: _Stage) -> Tree:
    task, gap = senses.task, senses.own[lead]
    room = min(stage.until, float(np.abs(evaluate([gap], lesson.table)).max()))
    beyond = Knob(0 - stage.subgoal, 0.15 * room, low=-1.2 * _SHORT_OF_SWITCH * room, idle=0.0)
    aimed = total([gap, product([beyond, call("sign", _error(senses, lead))])]) if room else gap
    formulas = []
    for action, row, own in zip(
        task.logs.actions, stage.gains, np.eye(len(stage.gains)), strict=True
    ):
        terms = tuple(map(Term, map(significant, row), _features(senses)))
        law = anchored(senses, Linear(terms, task.habits[action].rest), own)
        terms = tuple(Term(t.coefficient, aimed) if t.feature == gap else t for t in law.terms)
        formulas.append(Linear(terms, law.intercept))
    tuned = tunable(Leaf(tuple(formulas)), lesson.table, lesson.actions.std(axis=0).tolist())
    assert isinstance(tuned, Leaf)
    return tuned
