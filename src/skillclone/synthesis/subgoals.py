"""LQ controllers with subgoals, after Suc and Bratko (1997).

A state machine in which each stage's law is an LQ regulator of the learned plant, with weights of
its own, aimed at a subgoal; the last is aimed at the goal. A stage ends once one state, the *lead*,
is near enough to its goal. Subgoals and switches are distances from the goal, so they move with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.machine import Counters, Exit, Stage, machine_steps
from skillclone.errors import LogError
from skillclone.expr.nodes import Expr, Parameter, call, product, total
from skillclone.expr.numbers import significant
from skillclone.expr.printing import format_expr
from skillclone.fitting.cuts import thinned
from skillclone.fitting.descent import saturation
from skillclone.fitting.predictions import predictions
from skillclone.imitation.vocabulary import TrainingSet, goal_error
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.problem.parameters import SPREAD
from skillclone.program.tables import evaluate
from skillclone.settings import Settings
from skillclone.stages.assembly import time_out
from skillclone.synthesis.direct import anchored, linear_law
from skillclone.synthesis.feedback import Feedback
from skillclone.synthesis.levels import unordered_actuators
from skillclone.synthesis.regulator import linearise
from skillclone.synthesis.tunable import tunable
from skillclone.tuning.candidate import Candidate
from skillclone.wording import counted

_MOST_STAGES = 3
_SWITCHES = np.array([0.8, 0.6, 0.45, 0.3, 0.2, 0.12, 0.06])  # shares of the greatest distance
_PRICE_OF_A_STAGE = 0.05  # of the error that a single stage leaves
_FEWEST_ROWS = 15  # in a stage
_MOST_ROWS = 1500
_SELDOM = 0.1  # the share of the steps in which a set-point may change
_SHORT_OF_SWITCH = 0.5  # a subgoal lies well past its switch, or the stage might never end
_NEAREST = 0.7  # of its fitted distance, to which tuning may bring a switch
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


def subgoal_candidates(
    feedback: Feedback, training: TrainingSet, settings: Settings
) -> Iterator[Candidate]:
    """Unless they were asked for, only stages that tell the logs better than one linear law."""
    problem, asked = feedback.problem, settings.method == "subgoals"
    leads = [state for state in problem.goals if feedback.own.get(state) not in (None, state)]
    if not problem.goals or not leads or unordered_actuators(feedback.identified):
        if asked:
            raise LogError(
                "LQ controllers need a goal at which the plant rests, and actions that can be "
                "more or less. Name a goal, or leave the method at 'auto'."
            )
        return
    fit = _Fit(feedback, training)
    designs = fit.designs(_STRIDES[settings.method])
    if not len(designs):
        return
    most = min(_MOST_STAGES, settings.max_rules)
    plans = [plan for lead in leads for plan in fit.plans(lead, designs, most)]
    plans.sort(key=lambda plan: plan.cost)
    if not plans:
        return
    if asked:
        fewest = min(len(plans[0].stages), 2)
        best = {len(plan.stages): plan for plan in reversed(plans) if len(plan.stages) >= fewest}
        yield from (_candidate(feedback, training, plan) for plan in best.values())
    elif len(plans[0].stages) > 1 and plans[0].cost < fit.linear_error():
        yield _candidate(feedback, training, plans[0])


class _Fit:
    """Measures regulators by the squared error of their actions against the operator's."""

    def __init__(self, feedback: Feedback, training: TrainingSet) -> None:
        problem = feedback.problem
        self._feedback, self._whole = feedback, training
        self._rows = thinned(np.arange(len(training.actions)), _MOST_ROWS)
        self._training = training = training.rows(self._rows)
        self._states = evaluate(_features(feedback), training.table)
        self._spreads = training.actions.std(axis=0) + 1e-300
        self._rests = np.array([problem.variables[action].rest for action in problem.logs.actions])
        self._limits = np.array([saturation(each) for each in problem.logs.actuators]).T

    def _misses(self, wishes: Array) -> Array:
        return (self._training.actions - wishes.clip(*self._limits)) / self._spreads

    def linear_error(self) -> float:
        logs, training = self._feedback.problem.logs, self._training
        pairs = zip(training.actions.T, map(saturation, logs.actuators), strict=True)
        leaf = Leaf(tuple(linear_law(self._feedback, training, *pair) for pair in pairs))
        return float((self._misses(predictions(leaf, logs.actions, training.table)) ** 2).sum())

    def designs(self, strides: tuple[float, ...]) -> Array:
        """All the gains met on a search for the weights that best tell the whole logs."""
        system = linearise(self._feedback.identified, self._feedback.problem)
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
        problem, column = self._feedback.problem, self._feedback.identified.plant.states.index(lead)
        errors = evaluate([_error(self._feedback, lead)], self._whole.table)[:, 0]
        switches = np.append(problem.variables[lead].reach * _SWITCHES, 0.0)
        nearest = _nearest_so_far(np.abs(errors), self._whole, problem.logs.goal_columns)[
            self._rows
        ]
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


def _nearest_so_far(distances: Array, training: TrainingSet, goals: tuple[str, ...]) -> Array:
    """The least distance since each attempt began."""
    marks = np.column_stack([training.examples.episodes, *(training.table[goal] for goal in goals)])
    opens = np.flatnonzero(np.diff(marks, axis=0).any(axis=1)) + 1
    spans = pairwise([0, *opens, len(distances)])
    return np.concatenate([np.minimum.accumulate(distances[first:end]) for first, end in spans])


def _features(feedback: Feedback) -> list[Expr]:
    return [feedback.own[state] for state in feedback.identified.plant.states]


def _error(feedback: Feedback, state: str) -> Expr:
    return goal_error(
        state, feedback.problem.goals[state], angle=state in feedback.problem.logs.angles
    )


def _candidate(feedback: Feedback, training: TrainingSet, plan: _Plan) -> Candidate:
    """The plan as a machine. Stages only advance, until the set-point is moved."""
    problem, names, lead = feedback.problem, feedback.names.copy(), format_expr(plan.lead)
    counters, distance = Counters.fresh(names), call("abs", _error(feedback, plan.lead))
    goal = problem.goals[plan.lead]
    moved = [Exit(call("ne", call("change", goal), 0), 1)] if isinstance(goal, str) else []
    if moved and problem.variables[str(goal)].moves > _SELDOM:
        moved = []  # a reference that keeps moving would hold the machine in its first stage
    stages = []
    for number, each in enumerate(plan.stages, 1):
        exits, sentence = moved * (number > 1), f"Regulate {lead} to its goal."
        if until := each.until:
            # It stays well short of its subgoal, however tuning moves the two.
            near = call("lt", distance, Parameter(until, SPREAD * until, low=_NEAREST * until))
            test = call("or", near, time_out(counters.waited, round(problem.attempt_steps)))
            exits = [*exits, Exit(test, number + 1)]
            sentence = f"Regulate {lead} towards a subgoal, until it is near enough to its goal."
        stages.append(
            Stage(_regulator(feedback, training, plan.lead, each), tuple(exits), sentence)
        )
    machine = machine_steps(stages, problem.logs.actions, counters, names)
    title = f"subgoals, {counted(len(stages), 'stage')} by {plan.lead}"
    return Candidate(title, "subgoals", (*feedback.signals(), *machine, *feedback.expectations()))


def _regulator(feedback: Feedback, training: TrainingSet, lead: str, stage: _Stage) -> Leaf:
    problem, gap = feedback.problem, feedback.own[lead]
    room = min(stage.until, float(np.abs(evaluate([gap], training.table)).max()))
    beyond = Parameter(0 - stage.subgoal, SPREAD * room / 2, low=-_SHORT_OF_SWITCH * room, idle=0.0)
    aimed = total([gap, product([beyond, call("sign", _error(feedback, lead))])]) if room else gap
    formulas = []
    for action, row, own in zip(
        problem.logs.actions, stage.gains, np.eye(len(stage.gains)), strict=True
    ):
        terms = tuple(map(Term, map(significant, row), _features(feedback)))
        law = anchored(feedback, Linear(terms, problem.variables[action].rest), own)
        terms = tuple(Term(t.coefficient, aimed) if t.feature == gap else t for t in law.terms)
        formulas.append(Linear(terms, law.intercept))
    tuned = tunable(Leaf(tuple(formulas)), training.table, training.actions.std(axis=0).tolist())
    assert isinstance(tuned, Leaf)
    return tuned
