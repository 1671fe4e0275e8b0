"""A controller and the learned plant as one map, open at the actuators, and its slopes at rest."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from skillclone.angles import distance
from skillclone.arrays import Array
from skillclone.controllers.steps import Step, lower_steps, reads_of, targets_of
from skillclone.dynamics.stepping import PlantStep
from skillclone.expr.nodes import Expr, substitute
from skillclone.problem.study import Study
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program
from skillclone.program.tables import evaluate
from skillclone.rehearsal.standins import stand_in

_NUDGE = 1e-6  # of a value's size, for a slope
_AT_REST = 1e-8  # of a value's size: its change in one step
_NEWTON_STEPS = 12
_UNDRIVEN = 1e-7  # a smaller singular value is an integrator that may rest anywhere
_SETTLING_STEPS = 300
_NEAR_THE_GOAL = 0.15  # of a state's reach, as a law without an integral rests a little way off


class Linearised(NamedTuple):
    """x' = a x + b u, and the controller asks for u = c x. All are deviations from rest."""

    a: Array
    b: Array
    c: Array


class OpenLoop:
    """The state is all memory that the actions or the goals depend on, the controller's too.

    References and outside inputs stand at their usual values at the end of an attempt.

    Attributes:
        goal_cells: Where in the state each plant state with a goal is.
    """

    def __init__(self, study: Study, steps: Sequence[Step]) -> None:
        assert study.identified
        problem, plant = study.problem, study.identified.plant
        self._study, self._variables = study, problem.variables
        self._inputs, actuators = problem.named("reference", "disturbance"), study.logs.actuators
        # Wrapping an angle would put a jump at a goal of pi. A controller wraps its own errors.
        plant = replace(plant, equations=tuple(replace(e, angle=False) for e in plant.equations))
        assigned = targets_of(steps := [*study.memories, *steps])
        reads = [name for name in reads_of(steps) if name not in (*assigned, *self._inputs)]
        self._usual = {name: each.rest for name, each in problem.variables.items()}
        for name, goal in problem.goals.items():
            self._usual[name] = self._usual[goal] if isinstance(goal, str) else goal
        starts = {each.name: self._usual[each.name] for each in actuators}
        builder = Builder(self._inputs, [*problem.logs.table, *assigned, *reads], starts)
        commands = {each.name: builder.input(f"{each.name}_sent") for each in actuators}
        self._plant = step = PlantStep(plant, builder)
        for name in reads:
            builder.assign(name, self._reading(name))
        lower_steps(steps, actuators, builder)
        for name, expr in step.advance([e.rate.expr() for e in plant.equations], commands).items():
            builder.assign(step.later[name], expr)
        program = builder.finish([*commands, *(step.later[name] for name in problem.goals)])
        self._bytecode, self._commands = compile_program(program), [*starts.values()]
        self._cells = [cell.name for cell in program.memory]
        self._rows = [self._bytecode.registers[name] for name in self._cells]
        self.goal_cells = {name: self._cells.index(step.now[name]) for name in problem.goals}
        spans = {cell: self._variables[name].span for name, cell in step.now.items()}
        self._spans = np.array([spans.get(cell, 1.0) for cell in self._cells])

    def __len__(self) -> int:
        return len(self._cells)

    def step(self, states: Array, commands: Array | None = None) -> tuple[Array, Array]:
        """The next states, and the actions asked for, each as (value, lane).

        The plant gets the `commands`. Without them the loop is closed.
        """
        count, first = len(self._commands), len(self._inputs)
        if commands is None:
            commands = self.step(states, np.zeros((count, states.shape[1])))[1]
        registers = np.repeat(self._bytecode.initial[None, :, None], states.shape[1], axis=2)
        registers[0, self._rows] = states
        feed = np.empty((1, first + count, states.shape[1]))
        feed[0, :first] = np.reshape([self._usual[name] for name in self._inputs], (-1, 1))
        feed[0, first:] = commands
        record = np.empty((1, 1, self._bytecode.output_count, states.shape[1]))
        kernel.sweep(self._bytecode.code, registers, feed, record, 1)
        return registers[0, self._rows], record[0, 0, :count]

    def rest(self) -> Array | None:
        """The state in which the closed loop stands still at its goals, stably or not, if any."""
        state = self._as_logged()
        if (found := self._newton(state)) is None:  # a limit or another rule may be in the way
            for _ in range(_SETTLING_STEPS):
                state = self.step(state[:, None])[0][:, 0]
            found = self._newton(state)
        return found

    def linearised(self, state: Array) -> Linearised:
        """The slopes at `state`, by central differences."""
        point = np.append(state, actions := self.step(state[:, None])[1])
        spans = [self._variables[name].span for name in self._study.logs.actions]
        nudges = _NUDGE * np.maximum(np.abs(point), np.append(self._spans, spans))
        lanes = point[:, None] + np.hstack([np.diag(nudges), -np.diag(nudges)])
        above, below = np.split(np.vstack(self.step(*np.split(lanes, [len(state)]))), 2, axis=1)
        slopes, count = (above - below) / (2 * nudges), len(actions)
        return Linearised(
            slopes[:-count, :-count], slopes[:-count, -count:], slopes[-count:, :-count]
        )

    def _reading(self, name: str) -> Expr:
        if name in self._plant.now or name in self._inputs:
            return self._plant.now.get(name, name)
        return substitute(stand_in(self._study, name), self._reading)

    def _as_logged(self) -> Array:
        """The plant at its goals under the usual actions, with a controller that has just begun."""
        held = [at for at, cell in enumerate(self._cells) if cell in self._plant.history]
        table = {name: np.array([value]) for name, value in self._usual.items()}
        values = evaluate([self._plant.history[self._cells[at]].signal for at in held], table)[0]
        state = self._bytecode.initial[self._rows]
        state[held] = values
        state = self.step(state[:, None], np.array(self._commands)[:, None])[0][:, 0]
        state[held] = values
        return state

    def _newton(self, state: Array) -> Array | None:
        for _ in range(_NEWTON_STEPS):
            sizes = np.maximum(np.abs(state), self._spans)
            change = (self.step(state[:, None])[0][:, 0] - state) / sizes
            if np.abs(change).max() < _AT_REST:
                return state if self._is_at_the_goals(state) else None
            a, b, c = self.linearised(state)
            slopes = (a + b @ c - np.eye(len(a))) * sizes / sizes[:, None]
            if not (np.isfinite(slopes).all() and np.isfinite(change).all()):
                break
            state = state - sizes * np.linalg.lstsq(slopes, change, rcond=_UNDRIVEN)[0]
        return None

    def _is_at_the_goals(self, state: Array) -> bool:
        return all(
            abs(distance(state[[at]], self._usual[name], angle=each.angle)[0])
            <= max(each.tolerance, _NEAR_THE_GOAL * each.reach)
            for name, at in self.goal_cells.items()
            for each in [self._variables[name]]
        )
