"""A controller on many readings at once: episodes side by side, or the rows of a log."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from skillclone.arrays import Array, Indices
from skillclone.controllers.observations import named_readings, parts_of
from skillclone.errors import InputError
from skillclone.expr.nodes import names_in
from skillclone.program import kernel
from skillclone.program.program import Program
from skillclone.program.tables import run_rows

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller


class Table(Protocol):
    """Columns by name, such as a DataFrame or a dict of arrays."""

    def keys(self) -> Any: ...
    def __getitem__(self, name: str, /) -> Any: ...


class Runs:
    """Episodes side by side. `memory` is (cell, episode), and may be written to."""

    def __init__(self, controller: Controller, count: int) -> None:
        bytecode = controller.bytecode
        self._code, self._outputs = bytecode.code, bytecode.output_count
        self._registers = np.repeat(bytecode.initial[None, :, None], count, axis=2)
        first = bytecode.input_count + bytecode.output_count
        self.memory = self._registers[0, first : first + len(controller.program.memory)]

    def act(self, inputs: Array) -> Array:
        """From (input, episode) to (action, episode); NaN where `Run.act` would have raised."""
        record = np.empty((1, 1, self._outputs, inputs.shape[1]))
        kernel.sweep(self._code, self._registers, np.ascontiguousarray(inputs)[None], record, 1)
        sound = np.isfinite(np.concatenate([inputs, record[0, 0], self.memory])).all(axis=0)
        return np.where(sound, record[0, 0], np.nan)


def readings_in(table: Table, names: Sequence[str]) -> Array:
    """The named columns of `table`, as (row, name)."""
    if not hasattr(table, "keys"):
        raise InputError(f"Give a DataFrame or a dict of columns, not a {type(table).__name__}.")
    present = list(table.keys())
    if missing := [name for name in names if name not in present]:
        wanted = ", ".join(map(repr, names))
        raise InputError(
            f"There are no readings for {missing[0]!r}. This controller reads: {wanted}."
        )
    try:
        if not names:
            return np.empty((np.size(table[present[0]]) if present else 1, 0))
        return np.stack([np.asarray(table[name], dtype=float).ravel() for name in names], axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"The readings must be equally long columns of numbers: {error}") from None


def levels_down(program: Program, readings: Array, edges: Indices | None = None) -> Array:
    """From (row, input) to (row, action), with NaN in each row that has no finite result.

    Words go by their levels. `edges` is as in `run_rows`.
    """
    remembered = names_in(*(cell.source for cell in program.memory))
    watched = replace(program, outputs=(*program.outputs, *remembered))
    columns = dict(zip(program.inputs, readings.T, strict=True)) or {"": np.zeros(len(readings))}
    results = run_rows(watched, columns, edges)
    sound = np.isfinite(results).all(axis=1, keepdims=True)
    return np.where(sound, results[:, : len(program.outputs)], np.nan)


def replay(controller: Controller, table: Table) -> dict[str, NDArray[Any]]:
    """See `Controller.replay`."""
    readings = readings_in(table, controller.inputs)
    levels = levels_down(controller.program, readings)
    _refuse_faults(controller, readings, levels, "row")
    return {
        actuator.name: np.array([*map(actuator.logged, column)]) if actuator.levels else column
        for actuator, column in zip(controller.actuators, levels.T, strict=True)
    }


def predict(
    controller: Controller, observation: Any, state: tuple[Array, ...] | None, episode_start: Any
) -> tuple[NDArray[Any], tuple[Array, ...]]:
    """See `Controller.predict`."""
    readings, batched = _observed(controller, observation)
    runs = Runs(controller, len(readings))
    if state is not None:
        if state[0].shape != runs.memory.shape:
            raise InputError("`state` comes from another controller, or another size of batch.")
        restart = False if episode_start is None else np.ravel(episode_start)
        runs.memory[:] = np.where(restart, runs.memory, state[0])
    levels = runs.act(readings.T).T
    _refuse_faults(controller, readings, levels, "observation")
    whole = all(each.levels and not np.any(np.mod(each.levels, 1)) for each in controller.actuators)
    actions = levels.astype(np.int64 if whole else np.float32)
    if whole and len(controller.actuators) == 1:
        actions = actions[:, 0]
    return actions if batched else actions[0], (runs.memory,)


def _observed(controller: Controller, observation: Any) -> tuple[Array, bool]:
    """The readings as (episode, input), and whether they came as a batch."""
    inputs, keyed = controller.inputs, hasattr(observation, "keys")
    columns = list(controller.columns or inputs)
    if keyed and set(inputs) <= set(observation.keys()):
        return readings_in(observation, inputs), any(np.ndim(observation[name]) for name in inputs)
    if keyed or isinstance(observation, tuple):
        nested = dict(observation) if keyed else observation
        named, batched = named_readings(nested, columns)
        if keyed or len(named) == len(columns):
            return readings_in(named, inputs), batched
        observation = np.concatenate([np.atleast_1d(each) for _, each in parts_of(nested)], axis=-1)
    values = np.asarray(observation)
    # One observation is a row of either list of names, or an array of any shape with every column.
    for names, first_axis in ((columns, -1), (inputs, -1), (columns, 0), (columns, 1)):
        shape = values.shape[first_axis:]
        batch = values.shape[: values.ndim - len(shape)]
        if math.prod(shape) == len(names) and len(batch) <= 1:
            rows = values.reshape(math.prod(batch), len(names))
            return readings_in(dict(zip(names, rows.T, strict=True)), inputs), bool(batch)
    wanted = ", ".join(map(repr, columns))
    raise InputError(f"An observation must hold {wanted}, but its shape is {values.shape}.")


def _refuse_faults(controller: Controller, readings: Array, levels: Array, kind: str) -> None:
    for row, column in np.argwhere(~np.isfinite(readings))[:1]:
        name, value = controller.inputs[column], readings[row, column]
        raise InputError(f"In {kind} {row}, {name!r} is {value}, which is not a finite number.")
    for row, _ in np.argwhere(np.isnan(levels))[:1]:
        raise InputError(f"The controller's rules have no finite value at {kind} {row}.")
