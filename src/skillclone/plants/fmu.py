"""An FMI 2 co-simulation FMU as a plant, through FMPy."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.errors import PlantError
from skillclone.extras import import_extra
from skillclone.files import PathLike
from skillclone.plants.plant import Conditions, Ending, Plant, Simulation, State

fmpy = import_extra("fmpy", "fmu")
_fmi2 = import_extra("fmpy.fmi2", "fmu")
_CallFailed = import_extra("fmpy.fmi1", "fmu").FMICallException


class FmuPlant(Plant):
    """Real outputs are states, and real inputs actuators. It is stepped every `sample_time`.

    Inputs are parameters too, so that one which the controller does not set can be held.
    """

    def __init__(self, path: PathLike, sample_time: float) -> None:
        self.path, self.name, self.sample_time = Path(path).resolve(), Path(path).name, sample_time
        try:
            self.description = fmpy.read_model_description(self.path)
        except Exception as error:  # FMPy raises the root class
            raise PlantError(f"Cannot read {path} as an FMU: {error}") from error
        if self.description.fmiVersion != "2.0" or self.description.coSimulation is None:
            raise PlantError(f"{path} is not an FMI 2.0 co-simulation FMU. Export it as one.")
        reals = [each for each in self.description.modelVariables if each.type == "Real"]
        inputs, outputs, parameters = (
            [each for each in reals if each.causality == causality]
            for causality in ("input", "output", "parameter")
        )
        if not inputs or not outputs:
            raise PlantError(f"{path} needs at least one real input and one real output.")
        self.references = {each.name: each.valueReference for each in reals}
        self.states = tuple(State(each.name, _stated(each, "unit"), start=None) for each in outputs)
        self.actuators = tuple(map(_actuator, inputs))
        self.parameters = {each.name: float(each.start or 0) for each in parameters + inputs}
        self.fixed = {each.name for each in parameters if each.variability != "tunable"}
        if stop := getattr(self.description.defaultExperiment, "stopTime", None):
            start = float(self.description.defaultExperiment.startTime or 0)
            self.steps = max(round((float(stop) - start) / sample_time), 1)

    def begin(self, conditions: Sequence[Conditions], seed: int = 0) -> Simulation:
        (only,) = conditions
        try:
            return _FmuSimulation(self, only)
        except Exception as error:  # FMPy raises the root class
            raise PlantError(f"Cannot start {self.name}: {error}") from error


class _FmuSimulation(Simulation):
    def __init__(self, plant: FmuPlant, conditions: Conditions) -> None:
        self._plant = plant
        self._inputs = [plant.references[each.name] for each in plant.actuators]
        self._outputs = [plant.references[each.name] for each in plant.states]
        self._time = float(getattr(plant.description.defaultExperiment, "startTime", None) or 0)
        self._sample_time, self._stopped = plant.sample_time, False
        folder = _unpacked(plant.path, plant.path.stat().st_mtime_ns).name
        self._unit = fmpy.instantiate_fmu(folder, plant.description, "CoSimulation")
        try:
            self._unit.setupExperiment(startTime=self._time)
            for name, usual in plant.parameters.items():
                if conditions[name] != usual:
                    self._unit.setReal([plant.references[name]], [conditions[name]])
            self._unit.enterInitializationMode()
            self._unit.exitInitializationMode()
            super().__init__(plant, self._read())
        except BaseException:
            self.close()
            raise

    def vary(self, parameters: Mapping[str, float]) -> None:
        for name, value in parameters.items():
            if name in self._plant.fixed:
                raise PlantError(
                    f"{self._plant.name} fixes {name!r} when it starts. Set it to a number, or "
                    "export it as an input or a tunable parameter."
                )
            if (reference := self._plant.references[name]) not in self._inputs:
                self._unit.setReal([reference], [value])  # inputs come with the next step's actions

    def close(self) -> None:
        self._unit.freeInstance()

    def _advance(self, actions: Array) -> Array:
        try:
            self._unit.setReal(self._inputs, actions[:, 0].tolist())
            self._do_step()
            return self._read()
        except _CallFailed:  # its solver gave up
            return np.full_like(self.state, np.nan)

    def _do_step(self) -> None:
        try:
            self._unit.doStep(self._time, self._sample_time)
        except _CallFailed as error:
            # An FMU asks for a clean stop by discarding a step, and reporting that it terminated.
            discarded = error.status == _fmi2.fmi2Discard
            self._stopped = discarded and self._unit.getBooleanStatus(_fmi2.fmi2Terminated)
            if not self._stopped:
                raise
        self._time += self._sample_time

    def _judge(self) -> None:
        self.end(self._stopped, Ending.STOPPED)

    def _read(self) -> Array:
        return np.array(self._unit.getReal(self._outputs))[:, None]


def _actuator(variable: Any) -> Actuator:
    low, high = _stated(variable, "min") or -math.inf, _stated(variable, "max") or math.inf
    return Actuator(variable.name, float(low), float(high), unit=_stated(variable, "unit"))


def _stated(variable: Any, attribute: str) -> str:
    """The text of a variable's own attribute, or else of its declared type's; "" if neither."""
    return getattr(variable, attribute) or getattr(variable.declaredType, attribute, None) or ""


@cache
def _unpacked(path: Path, modified: int) -> TemporaryDirectory[str]:
    """Each version of a file is unpacked once in a process, and removed when that ends."""
    folder = TemporaryDirectory(prefix="skillclone-")
    fmpy.extract(path, folder.name)
    return folder
