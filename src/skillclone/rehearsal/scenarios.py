"""The situations in which controllers are rehearsed. Each is made from a piece of the logs."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import call, names_in
from skillclone.identification.identified import Identified
from skillclone.problem.conditions import margin
from skillclone.problem.courses import beside_logs, course_of, rows_of
from skillclone.problem.problem import Problem
from skillclone.problem.trajectories import Course
from skillclone.problem.variables import Variable
from skillclone.program.tables import evaluate

KINDS = (
    "in replay",
    "from the logged starts",
    "from wider starts",
    "to new goals",
    "in a changed plant",
)
REPLAY, FREE, WIDER, NEW_GOAL, CHANGED = range(len(KINDS))

_FARTHER, _FARTHER_THAN_A_NOVICE = 2.5, 1.6  # times the operator's longest journey
_WIDER, _WIDER_WITHOUT_GOALS = 0.9, 0.25  # shares of a state's reach
_OFTEN = 0.7  # the chance that any one state is moved
_STANDING, _FAR_OUT = 0.25, 0.9  # the chance of a standing start, and its least share of the reach
_BEYOND_THE_LOGS = 0.6  # of its range, for a state that the equations read
_CLEAR = 0.3  # of the room that a logged start has
_INPUT_CHANGE = 0.3  # the share by which outside inputs are scaled and shifted
_LEAST_SLACK = 1.4


@dataclass(frozen=True)
class Scenarios:
    """Series are (step, scenario). Other arrays have one entry for each scenario.

    Attributes:
        rows: The logged row that each step stands for.
        shifts: How far each state starts from where the log does.
        inputs: The series of each reference and outside input.
    """

    rows: Indices
    shifts: dict[str, Array]
    inputs: dict[str, Array]
    course: Course


def draw_scenarios(
    identified: Identified,
    problem: Problem,
    windows: Indices,
    kinds: Indices,
    rng: np.random.Generator,
) -> Scenarios:
    """One scenario of each of the `kinds` from each of the `windows`."""
    windows, kinds = np.repeat(windows, len(kinds), axis=0), np.tile(kinds, len(windows))
    rows = rows_of(problem, windows)
    draw, table = _Draw(identified, problem, len(kinds), rng), problem.logs.table
    logged = {name: table[name][rows[0]] for name in problem.named("state")}
    inputs = {name: table[name][rows] for name in problem.named("reference", "disturbance")}
    for name in problem.named("disturbance"):
        varied = draw.disturbance(problem.variables[name], inputs[name])
        inputs[name] = np.where(kinds <= FREE, inputs[name], varied)
    steered = {goal: name for name, goal in problem.goals.items() if isinstance(goal, str)}
    for goal, name in steered.items():
        moved = draw.reference(problem.variables[name], logged[name], inputs[goal])
        inputs[goal] = np.where(kinds == NEW_GOAL, moved, inputs[goal])

    wider = (kinds == WIDER) | ((kinds == NEW_GOAL) & (not steered))
    starts, slack = {}, np.where(kinds == REPLAY, 1.0, _LEAST_SLACK)
    for name, first in logged.items():
        variable = problem.variables[name]
        aim = inputs[variable.goal][0] if isinstance(variable.goal, str) else None
        starts[name] = np.where(wider, draw.start(variable, first, aim), first)
        if aim is not None:
            far = np.abs(distance(starts[name], aim, angle=variable.angle)) / variable.reach
            slack = np.where(kinds == REPLAY, 1.0, np.maximum(slack, far))
    fair = _is_fair(problem, starts, rows[0])
    starts = {name: np.where(fair, starts[name], first) for name, first in logged.items()}
    course = course_of(problem, starts, {goal: inputs[goal] for goal in steered}, slack)
    shifts = {name: starts[name] - logged[name] for name in starts}
    inputs = {name: series[:-1] for name, series in inputs.items()}
    return Scenarios(
        rows[:-1], shifts, inputs, beside_logs(replace(course, kinds=kinds), problem, windows)
    )


def _is_fair(problem: Problem, starts: dict[str, Array], rows: Indices) -> Mask:
    """Whether each start keeps clear of the finish, and of breaking the user's requirements."""
    rooms = [margin(test) for test in problem.conditions.values()]
    rooms += [call("neg", margin(problem.finish.test))] if problem.finish else []
    logged = {name: column[rows] for name, column in problem.logs.table.items()}
    edges = np.arange(len(rows) + 1)
    moved, usual = (evaluate(rooms, table, edges) for table in (logged | starts, logged))
    return np.logical_and.reduce(moved >= _CLEAR * usual, axis=1)


@dataclass(frozen=True)
class _Draw:
    identified: Identified
    problem: Problem
    count: int
    rng: np.random.Generator

    def disturbance(self, variable: Variable, series: Array) -> Array:
        """The series, scaled about its first value; or shifted, if it holds still."""
        change = _INPUT_CHANGE * self._either_way()
        shift = change * variable.span * (not variable.moves)
        return np.clip(series + change * (series - series[0]) + shift, variable.low, variable.high)

    def reference(self, variable: Variable, start: Array, series: Array) -> Array:
        """The series, shifted to begin on either side of the state, and often farther from it."""
        low, high = self._domain(variable)
        room = low + series[0] - series.min(axis=0), high + series[0] - series.max(axis=0)
        return series - series[0] + self._near(start, variable, *room)

    def start(self, variable: Variable, logged: Array, goal: Array | None) -> Array:
        low, high = self._domain(variable)
        if goal is not None:
            return self._near(goal, variable, low, high)
        if self.identified.is_lagged and variable.goal is None:
            return logged  # such a model knows its states only as they go together
        loose = self.problem.conditions.keys() <= self.problem.enforced
        share = _WIDER if self.problem.goals and loose else _WIDER_WITHOUT_GOALS
        moves = share * variable.reach * self._either_way() * (self.rng.random(self.count) < _OFTEN)
        if not (self.problem.goals or variable.angle):
            low, high = max(low, variable.low), min(high, variable.high)
        moves *= 1 if self.problem.goals else self._nearness
        starts = logged + moves
        if variable.name in self.identified.speeds.values():
            starts = np.where(self._standing, variable.rest, starts)
        elif variable.goal is not None:
            far = variable.reach * np.copysign(self.rng.uniform(_FAR_OUT, 1, self.count), moves)
            starts = np.where(self._standing, variable.rest + far, starts)
        return np.clip(starts, low, high)

    def _near(
        self, origin: Array, variable: Variable, low: Array | float, high: Array | float
    ) -> Array:
        times = _FARTHER_THAN_A_NOVICE if self.problem.novice else _FARTHER
        far = min(times * variable.journey, np.pi if variable.angle else np.inf)
        ends = (np.clip(origin + side * far, low, high) for side in (-1, 1))
        return self.rng.uniform(*np.sort([*ends], axis=0))

    def _either_way(self) -> Array:
        return self.rng.uniform(-1, 1, self.count)

    @cached_property
    def _nearness(self) -> Array:
        """Without a goal to return to, only starts near the logged ones lead along a like path."""
        return self.rng.random(self.count) ** 2

    @cached_property
    def _standing(self) -> Mask:
        """The starts at rest and far out, where a law that only feeds on motion would stall."""
        return self.rng.random(self.count) < _STANDING * bool(self.problem.goals)

    @cached_property
    def _read(self) -> list[str]:
        return names_in(*(each.rate.expr() for each in self.identified.plant.equations))

    def _domain(self, variable: Variable) -> tuple[float, float]:
        """Where the plant model can be believed: anywhere, unless an equation reads the state."""
        plant = self.identified.plant
        low, high = -np.inf, np.inf
        if variable.name in self._read and not variable.angle:
            room = _BEYOND_THE_LOGS * (variable.high - variable.low)
            low, high = variable.low - room, variable.high + room
            low = max(low, variable.low / 2) if variable.low > 0 else low
        floor, ceiling = plant.equation(variable.name).floor, plant.equation(variable.name).ceiling
        return max(low, low if floor is None else floor), min(
            high, high if ceiling is None else ceiling
        )
