"""Bumpless transfer: beginning from the actuators' present values."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import call, names_in, walk
from skillclone.program.kernel import step

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

_NUDGE = 1e-6
FADE = 0.9  # what is left of a remainder after each step, and so 1% after 44
_GONE = 1e-9  # of an actuator's range


class Takeover:
    """Makes a run's first actions equal the `present` ones.

    Integrators and observers are set to account for them, as if the controller had been running.
    What those cannot account for is added to the actions, and fades.
    """

    def __init__(self, controller: Controller, present: Mapping[str, float]) -> None:
        self._bytecode, memory = controller.bytecode, controller.program.memory
        self._cells: dict[str | float, list[int]] = {}
        for cell in memory:
            self._cells.setdefault(cell.source, []).append(self._bytecode.registers[cell.name])
        self._present = present
        # A PI law builds on its last output, and a bounded action must keep to its bound.
        bound = names_in(*controller.specification.requirements)
        self._moved = [
            each
            for each in controller.actuators
            if each.name in present
            and not (each.levels or each.name in bound or controller.method == "incremental")
        ]
        first = len(controller.inputs)
        self._outputs = [first + controller.actions.index(each.name) for each in self._moved]
        self._low, self._high = np.array([(a.low, a.high) for a in self._moved]).reshape(-1, 2).T
        self._wanted = np.clip([present[each.name] for each in self._moved], self._low, self._high)
        self._integrators = [
            self._cells[each.name][0]
            for each in reversed(controller.steps)
            if isinstance(each, Signal)
            and each.name in self._cells.keys() - controller.actions
            and call("previous", each.name) in walk(each.expr)
        ]
        self._remainder: Array | None = None

    @property
    def is_over(self) -> bool:
        left = self._wanted if self._remainder is None else self._remainder
        gone = self._remainder is not None and (abs(left) <= _GONE * (self._high - self._low)).all()
        return bool(gone or not len(left))

    def begin(self, registers: Array) -> None:
        for name, value in self._present.items():
            registers[self._cells.get(name, [])] = value

    def step(self, code: Array, registers: Array) -> int:
        """As the kernel's `step`."""
        trial = registers.copy()
        if self._remainder is None:
            self._settle(trial)
        if fault := step(code, trial):
            return fault
        own = trial[self._outputs, 0]
        self._remainder = self._wanted - own if self._remainder is None else FADE * self._remainder
        delivered = np.clip(own + self._remainder, self._low, self._high)
        for actuator, output, value in zip(self._moved, self._outputs, delivered, strict=True):
            trial[[output, *self._cells.get(actuator.name, [])]] = value
        registers[:] = trial
        return fault

    def _settle(self, registers: Array) -> None:
        """One Newton step on the integrators nearest the actions, one for each if there are any."""
        own, cells, slopes = self._actions(registers), list[int](), np.empty((len(self._moved), 0))
        for cell in self._integrators:
            nudged = registers.copy()
            nudged[cell] += _NUDGE
            wider = np.column_stack([slopes, (self._actions(nudged) - own) / _NUDGE])
            if np.isfinite(wider).all() and np.linalg.matrix_rank(wider, rtol=1e-3) > len(cells):
                cells, slopes = [*cells, cell], wider
        if cells:
            registers[cells, 0] += np.linalg.lstsq(slopes, self._wanted - own)[0]

    def _actions(self, registers: Array) -> Array:
        trial = registers.copy()
        step(self._bytecode.code, trial)
        return trial[self._outputs, 0]
