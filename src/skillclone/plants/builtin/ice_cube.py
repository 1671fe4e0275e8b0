"""The ice cube of Dzeroski, Todorovski and Urbancic (1995): no friction, and a push either way."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.plants.equations import EquationPlant
from skillclone.plants.operator import Operator, Readings
from skillclone.plants.pictures import Moment, Picture, box, line
from skillclone.plants.plant import State


def _strategy(seen: Readings) -> Sequence[Array]:
    wanted_speed = (3 * (seen["x_goal"] - seen["x"])).clip(-1.45, 1.45)
    return (0.5 + wanted_speed - seen["v"],)


class IceCube(EquationPlant):
    """The force is constant over a step, so the integration is exact."""

    name = "ice-cube"
    states = (
        State("x", "m", start=(-5, 5), goal=(-5, 5), tolerance=0.25),
        State("v", "m/s"),
    )
    actuators = (Actuator("push", 0.0, 1.0, levels=(0.0, 1.0), labels=("left", "right")),)
    # Parameters are in kg, N.
    parameters: Mapping[str, float] = {"mass": 1.0, "force": 10.0}
    sample_time = 0.02
    steps = 1500
    hold = 1 / 6
    batch = 1024
    operator = Operator(_strategy, delay=1, tremor=0.1)
    task = (
        "Bring the cube to the green mark and keep it there. The push never stops: "
        "all you choose is its direction, so turn it round well before the mark."
    )
    pace = 0.25

    def rates(self, state: Array, action: Array, p: SimpleNamespace) -> Sequence[Array]:
        return state[1], (2 * action[0] - 1) * p.force / p.mass

    def picture(self, now: Moment) -> Picture:
        x, way = now["x"], 2 * now["push"] - 1
        tail, neck, head = (x - way * behind for behind in (2.0, 1.15, 0.8))
        return Picture(
            framed=((-8, -2.5), (8, 5), *((at, 0) for at in (x - 3, x + 3, now["x_goal"] * 1.2))),
            shapes=(
                box("scenery", (x, -500), 4000, 1000),
                box("goal", (now["x_goal"], 0.75), 1.7, 1.5),
                line("machine", 0.1, (tail, 0.6), (head, 0.6)),
                line("machine", 0.1, (neck, 0.9), (head, 0.6), (neck, 0.3)),
                box("load", (x, 0.6), 1.2, 1.2),
            ),
        )
