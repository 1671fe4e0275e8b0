"""A controller and the learned plant as one program, run across many scenarios at once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Step, lower_steps, reads_of, targets_of
from skillclone.dynamics.stepping import PlantStep
from skillclone.expr.nodes import Expr, Parameter, call, product, substitute, total
from skillclone.identification.forecasts import recalled
from skillclone.models.formulas import Term
from skillclone.problem.conditions import margin
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.parameters import parameters_in
from skillclone.problem.study import Study
from skillclone.problem.trajectories import Trajectories
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program
from skillclone.program.opcodes import Op
from skillclone.rehearsal.perturbation import Coefficients
from skillclone.rehearsal.scenarios import Scenarios
from skillclone.rehearsal.standins import stand_in
from skillclone.rehearsal.trigonometry import with_polynomials

_BLOCK = 512  # bytes of each register, for the lanes that the kernel runs best together
_CACHE_LINE = 64  # bytes
_WELL_SCALED = 100.0  # a variable's size, against its reach, up to which single precision serves
_TYPICAL_WORK = 100_000  # instructions in one run
_SLOW_INSTRUCTION, _OVERHEAD = 40, 30  # in plain instructions


@dataclass(frozen=True)
class Batch:
    """Some scenarios, and the plant in each.

    Attributes:
        feed: (step, series, scenario): each input, each state's error, and each sensor's noise.
        promptness: The share of a command that takes effect at once.
    """

    scenarios: Scenarios
    feed: Array
    coefficients: Coefficients
    promptness: Array

    @cached_property
    def single_feed(self) -> Array:
        return self.feed.astype(np.float32)


class Rollout:
    """A `ClosedLoop`. It is compiled once, for any parameters and any batch."""

    def __init__(
        self, study: Study, steps: Sequence[Step], batches: Callable[[int], Batch]
    ) -> None:
        assert study.identified
        self._study, self._plant, self._batches = study, study.identified.plant, batches
        self._promptness = Parameter(1.0)
        self._weights = {
            (name, feature): Parameter(0.0)
            for name, drawn in batches(REPORTING).coefficients.items()
            for feature in drawn
        }
        self._builder, self._step = self._opened(steps := [*study.memories, *steps])
        lower_steps(steps, study.logs.actuators, self._builder)
        self._values, self._totals = self._closed()
        self._program = self._builder.finish([*self._values.values(), *self._totals.values()])
        self._bytecode = compile_program(with_polynomials(self._program))
        self.parameters = [p for p in parameters_in(steps) if p in self._bytecode.registers]
        self._initial: dict[int, Array] = {}
        self._is_well_scaled = all(
            max(-each.low, each.high) <= _WELL_SCALED * each.reach
            for each in study.problem.variables.values()
        )

    @property
    def effort(self) -> float:
        code = self._bytecode.code
        work = len(code) + _SLOW_INSTRUCTION * int((code[1:, 0] >= Op.SIN).sum()) + _OVERHEAD
        return self._study.problem.steps * work / _TYPICAL_WORK

    def run(self, values: Array, batch: int, stride: int | None = None) -> Trajectories:
        """A `stride` other than the problem's gives runs to draw, which cannot be measured."""
        problem, bytecode, chosen = self._study.problem, self._bytecode, self._batches(batch)
        stride, lanes = stride or problem.stride, len(chosen.promptness)
        # Single precision runs twice as fast. It only guides the search: nothing is judged in it.
        feed = chosen.single_feed if batch >= 0 and self._is_well_scaled else chosen.feed
        count, width = len(values) * lanes, _BLOCK // feed.itemsize
        member, lane = np.divmod(np.arange(-(-count // width) * width) % count, lanes)
        registers = self._registers(batch)[:, lane]
        registers[[bytecode.registers[each] for each in self.parameters]] = values[member].T
        blocks = _aligned(registers.reshape(len(registers), -1, width).swapaxes(0, 1), feed.dtype)
        shape = len(blocks), problem.steps // stride, bytecode.output_count, width
        kernel.sweep(bytecode.code, blocks, feed, record := np.empty(shape, feed.dtype), stride)
        outputs = record.transpose(2, 1, 0, 3).reshape(*record.shape[2:0:-1], -1)[..., :count]
        outputs = outputs.reshape(*outputs.shape[:2], len(values), lanes).swapaxes(1, 2)
        totals = dict(zip(self._totals, outputs[len(self._values) :, :, -1], strict=True))
        duration = totals["duration", ""]
        totals |= {
            key: each / duration for key, each in totals.items() if key[0] in ("travel", "moves")
        }
        tracks = dict(zip(self._values, outputs, strict=False))
        return Trajectories(chosen.scenarios.course, tracks, totals)

    def _registers(self, number: int) -> Array:
        """Every register as each scenario of a batch begins, as (register, scenario)."""
        if id(batch := self._batches(number)) in self._initial:
            return self._initial[id(batch)]
        logs, firsts = self._study.problem.logs, batch.scenarios.rows[0]
        known: dict[str | Parameter, Array] = {self._promptness: batch.promptness}
        known |= {
            key: batch.coefficients[n][feature] for (n, feature), key in self._weights.items()
        }
        for cell, values in recalled(self._step.history, logs, firsts).items():
            shift = batch.scenarios.shifts.get(str(self._step.history[cell].signal), 0.0)
            known[cell] = values + shift
        for each in self._program.memory:  # within a log, the controller takes over as it runs
            if each.source in logs.actions and each.name not in known:
                present = logs.table[each.source][firsts - 1]
                known[each.name] = np.where(logs.rows_before[firsts] > 0, present, each.initial)
        registers = np.repeat(self._bytecode.initial[:, None], len(firsts), axis=1)
        for key in known.keys() & self._bytecode.registers.keys():
            registers[self._bytecode.registers[key]] = known[key]
        return self._initial.setdefault(id(batch), registers)

    def _opened(self, steps: Sequence[Step]) -> tuple[Builder, PlantStep]:
        """A builder that holds the plant's states, and all that the controller reads."""
        problem, assigned = self._study.problem, targets_of(steps)
        reads = [name for name in reads_of(steps) if name not in assigned]
        inputs = problem.named("reference", "disturbance")
        starts = {actuator.name: actuator.start for actuator in problem.logs.actuators}
        builder = Builder(inputs, [*problem.logs.table, *assigned, *reads], starts)
        step = PlantStep(self._plant, builder)
        self._errors = {name: builder.input(f"{name}_slip") for name in self._plant.states}
        sensed = {
            each.name: total([step.now[each.name], builder.input(f"{each.name}_noise")])
            for each in self._plant.equations
            if not each.hidden
        }
        for name in (each for each in reads if each not in inputs):
            builder.assign(name, self._in_the_plant(name, sensed))
        return builder, step

    def _in_the_plant(self, expr: Expr, states: Mapping[str, Expr]) -> Expr:
        """`expr`, which reads columns, in terms of the plant's `states`."""
        problem = self._study.problem
        direct = problem.named("reference", "disturbance", "action")

        def read(name: str) -> Expr:
            if name in states or name in direct:
                return states.get(name, name)
            return substitute(stand_in(self._study, name), read)

        return substitute(expr, read)

    def _closed(self) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
        """Step the plant. Returns the names of what is recorded: the values, then the totals."""
        builder, step, problem = self._builder, self._step, self._study.problem
        commands = {
            each.name: each.name
            if each.levels
            else builder.let(f"{each.name}_sent", call("smooth", each.name, self._promptness))
            for each in problem.logs.actuators
        }
        rates = [
            total(Term(w, f).expr() for (name, f), w in self._weights.items() if name == each.name)
            or each.rate.expr()
            for each in self._plant.equations
        ]
        done = builder.fresh("done")
        running: Expr = call("not", call("previous", done)) if problem.finish else 1.0

        def until_done(name: str, expr: Expr, held: Expr) -> str:
            return builder.assign(
                name, call("where", running, expr, held) if problem.finish else expr
            )

        def summed(expr: Expr) -> str:
            name = builder.fresh("sum")
            return builder.assign(name, total([call("previous", name), product([running, expr])]))

        def extreme(function: str, expr: Expr) -> str:
            name, never = builder.fresh(function), np.inf if function == "min" else -np.inf
            so_far = builder.remember(builder.fresh(f"{function}_so_far"), never, name)
            return builder.assign(name, call(function, expr, so_far))  # in this order, NaN stays

        values = {
            name: until_done(step.later[name], total([expr, self._errors[name]]), step.now[name])
            for name, expr in step.advance(rates, commands).items()
        }
        totals = {("duration", ""): summed(1.0)}
        if problem.finish:
            test = self._in_the_plant(problem.finish.test, values)
            builder.assign(done, call("or", call("previous", done), test))
            totals["shortfall", ""] = extreme("min", call("neg", margin(test)))
        for text, test in problem.conditions.items():
            breach = call("neg", margin(self._in_the_plant(test, step.now)))
            totals["breach", text] = extreme("max", call("where", running, breach, -np.inf))
        for action in problem.logs.actions:
            kept = builder.fresh(f"{action}_seen")
            values[action] = until_done(kept, action, call("previous", kept))
            totals["travel", action] = summed(call("abs", call("change", kept)))
            totals["moves", action] = summed(call("ne", call("change", kept), 0))
        return values, totals


def _aligned(values: Array, kind: np.dtype) -> Array:
    """A copy that begins on a cache line. The kernel's vectors would otherwise straddle two."""
    room = np.empty(values.size + _CACHE_LINE, kind)
    first = -room.ctypes.data % _CACHE_LINE // room.itemsize
    copy = room[first : first + values.size].reshape(values.shape)
    with np.errstate(over="ignore"):
        copy[...] = values
    return copy
