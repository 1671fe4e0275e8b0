"""The classic cart-pole, with a continuous force and a place for the cart to go."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from types import SimpleNamespace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.plants.controls import Control, Key
from skillclone.plants.equations import EquationPlant
from skillclone.plants.operator import Operator, Readings
from skillclone.plants.pictures import Moment, Picture, box, disc, hanging, line
from skillclone.plants.plant import State


def _strategy(radian: float, seen: Readings) -> Sequence[Array]:
    """Lean towards the goal by an angle that shrinks with distance and speed, and hold the lean."""
    lean = 0.045 * (seen["x_goal"] - seen["x"]).clip(-1.5, 1.5) - 0.08 * seen["v"]
    stiffness = 24 * (seen["cart_mass"] + seen["pole_mass"])
    return (stiffness * ((seen["tilt"] + 0.25 * seen["tilt_rate"]) / radian - lean),)


class CartPole(EquationPlant):
    """Takes explicit Euler steps. `tilt` is 0 upright, and positive towards greater `x`.

    With `degrees`, the tilt and its rate are shown in degrees rather than radians.
    """

    name = "cart-pole"
    actuators = (Actuator("force", -10.0, 10.0, unit="N"),)
    # Parameters are in kg, kg, m, m/s².
    parameters: Mapping[str, float] = {
        "cart_mass": 1.0,
        "pole_mass": 0.1,
        "half_length": 0.5,
        "gravity": 9.8,
    }
    sample_time = 0.02
    steps = 500
    batch = 1024
    task = (
        "Keep the pole up, and bring the cart to the green mark. Push towards the side that "
        "the pole is falling to. Short taps are enough."
    )
    controls = (
        Control((Key("ArrowLeft", "left", -4.0), Key("ArrowRight", "right", 4.0)), rest=0.0),
    )
    pace = 0.25

    def __init__(self, *, degrees: bool = False) -> None:
        radian, unit = (math.degrees(1), "deg") if degrees else (1.0, "rad")
        nudge, fallen = 0.04 * radian, math.pi / 4 * radian
        self._radian = radian
        self.states = (
            State("x", "m", start=(-1, 1), goal=(-1, 1), tolerance=0.1, safe=(-5, 5)),
            State("v", "m/s"),
            State("tilt", unit, (-nudge, nudge), tolerance=0.05 * radian, safe=(-fallen, fallen)),
            State("tilt_rate", f"{unit}/s"),
        )
        self.operator = Operator(partial(_strategy, radian), delay=2, tremor=0.005)

    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Array]:
        tilt, spin = state[2:] / self._radian
        sin, cos = np.sin(tilt), np.cos(tilt)
        mass, moment = p.cart_mass + p.pole_mass, p.pole_mass * p.half_length
        free = (action[0] + moment * spin**2 * sin) / mass
        tipping = (p.gravity * sin - free * cos) / (4 / 3 * p.half_length - moment * cos**2 / mass)
        return state[1], free - moment * tipping * cos / mass, state[3], tipping * self._radian

    def advance(self, state: Array, action: Array, p: SimpleNamespace) -> Array:
        return state + self.sample_time * self.slope(state, action, p)

    def picture(self, now: Moment) -> Picture:
        x = now["x"]
        tip = hanging((x, 0.0), 2 * now["half_length"], math.pi - now["tilt"] / self._radian)
        return Picture(
            framed=((-2.5, -0.7), (2.5, 1.6), (x - 0.6, 0), (x + 0.6, 0)),
            shapes=(
                box("scenery", (0, -5.27), 40, 10),
                line("structure", 0.03, (-5.3, 0), (-5.3, -0.27), (5.3, -0.27), (5.3, 0)),
                box("goal", (now["x_goal"], -0.1), 0.7, 0.34),
                box("machine", (x, -0.09), 0.5, 0.18),
                *(disc("machine", (x + side, -0.19), 0.065) for side in (-0.15, 0.15)),
                line("load", 0.05, (x, 0), tip),
            ),
        )
