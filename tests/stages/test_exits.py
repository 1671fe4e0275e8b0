"""Exits that take more than one threshold: two conditions, a branch, a timer from arrival."""

import numpy as np
import pytest
from staged_tasks import Skill, Soak, clone


class Batch(Skill):
    """Fill and heat at once, and dump only when the vat is both full and hot."""

    limits = {"dump": (0, 1)}  # noqa: RUF012

    def start(self):
        self.inflow, self.power = self.rng.uniform(0.5, 1.5, 2)
        return {"level": 0.0, "heat": 0.0}

    def law(self, level, heat):
        self.phase = int(self.phase or (level > 60 and heat > 60))
        return {"dump": self.phase}

    def move(self, s, dump):
        s["level"] += self.inflow - 0.05 * dump * s["level"]
        s["heat"] += self.power - 0.05 * dump * s["heat"]


class Shunt(Skill):
    """Raise a part to 1, and then take it left or right, as its label says."""

    limits = {"across": (-1, 1), "up": (-1, 1)}  # noqa: RUF012

    def start(self):
        x, z = self.rng.uniform(-0.3, 0.3, 2)
        return {"x": x, "z": z, "label": float(self.rng.integers(2))}

    def law(self, x, z, label):
        self.phase = int(self.phase or z > 0.95)
        to_x, to_z = ((-2, 1), (3, 0.5))[int(label)] if self.phase else (x, 1)
        return {"across": 3 * (to_x - x), "up": 3 * (to_z - z)}

    def move(self, s, across, up):
        s["x"] += 0.05 * across
        s["z"] += 0.05 * up


@pytest.mark.parametrize(("inflow", "power"), [(0.6, 1.4), (1.4, 0.6)])
def test_a_stage_waits_for_both_of_two_conditions(inflow, power):
    found, controller = clone(Batch.logs(12))
    log = Batch(100, inflow=inflow, power=power).run(controller.start().act)
    assert ", and " in found.sentences[0]
    assert log.dump.idxmax() == pytest.approx(100, abs=6)


def test_a_label_chooses_the_branch():
    _, controller = clone(Shunt.logs(12))
    ends = (Shunt(seed).run(controller.start().act).iloc[-1] for seed in range(100, 108))
    assert {(end.label, round(end.x)) for end in ends} == {(0, -2), (1, 3)}


@pytest.mark.parametrize("power", [0.7, 1.3])
def test_a_soak_is_timed_from_arrival(power):
    _, controller = clone(Soak.logs())
    heat = Soak(100, power=power).run(controller.start().act).heat
    assert np.sum(heat > 68) == pytest.approx(np.sum(Soak(100).run().heat > 68), abs=12)
