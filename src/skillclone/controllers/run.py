"""One episode of a controller: its memory, and `act`."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.machine import find_machine
from skillclone.controllers.takeover import Takeover
from skillclone.errors import InputError, unknown
from skillclone.program.kernel import BAD_INPUT, step

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller


class Run:
    """Holds one episode's memory. Get one from `Controller.start`."""

    def __init__(self, controller: Controller, actions: Mapping[str, float] | None = None) -> None:
        self.controller = controller
        self._inputs, self._actions = controller.inputs, controller.actions
        self._code = controller.bytecode.code
        self._registers = controller.bytecode.initial[:, None].copy()
        self._discrete = [actuator for actuator in controller.actuators if actuator.levels]
        # Packing into the registers' own bytes is several times quicker than NumPy's indexing.
        self._bytes = self._registers.data.cast("B")
        self._pick = _picker(self._inputs)
        self._pack = struct.Struct(f"{len(self._inputs)}d").pack_into
        self._unpack = struct.Struct(f"{8 * len(self._inputs)}x{len(self._actions)}d").unpack_from
        self._step: Callable[[Any, Array], int] = step
        if actions:
            self._takeover = Takeover(controller, self._checked(actions))
            self._takeover.begin(self._registers)
            self._step = step if self._takeover.is_over else self._step_in_takeover

    @overload
    def act(self, readings: Mapping[str, Any]) -> dict[str, Any]: ...
    @overload
    def act(self, readings: Array | Sequence[float]) -> Array: ...
    def act(self, readings: Any) -> Any:
        """The actions for one step. Call it once every `controller.sample_time`.

        A mapping of column names gives a dict; keys that the controller does not read are
        ignored. An array in `controller.inputs` order gives an array in `controller.actions`
        order, of objects if an action is a word.

        Raises:
            InputError: A reading is missing or not finite. The run's memory stays as it was.
        """
        named = hasattr(readings, "keys")
        try:
            self._pack(self._bytes, 0, *(self._pick(readings) if named else readings))
        except (KeyError, TypeError, OverflowError, struct.error):
            raise InputError(self._complaint(readings)) from None
        if fault := self._step(self._code, self._registers):
            raise InputError(self._complaint(readings) if fault == BAD_INPUT else _UNDEFINED)
        actions = dict(zip(self._actions, self._unpack(self._bytes)))  # noqa: B905 (strict is slow)
        for actuator in self._discrete:
            actions[actuator.name] = actuator.logged(actions[actuator.name])
        if named:
            return actions
        worded = any(actuator.labels for actuator in self._discrete)
        return np.array(list(actions.values()), dtype=object if worded else float)

    @property
    def out_of_range(self) -> list[str]:
        """The inputs whose latest readings lay outside what the logs covered."""
        readings = zip(self.controller.sensors, self._registers[:, 0], strict=False)
        return [sensor.name for sensor, value in readings if not sensor.low <= value <= sensor.high]

    @property
    def stage(self) -> int | None:
        """The number of the stage that gave the latest actions, from 1; None without stages."""
        if self._stage_register is None:
            return None
        return max(int(self._registers[self._stage_register, 0]), 1)

    @cached_property
    def _stage_register(self) -> int | None:
        machine = find_machine(self.controller.steps)
        cells = [c for c in self.controller.program.memory if machine and c.source == machine.stage]
        return self.controller.bytecode.registers[cells[0].name] if cells else None

    def _checked(self, actions: Mapping[str, float]) -> Mapping[str, float]:
        for name, value in actions.items():
            if name not in self._actions:
                raise InputError(unknown("action", name, self._actions))
            if not _is_finite(value):
                raise InputError(f"The present value of {name!r} must be a finite number.")
        return actions

    def _step_in_takeover(self, code: Any, registers: Array) -> int:
        fault = self._takeover.step(code, registers)
        self._step = step if self._takeover.is_over else self._step
        return fault

    def _complaint(self, readings: Any) -> str:
        wanted = ", ".join(map(repr, self._inputs))
        if not hasattr(readings, "keys"):
            if np.shape(np.array(readings, dtype=object)) != (len(self._inputs),):
                return f"act takes a mapping, or {len(self._inputs)} numbers in order: {wanted}."
            readings = dict(zip(self._inputs, readings, strict=True))
        if missing := [name for name in self._inputs if name not in readings]:
            return f"There is no reading for {missing[0]!r}. This controller reads: {wanted}."
        name = next(name for name in self._inputs if not _is_finite(readings[name]))
        return f"The reading for {name!r} is {readings[name]!r}, which is not a finite number."


_UNDEFINED = "The controller's rules have no finite value at these readings."


def _picker(names: list[str]) -> Callable[[Mapping[str, Any]], Sequence[Any]]:
    if len(names) > 1:
        return itemgetter(*names)
    return lambda readings: [readings[name] for name in names]


def _is_finite(value: Any) -> bool:
    try:
        return math.isfinite(value)
    except (TypeError, OverflowError):
        return False
