"""Open-loop predictions of a plant model, several steps ahead, under the logged actions."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.dynamics.model import PlantModel
from skillclone.dynamics.stepping import advance
from skillclone.expr.nodes import Expr
from skillclone.identification.traces import Traces
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program


def forecast(
    plant: PlantModel,
    traces: Traces,
    states: Mapping[str, Array],
    starts: Indices,
    steps: int,
    rates: Sequence[Expr] | None = None,
) -> Array:
    """The states after 1 to `steps` steps from each row in `starts`, as (step, state, start).

    `states` gives each state at each row of the logs. `rates` stands in for the plant's own.
    """
    actions = [response.action for response in plant.responses]
    builder = Builder(actions, plant.states)
    later = {name: builder.fresh(f"{name}_later") for name in plant.states}
    now = {name: builder.remember(name, 0.0, later[name]) for name in plant.states}
    rates = rates or [equation.rate.expr() for equation in plant.equations]
    for name, expr in advance(plant, now, rates, builder).items():
        builder.assign(later[name], expr)
    bytecode = compile_program(builder.finish(later.values()))

    registers = np.repeat(bytecode.initial[None, :, None], len(starts), axis=2)
    for name in plant.states:
        registers[0, bytecode.registers[name]] = states[name][starts]
    effective = traces.effective(list(plant.responses))[starts + np.arange(steps)[:, None]]
    record = np.empty((1, steps, len(plant.states), len(starts)))
    kernel.sweep(
        bytecode.code, registers, np.ascontiguousarray(effective.transpose(0, 2, 1)), record, 1
    )
    return record[0]


def free_starts(traces: Traces, steps: int) -> Indices:
    """The rows from which the plant moves freely for `steps` steps."""
    blocked = np.concatenate([[0], np.cumsum(~traces.free)])
    return np.flatnonzero(blocked[steps:] == blocked[:-steps])


def estimated_states(plant: PlantModel, traces: Traces) -> dict[str, Array]:
    """Each of the plant's states at each row: readings without their noise, and hidden rates."""
    hidden = {e.name: traces.rate(e.rate_of) for e in plant.equations if e.hidden}
    return traces.denoised | hidden
