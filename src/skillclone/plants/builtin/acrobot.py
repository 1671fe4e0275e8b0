"""An acrobot, after Suc and Bratko (2000): two rods hang from a bar, with a motor between them."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.controllers.schema import Actuator
from skillclone.plants.controls import Control, Key
from skillclone.plants.equations import GRAVITY, EquationPlant
from skillclone.plants.operator import Operator, Readings
from skillclone.plants.pictures import Moment, Picture, disc, hanging, line
from skillclone.plants.plant import State


def _strategy(seen: Readings) -> Sequence[Array]:
    """Kick against the upper rod's motion: the reaction drives it on, as on a swing."""
    return (-6 * seen["swing_rate"],)


class Acrobot(EquationPlant):
    """`swing` is the upper rod's angle from straight down, and `bend` the lower's from the upper.

    The rods are uniform and equally long. The motor gives `kick` times `motor_torque`.
    """

    name = "acrobot"
    states = (
        State("swing", "rad", start=(-0.15, 0.15), angle=True),
        State("bend", "rad", start=(-0.15, 0.15), angle=True),
        State("swing_rate", "rad/s"),
        State("bend_rate", "rad/s"),
    )
    actuators = (Actuator("kick", -1.0, 1.0, levels=(-1.0, 0.0, 1.0)),)
    # Parameters are in kg, kg, m, N m.
    parameters: Mapping[str, float] = {
        "upper_mass": 1.5,
        "lower_mass": 1.0,
        "length": 1.2,
        "motor_torque": 1.0,
    }
    sample_time = 0.05
    substeps = 2
    steps = 600
    finish = "the tip rises a rod's length above the bar"
    batch = 1024
    operator = Operator(_strategy, delay=2, tremor=0.15)
    task = (
        "Swing the tip above the green line. The motor only bends the middle joint, and it is "
        "weak: kick in rhythm, against the way that the upper rod is moving."
    )
    controls = (
        Control((Key("ArrowLeft", "left", -1.0), Key("ArrowRight", "right", 1.0)), rest=0.0),
    )
    pace = 0.5

    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Array]:
        swing, bend, swing_rate, bend_rate = state
        torque = action[0] * p.motor_torque
        # Lagrange's equations in the two rods' own angles from the vertical.
        upper = (p.upper_mass / 3 + p.lower_mass) * p.length**2
        lower = p.lower_mass / 3 * p.length**2
        link = p.lower_mass / 2 * p.length**2
        shared, whirl = link * np.cos(bend), link * np.sin(bend)
        upper_weight = (p.upper_mass / 2 + p.lower_mass) * GRAVITY * p.length * np.sin(swing)
        lower_weight = p.lower_mass / 2 * GRAVITY * p.length * np.sin(swing + bend)
        on_upper = whirl * (swing_rate + bend_rate) ** 2 - upper_weight - torque
        on_lower = torque - whirl * swing_rate**2 - lower_weight
        determinant = upper * lower - shared**2
        first = (lower * on_upper - shared * on_lower) / determinant
        second = (upper * on_lower - shared * on_upper) / determinant
        return swing_rate, bend_rate, first, second - first

    def finished(self, state: Array, p: SimpleNamespace) -> Mask:
        return np.cos(state[0]) + np.cos(state[0] + state[1]) < -1

    def picture(self, now: Moment) -> Picture:
        rod = now["length"]
        joint = hanging((0.0, 0.0), rod, now["swing"])
        tip = hanging(joint, rod, now["swing"] + now["bend"])
        return Picture(
            framed=((-2.3 * rod, -2.3 * rod), (2.3 * rod, 2.1 * rod)),
            shapes=(
                line("structure", 0.05, (-0.9 * rod, 0), (0.9 * rod, 0)),
                line("goal", 0.03, (-3 * rod, rod), (3 * rod, rod)),
                line("machine", 0.13, (0, 0), joint),
                line("load", 0.13, joint, tip),
                disc("machine", joint, 0.12),
                disc("structure", (0, 0), 0.1),
            ),
        )
