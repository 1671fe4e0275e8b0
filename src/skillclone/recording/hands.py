"""From the keys that a person holds to the actions that the plant receives."""

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.errors import InputError, PlantError
from skillclone.plants.controls import Control, usual_controls
from skillclone.plants.operator import Readings, nearest_setting
from skillclone.plants.plant import Plant

_RISE_STEPS = 4  # a held key builds up over this many steps, so that a tap is gentle


class Hands:
    """A policy that does as the person does."""

    def __init__(self, plant: Plant) -> None:
        self.controls = plant.controls or tuple(usual_controls(plant.actuators))
        if len(self.controls) != len(plant.actuators):
            raise PlantError(f"The plant {plant.name!r} needs one control for each actuator.")
        self._levers = [_Lever(*pair) for pair in zip(plant.actuators, self.controls, strict=True)]

    @property
    def positions(self) -> list[float]:
        return [lever.position for lever in self._levers]

    def hold(self, control: int, value: float | None) -> None:
        """Ask for `value` until further notice. None lets go."""
        if not 0 <= control < len(self._levers):
            raise InputError(f"There is no control {control}.")
        self._levers[control].hold(value)

    def let_go(self) -> None:
        for lever in self._levers:
            lever.hold(None)

    def __call__(self, readings: Readings) -> Array:
        return np.array([[lever.move()] for lever in self._levers])


class _Lever:
    def __init__(self, actuator: Actuator, control: Control) -> None:
        self._actuator, self._rest = actuator, control.rest
        self.position = self._allowed(actuator.start if control.rest is None else control.rest)
        self._rise = max(abs(key.value - self.position) for key in control.keys) / _RISE_STEPS
        self._held: float | None = None
        self._tapped: float | None = None  # a tap between two steps still counts for one

    def hold(self, value: float | None) -> None:
        self._held = value
        if value is not None:
            self._tapped = value

    def move(self) -> float:
        wish = self._tapped if self._held is None else self._held
        self._tapped = None
        rest = self.position if self._rest is None else self._rest
        if wish is None:
            wish = rest
        elif not self._actuator.levels:
            # Easing off is instant. Only the push away from rest builds up.
            least, most = min(self.position, rest), max(self.position, rest)
            wish = min(max(wish, round(least - self._rise, 12)), round(most + self._rise, 12))
        self.position = self._allowed(wish)
        return self.position

    def _allowed(self, wish: float) -> float:
        return float(nearest_setting(self._actuator, np.array([wish]))[0])
