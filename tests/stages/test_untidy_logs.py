"""Logs as people make them, by simulated operators; and logs with next to nothing in them."""

import numpy as np
import pandas as pd
import pytest
from staged_tasks import Fetch, Skill, clone

from skillclone.logs.reading import read_logs
from skillclone.program.builder import Names
from skillclone.stages import learn_procedure


class Dawdler(Fetch):
    """Starts late, works at a pace of its own, and stops once on the way."""

    steps = 230

    def start(self):
        self.pace, late, stop = self.rng.uniform(0.6, 1), *self.rng.integers([5, 30], [25, 90])
        self.idle = [*range(late), *range(stop, stop + 15)]
        return super().start()

    def law(self, **seen):
        wanted, pace = super().law(**seen), self.pace * (self.row not in self.idle)
        return wanted | {"vx": pace * wanted["vx"], "vy": pace * wanted["vy"]}


class Stuck(Fetch):
    """The jaws never close."""

    def move(self, s, **actions):
        super().move(s, **actions)
        s["jaws"] = 1.0


class Stamp(Skill):
    """Go down to 0.2, wait for 20 rows, and go back up to the start."""

    limits = {"feed": (-1, 1)}  # noqa: RUF012

    def start(self):
        return {"height": self.rng.normal(1, 0.02)}

    def law(self, height):
        self.count += self.count > 0 or height < 0.2
        return {"feed": -0.5 if not self.count else 0.0 if self.count <= 20 else 2 * (1 - height)}

    def move(self, s, feed):
        s["height"] += 0.05 * feed


def fetches(controller):
    misses = [Fetch.miss(Fetch(seed).run(controller.start().act, 200)) for seed in range(100, 105)]
    return max(misses) < 0.1


def test_idle_openings_pauses_and_paces_are_not_stages():
    found, controller = clone(Dawdler.logs(8))
    assert found.stage_count <= 4
    assert fetches(controller)


def test_a_failed_attempt_is_not_copied():
    found, controller = clone(Fetch.read([Stuck(9).run(), *(Fetch(s).run() for s in range(7))]))
    assert found.stage_count == 3
    assert fetches(controller)


def test_a_wait_that_every_run_makes_is_kept_in_a_task_that_ends_where_it_began():
    found, controller = clone(Stamp.logs())
    height = Stamp(100).run(controller.start().act).height
    assert found.sentences[1] == "Hold height, for 20 steps."
    assert height.min() == pytest.approx(0.19, abs=0.04)
    assert height.iloc[-1] == pytest.approx(1, abs=0.03)


RANDOM = np.random.default_rng(0).normal(size=(3, 60))
STEP = np.arange(60.0) // 30


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "columns",
    [
        {"x": RANDOM[0], "u": RANDOM[1], "w": RANDOM[2]},
        {"x": RANDOM[0, :5], "u": RANDOM[1, :5], "w": RANDOM[2, :5]},
        {"x": RANDOM[0], "u": STEP, "w": 0 * STEP},
        {"x": 0 * STEP, "u": STEP, "w": RANDOM[0]},
        {"x": RANDOM[0].cumsum() * 1e12, "u": RANDOM[0] * 1e-12, "w": STEP},
        {
            "x": RANDOM[0].cumsum(),
            "y": RANDOM[1].cumsum(),
            "u": np.roll(RANDOM[0], -1),
            "w": np.roll(RANDOM[1], -1),
        },
    ],
)
def test_senseless_logs_still_give_a_machine_that_runs(columns):
    logs = read_logs(pd.DataFrame(columns), actions=["u", "w"])
    found, controller = clone(logs, insist=True)
    assert np.isfinite(
        [found.error, *controller.start().act(dict.fromkeys("xy", 0)).values()]
    ).all()


def test_noise_has_no_stages():
    logs = read_logs(pd.DataFrame(RANDOM.T, columns=["x", "y", "u"]), actions="u")
    assert learn_procedure(logs, Names(logs.table)) is None


def test_a_vehicle_that_runs_on_with_its_helm_amidships_has_not_paused():
    class Cruise(Skill):
        limits = {"helm": (-1, 1)}  # noqa: RUF012

        def start(self):
            return {"along": self.rng.uniform(0, 8), "course": 0.0}

        def law(self, along, course):
            return {"helm": 2 * ((along > 10) - course)}

        def move(self, s, helm):
            s["course"] += 0.1 * helm
            s["along"] += 0.1

    _, controller = clone(Cruise.logs())
    log = Cruise(100, state={"along": 1.0, "course": 0.0}).run(controller.start().act)
    assert log.along[(log.course > 0.1).idxmax()] == pytest.approx(10.1, abs=0.4)
