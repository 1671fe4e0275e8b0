"""A clone at the controls, which can say what it is doing."""

from contextlib import suppress

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.controllers.machine import find_machine
from skillclone.errors import InputError
from skillclone.evaluation.wiring import wire
from skillclone.plants.operator import Readings
from skillclone.plants.plant import Plant


class Pilot:
    """A policy for one episode."""

    def __init__(self, clone: Controller, plant: Plant, seed: int) -> None:
        wiring = wire(clone, plant, ())
        self._sources, self._policy = wiring.sources, wiring.policy(plant, [seed])
        # A policy gives only actions, so a run of the same controller follows it, to be asked.
        self._run, self._machine = clone.start(), find_machine(clone.steps)

    def __call__(self, readings: Readings) -> Array:
        with suppress(InputError):  # the policy's own action then ends the episode
            self._run.act([readings[name][0] for name in self._sources])
        return self._policy(readings)

    @property
    def stage(self) -> str:
        """The stage that a staged clone is in, in words."""
        if not (self._machine and (number := self._run.stage)):
            return ""
        stages = self._machine.stages
        sentence = stages[number - 1].sentence
        return f"Stage {number} of {len(stages)}" + f": {sentence}" * bool(sentence)

    @property
    def unfamiliar(self) -> list[str]:
        """The inputs whose latest readings lie outside what the kept runs covered."""
        return self._run.out_of_range
