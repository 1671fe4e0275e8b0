"""The acrobot of the 2000 paper's premise: its simulated operator follows a trajectory."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.plants.builtin.acrobot import Acrobot
from skillclone.plants.operator import Operator, Readings

# The operator's numbers were chosen to swing up reliably without folding the rods past each other.
_MIDDLE, _REACH = 0.9, 2.0  # rad; mostly to one side, as a gymnast's hips bend
_PER_RATE, _PER_SWING = 1.0, -1.5  # s/rad and 1/rad; the second makes the aim lead the swing
_GAIN = 0.5  # of the motor's full drive, for each radian that the bend is off


def wanted_bend(seen: Readings) -> Array:
    """The operator's trajectory: the bend as a function of the swing."""
    return _MIDDLE + _REACH * np.tanh(_PER_RATE * seen["swing_rate"] + _PER_SWING * seen["swing"])


def _strategy(seen: Readings) -> Sequence[Array]:
    return (_GAIN * (wanted_bend(seen) - seen["bend"]),)


class SteeredAcrobot(Acrobot):
    """The built-in acrobot with a strong geared motor, which takes any `drive` from -1 to 1.

    The motor's drag steadies the joint, so that an operator who reacts late can still steer it.
    """

    name = "steered acrobot"
    actuators = (Actuator("drive", -1.0, 1.0),)
    # The torque is in N m, and the drag in N m s/rad.
    parameters: Mapping[str, float] = {
        **Acrobot.parameters,
        "motor_torque": 30.0,
        "motor_drag": 4.0,
    }
    substeps = 4
    operator = Operator(_strategy, delay=2, tremor=0.02)
    task = "Swing the tip above the green line, by bending the middle joint in rhythm."

    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Array]:
        *_, bend_rate = state
        return super().rates(state, action - p.motor_drag * bend_rate / p.motor_torque, p)
