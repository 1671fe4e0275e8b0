"""A controller and the learned plant as one program, run across many scenarios at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.controllers.steps import Step, lower_steps, reads_of, targets_of
from skillclone.dynamics.stepping import advance, effective
from skillclone.expr.nodes import Expr, Knob, call, minus, product, substitute, total
from skillclone.identification.identified import Identified
from skillclone.models.formulas import Term
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program
from skillclone.program.opcodes import Op
from skillclone.program.program import Program
from skillclone.rehearsal.knobs import knobs_in
from skillclone.rehearsal.scenarios import draw_scenarios
from skillclone.rehearsal.scoring import Runs, score
from skillclone.rehearsal.task import Task
from skillclone.rehearsal.trigonometry import with_polynomials

LANES = 32  # scenarios in one batch
BATCHES = 16
_BLOCK = 2 * LANES
_MOMENTS = 30
_EXTRA_NOISE = 1.2


@dataclass(frozen=True)
class Outcome:
    """Both are (member, scenario). Scenario i is of kind i % 4 in `scenarios.KINDS`."""

    costs: Array
    successes: Mask


class Stage:
    """The scenarios in which all candidates are compared.

    `others` says what each column outside the plant reads during rehearsal, in the plant's names.
    """

    def __init__(
        self,
        found: Identified,
        task: Task,
        others: Mapping[str, Expr],
        *,
        seed: int,
        haste: float = 1.0,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.found, self.task, self.others, self.haste = found, task, others, haste
        self.scenarios = draw_scenarios(found, task, LANES * BATCHES, rng)
        self.stride = max(1, round(task.steps / _MOMENTS))
        self.steps = task.steps // self.stride * self.stride
        noises = np.array([each.noise for each in found.plant.equations if not each.hidden])
        noise = rng.standard_normal((self.steps, len(noises), LANES)) * noises[:, None]
        self.noise = np.tile(noise * _EXTRA_NOISE, _BLOCK // LANES)


class Rehearsal:
    """One candidate on a stage. Its knobs can be changed without compiling it again."""

    def __init__(self, stage: Stage, steps: Sequence[Step]) -> None:
        self.stage = stage
        self._by_scenario: dict[str | Knob, Array] = {}
        self._bytecode = compile_program(with_polynomials(self._closed_loop(steps)))
        registers = self._bytecode.registers
        self.knobs = [knob for knob in knobs_in(steps) if knob in registers]
        self._knob_registers = [registers[knob] for knob in self.knobs]
        self._registers = np.repeat(self._bytecode.initial[:, None], LANES * BATCHES, axis=1)
        for key, values in self._by_scenario.items():
            if key in registers:
                self._registers[registers[key]] = values

    @property
    def work(self) -> int:
        """A measure of the time that one member takes on one batch."""
        slow = int((self._bytecode.code[1:, 0] >= Op.SIN).sum())
        return self.stage.steps * (len(self._bytecode.code) + 40 * slow + 30)

    def outcome(self, values: Array, batches: Sequence[int]) -> Outcome:
        """`values` is (member, knob)."""
        return Outcome(*score(self.stage.task, self.runs(values, batches), self.stage.haste))

    def runs(self, values: Array, batches: Sequence[int], stride: int | None = None) -> Runs:
        """Each member in each batch of scenarios, seen every `stride` steps."""
        stage, stride = self.stage, stride or self.stage.stride
        lanes = (np.array(batches)[:, None] * LANES + np.arange(LANES)).ravel()
        count = len(values) * len(lanes)
        # Members and batches lie side by side, in blocks of the width that the kernel runs best.
        member, lane = np.divmod(np.arange(-(-count // _BLOCK) * _BLOCK) % count, len(lanes))
        registers = self._registers[:, lanes[lane]]
        registers[self._knob_registers] = values[member].T
        blocks = np.ascontiguousarray(registers.reshape(len(registers), -1, _BLOCK).swapaxes(0, 1))
        record = np.empty((len(blocks), stage.steps // stride, self._bytecode.output_count, _BLOCK))
        kernel.sweep(self._bytecode.code, blocks, stage.noise, record, stride)
        outputs = record.transpose(2, 1, 0, 3).reshape(*record.shape[2:0:-1], -1)[..., :count]
        *states, roughness, waiting, shortfall = outputs.reshape(
            *outputs.shape[:2], len(values), len(lanes)
        ).swapaxes(1, 2)
        return Runs(
            dict(zip(stage.found.plant.states, states, strict=True)),
            {name: each[lanes] for name, each in stage.scenarios.starts.items()},
            {name: each[lanes] for name, each in stage.scenarios.goals.items()},
            roughness=roughness[:, -1] / stage.steps,
            waiting=waiting[:, -1] / stage.steps,
            shortfall=shortfall[:, -1],
        )

    def _closed_loop(self, steps: Sequence[Step]) -> Program:
        stage, plant, logs = self.stage, self.stage.found.plant, self.stage.task.logs
        sensed = [equation.name for equation in plant.equations if not equation.hidden]
        starts = {actuator.name: actuator.start for actuator in logs.actuators}
        taken = [*logs.table, *stage.others, *targets_of(steps), *reads_of(steps)]
        builder = Builder(reserved=taken, starts=starts)
        later = {name: builder.fresh(f"{name}_later") for name in plant.states}
        true = {
            n: builder.remember(builder.fresh(f"{n}_true"), 0.0, later[n]) for n in plant.states
        }
        self._by_scenario |= {true[name]: stage.scenarios.starts[name] for name in true}
        for name in sensed:
            builder.assign(name, total([true[name], builder.input("noise")]))
        columns = {goal: state for state, goal in stage.task.goals.items() if isinstance(goal, str)}
        for column, state in columns.items():
            builder.assign(column, self._varying(stage.scenarios.goals[state]))
        for name, expr in stage.others.items():
            if name not in columns:
                builder.assign(name, expr)
        lower_steps(steps, logs.actuators, builder)

        now: dict[str, Expr] = {**true, **self._effective_actions(builder)}
        for name, expr in advance(plant, now, self._rates(), builder).items():
            builder.assign(later[name], expr)
        return builder.finish(
            [*later.values(), self._roughness(builder), *self._arrival(later, builder)]
        )

    def _varying(self, values: Array) -> Knob:
        knob = Knob(values[0])
        self._by_scenario[knob] = values
        return knob

    def _rates(self) -> list[Expr]:
        drawn = self.stage.scenarios.coefficients
        return [
            total(Term(self._varying(weights), f).expr() for f, weights in drawn[each.name].items())
            if each.name in drawn
            else each.rate.expr()
            for each in self.stage.found.plant.equations
        ]

    def _effective_actions(self, builder: Builder) -> dict[str, str]:
        """Each action after its learned response, and a little extra lag for a margin."""
        plant, actions = self.stage.found.plant, {}
        promptness = self._varying(self.stage.scenarios.promptness)
        for response, actuator in zip(plant.responses, self.stage.task.logs.actuators, strict=True):
            expr = effective(response)
            if not actuator.levels:
                expr = call("smooth", expr, promptness)
            actions[actuator.name] = builder.let(f"{actuator.name}_effective", expr)
        return actions

    def _roughness(self, builder: Builder) -> str:
        logs, squares = self.stage.task.logs, []
        for actuator in logs.actuators:
            usual = float(np.mean(np.diff(logs.table[actuator.name]) ** 2))
            usual = 2 * usual + (0.02 * (actuator.high - actuator.low)) ** 2 or 1.0
            step = call("square", call("change", actuator.name))
            squares.append(product([step, 1 / usual / len(logs.actuators)]))
        name = builder.fresh("roughness")
        return builder.assign(name, total([call("previous", name), *squares]))

    def _arrival(self, states: Mapping[str, str], builder: Builder) -> list[str]:
        """The steps before the finish was reached, and how far short of it the run has stayed."""
        finish = self.stage.task.finish
        if finish is None:
            return [builder.let(name, 0.0) for name in ("waiting", "shortfall")]
        nearest, waiting = builder.fresh("nearest"), builder.fresh("waiting")
        # Measured from well behind the line, so that it can start at zero.
        come = total([substitute(finish.lead, states.__getitem__), 2.0])
        builder.assign(nearest, call("max", call("previous", nearest), come))
        builder.assign(waiting, total([call("previous", waiting), call("lt", nearest, 2)]))
        return [waiting, builder.let("shortfall", minus(2.0, nearest))]
