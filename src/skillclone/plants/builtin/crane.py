"""A container crane, after Suc and Bratko (2000): carry a load far, and arrive without swing."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.plants.controls import Control, Key
from skillclone.plants.equations import GRAVITY, EquationPlant
from skillclone.plants.operator import Operator, Readings
from skillclone.plants.pictures import Moment, Picture, box, disc, hanging, line, polygon
from skillclone.plants.plant import State

_HOLDING = 14 * GRAVITY  # kN: the weight of the usual load


def _strategy(seen: Readings) -> Sequence[Array]:
    """Slow down as the goal nears, and keep the trolley over the load to damp its swing."""
    cruise = (0.14 * (seen["position_goal"] - seen["position"])).clip(-2.2, 2.2)
    speeding_up = 0.9 * (cruise + 16 * seen["swing"] - seen["speed"])
    weight = seen["load"] * GRAVITY
    drag = seen["rail_friction"] * seen["speed"] - weight * seen["swing"]
    paying_out = (0.25 * (seen["rope_goal"] - seen["rope"])).clip(-0.6, 0.6)
    return (
        seen["trolley_mass"] * speeding_up + drag,
        weight - 1.5 * seen["load"] * (paying_out - seen["rope_speed"]),
    )


class Crane(EquationPlant):
    """`swing` is positive when the load is ahead of the trolley. `hoist_force` pulls it up."""

    name = "crane"
    states = (
        State("position", "m", start=(-3, 3), goal=(50, 70), tolerance=0.5),
        State("speed", "m/s", tolerance=0.3),
        State("swing", "rad", tolerance=0.02, safe=(-0.5, 0.5)),
        State("swing_rate", "rad/s"),
        State("rope", "m", start=(18, 22), goal=(29, 35), tolerance=0.4, safe=(3, 60)),
        State("rope_speed", "m/s"),
    )
    actuators = (
        Actuator("drive_force", -15.0, 15.0, unit="kN"),
        Actuator("hoist_force", 70.0, 210.0, start=_HOLDING, unit="kN"),
    )
    # Parameters are in t, t, kN s/m.
    parameters: Mapping[str, float] = {"load": 14.0, "trolley_mass": 9.0, "rail_friction": 0.5}
    sample_time = 0.1
    steps = 900
    batch = 1024
    operator = Operator(_strategy, delay=3, tremor=0.01)
    task = (
        "Carry the container to the green mark and hold it still. Nothing brakes by itself: "
        "undo each push with an opposite one. To calm the swing, tap against the trolley's motion."
    )
    controls = (
        Control((Key("ArrowLeft", "left", -10.0), Key("ArrowRight", "right", 10.0)), rest=0.0),
        Control(
            (Key("ArrowDown", "lower", _HOLDING - 6), Key("ArrowUp", "raise", _HOLDING + 6)),
            rest=_HOLDING,
        ),
    )

    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Array]:
        _, speed, swing, swing_rate, rope, rope_speed = state
        drive, hoist = action
        sin, cos = np.sin(swing), np.cos(swing)
        trolley = (drive + hoist * sin - p.rail_friction * speed) / p.trolley_mass
        # Gravity less the trolley's acceleration, across the rope and along it.
        across, along = -GRAVITY * sin - trolley * cos, GRAVITY * cos - trolley * sin
        return (
            speed,
            trolley,
            swing_rate,
            (across - 2 * rope_speed * swing_rate) / rope,
            rope_speed,
            along + rope * swing_rate**2 - hoist / p.load,
        )

    def picture(self, now: Moment) -> Picture:
        trolley = (now["position"], 0.0)
        x, y = hanging(trolley, now["rope"], now["swing"])
        goal_x, goal_y = now["position_goal"], -now["rope_goal"]
        height = 3 * max(now["load"] / 14, 0.2)
        girder = [(at, 1.6 + at % 2 * 2.2) for at in range(-11, 92, 3)]
        return Picture(
            framed=((-12, -46), (92, 7), (x - 6, y - 6), (x + 6, 0)),
            shapes=(
                polygon("scenery", (-500, -42), (30, -42), (30, -200), (-500, -200)),
                polygon("scenery", (36, -42), (90, -42), (85, -48), (40, -48)),
                *(line("structure", 0.7, (leg, -42), (leg, 1.6)) for leg in (-9, 26)),
                line("structure", 0.35, (-9, -12), (26, -12)),
                line("structure", 0.2, *girder),
                *(line("structure", 0.45, (-11, level), (91, level)) for level in (1.6, 3.8)),
                line("goal", 0.1, (goal_x, 1), (goal_x, goal_y)),
                box("goal", (goal_x, goal_y - height / 2), 8, height + 1),
                line("machine", 0.16, trolley, (x, y)),
                box("machine", trolley, 5, 1.6),
                *(disc("machine", (trolley[0] + side, 1.1), 0.7) for side in (-1.6, 1.6)),
                box("load", (x, y - height / 2), 7, height),
            ),
        )
