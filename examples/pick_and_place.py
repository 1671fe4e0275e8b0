"""A simulated work cell, and ten runs of a simulated operator who moves a part to a tray.

python examples/pick_and_place.py    # writes runs/run01.csv to runs/run10.csv
"""

from pathlib import Path

import numpy as np

import skillclone
from skillclone import Actuator, EquationPlant, Operator, State

AXES = "xyz"


def by_eye(seen):
    """Hover over the part, descend, grasp, carry it over the tray, and let go."""
    hand, part = (
        np.array([seen[f"{thing}_{axis}"] for axis in AXES]) for thing in ("hand", "part")
    )
    tray = np.array([seen["tray_x"], seen["tray_y"], 0.2 + 0 * seen["tray_x"]])
    over_part, over_tray = (np.hypot(*(each - hand)[:2]) < 0.02 for each in (part, tray))
    at_part = np.linalg.norm(part - hand, axis=0) < 0.015
    hover = part + np.array([[0], [0], [0.1]])
    aim = np.select([over_tray | (at_part & (seen["jaws"] < 0.3)), over_part], [tray, part], hover)
    return *(10 * (aim - hand)), 1.0 * (at_part & ~over_tray)


class Cell(EquationPlant):
    """The hand moves at the speeds commanded. A part that the jaws hold moves with it."""

    states = (
        State("hand_x", "m", start=(-0.1, 0.1)),
        State("hand_y", "m", start=(-0.1, 0.1)),
        State("hand_z", "m", start=(0.25, 0.35)),
        State("part_x", "m", start=(0.2, 0.4)),
        State("part_y", "m", start=(0.2, 0.4)),
        State("part_z", "m"),
        State("tray_x", "m", start=(-0.4, -0.2)),
        State("tray_y", "m", start=(0.2, 0.5)),
        State("jaws", start=(1, 1)),
    )
    actuators = (
        *(Actuator(f"move_{axis}", -1, 1) for axis in AXES),
        Actuator("grip", 0, 1, levels=(0, 1)),
    )
    parameters = {"top_speed": 0.3}
    name, sample_time, steps, batch = "cell", 0.05, 400, 64
    finish = "the part lies in the tray"
    operator = Operator(by_eye, tremor=0.02)

    def rates(self, state, action, p):
        hand, part, jaws, speed = state[:3], state[3:6], state[8], p.top_speed * action[:3]
        held = (jaws < 0.4) & (np.linalg.norm(part - hand, axis=0) < 0.02)
        dropping = np.array([0 * jaws, 0 * jaws, -np.minimum(15 * part[2], 1)])
        return *speed, *np.where(held, speed, dropping), 0, 0, 3 * (1 - action[3] - jaws)

    def finished(self, state, p):
        return (np.hypot(*(state[3:5] - state[6:8])) < 0.04) & (state[5] < 0.005)


if __name__ == "__main__":
    Path("runs").mkdir(exist_ok=True)
    for number, log in enumerate(skillclone.demonstrate(Cell(), 10), 1):
        log.to_csv(f"runs/run{number:02}.csv", index=False, float_format="%.4f")
