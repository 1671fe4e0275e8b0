"""Open-loop predictions of a plant model under the logged actions and outside inputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices
from skillclone.dynamics.stepping import Past, PlantStep
from skillclone.expr.nodes import Expr
from skillclone.identification.identified import Identified
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program
from skillclone.program.tables import evaluate


def forecast(
    identified: Identified,
    logs: Demonstrations,
    starts: Indices,
    steps: int,
    rates: Sequence[Expr],
) -> Array:
    """The states after 1 to `steps` steps from each row in `starts`, as (step, state, start).

    `logs` has a column for each of the plant's states. `rates` holds an expression for each.
    """
    plant, fed = identified.plant, [*logs.actions, *identified.traces.inputs]
    builder = Builder(fed, plant.states)
    step = PlantStep(plant, builder)
    for name, expr in step.advance(rates, {each: each for each in logs.actions}).items():
        builder.assign(step.later[name], expr)
    bytecode = compile_program(builder.finish(step.later.values()))

    registers = np.repeat(bytecode.initial[None, :, None], len(starts), axis=2)
    for cell, values in recalled(step.history, logs, starts).items():
        if cell in bytecode.registers:
            registers[0, bytecode.registers[cell]] = values
    feed = logs.columns(fed)[starts + np.arange(steps)[:, None]].transpose(0, 2, 1)
    record = np.empty((1, steps, len(plant.states), len(starts)))
    kernel.sweep(bytecode.code, registers, np.ascontiguousarray(feed), record, 1)
    return record[0]


def recalled(
    history: Mapping[str, Past], logs: Demonstrations, starts: Indices
) -> dict[str, Array]:
    """What each memory cell holds in a run that begins at each row in `starts`."""
    signals = list(dict.fromkeys(past.signal for past in history.values()))
    columns = dict(zip(signals, evaluate(signals, logs.table, logs.edges).T, strict=True))
    return {
        cell: columns[past.signal][starts - np.minimum(past.rows, logs.rows_before[starts])]
        for cell, past in history.items()
    }


def one_step_errors(identified: Identified, logs: Demonstrations) -> dict[str, Array]:
    """For each state, what must be added to the model's step from each row to give the next."""
    rows = np.arange(len(logs))
    following, errors = rows + (logs.rows_after > 0), {}
    predictions = forecast(identified, logs, rows, 1, identified.exact_rates())[0]
    for equation, predicted in zip(identified.plant.equations, predictions, strict=True):
        error = distance(logs.table[equation.name][following], predicted, angle=equation.angle)
        errors[equation.name] = np.where(logs.rows_after > 0, error, 0.0)
    return errors
