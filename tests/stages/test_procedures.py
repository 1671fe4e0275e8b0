"""Closed loop, on episodes that the learner never saw."""

from itertools import groupby

import numpy as np
import pytest
from staged_tasks import Buoys, Crossing, Fetch, Filler, Kiln, Sump, clone
from toy_logs import CART, cart_logs

from skillclone.expr.parsing import parse
from skillclone.logs.reading import read_logs
from skillclone.program.builder import Names
from skillclone.stages import learn_procedure

UNSEEN = range(100, 105)


@pytest.fixture(scope="module")
def fetch():
    return clone(Fetch.logs(8))


def stages_visited(controller, episode, **options):
    run, seen = controller.start(), []

    def policy(readings):
        actions = run.act(readings)
        seen.append(run.stage)
        return actions

    log = episode.run(policy, **options)
    return [stage for stage, _ in groupby(seen)], log


def test_it_fetches_in_the_operators_three_stages(fetch):
    found, controller = fetch
    assert found.stage_count == 3
    assert found.error < 0.2 * found.one_law_error
    for seed in UNSEEN:
        visited, log = stages_visited(controller, Fetch(seed))
        assert visited == [1, 2, 3]
        assert Fetch.miss(log) < 0.08


def test_it_reads_as_the_operators_procedure(fetch):
    found, controller = fetch
    assert found.sentences[0].startswith("Bring x to box_x and y to box_y; set grip to 0, until")
    assert "until jaws is under 0.3" in found.sentences[1]
    assert "    vx = 3*(shelf_x - x)" in str(controller).splitlines()


def test_it_goes_back_for_a_box_that_slips(fetch):
    visited, log = stages_visited(fetch[1], Fetch(100, slip=65), steps=250)
    assert visited == [1, 2, 3, 1, 2, 3]
    assert Fetch.miss(log) < 0.08


def test_no_stage_waits_for_ever(fetch):
    run, stuck = fetch[1].start(), Fetch(100).state
    stages = {run.act(stuck) and run.stage for _ in range(400)}
    assert stages == {1, 2, 3}


def test_names_and_order_of_columns_mean_nothing(fetch):
    frames = [Fetch(seed).run() for seed in range(8)]
    states = [name for name in frames[0] if name not in Fetch.limits]
    hidden = {name: f"c{index}" for index, name in enumerate(reversed(states))}
    logs = Fetch.read([f[[*hidden, *Fetch.limits]].rename(columns=hidden) for f in frames])
    assert clone(logs)[0].error == pytest.approx(fetch[0].error, rel=0.2)


def test_a_cycle_gives_hysteresis():
    found, controller = clone(Sump.logs(3))
    log = Sump(100).run(controller.start().act)
    assert found.stage_count == 2
    assert log.level[100:].min() == pytest.approx(3, abs=0.4)
    assert log.level[100:].max() == pytest.approx(8, abs=0.4)


@pytest.mark.parametrize("gain", [5.0, 4.0])
def test_a_recipe_soaks_and_cools_even_in_a_weaker_kiln(gain):
    _, controller = clone(Kiln.logs(4))
    heat = Kiln(100, gain=gain).run(controller.start().act, steps=600).heat
    assert np.sum(abs(heat - 300) < 6) == pytest.approx(125, abs=25)
    assert heat.diff().max() < 2.5
    assert heat.iloc[-1] == pytest.approx(200, abs=2)


def test_a_boat_steers_for_each_place_despite_a_bent_rudder():
    _, controller = clone(Buoys.logs())
    for seed in UNSEEN:
        log = Buoys(seed, drift=0.05).run(controller.start().act)
        assert np.hypot(log.east, log.north - 8).min() < 1
        assert np.hypot(log.east + 7, log.north - 5).iloc[-1] < 0.6


def test_a_car_stops_at_a_line_and_waits_for_a_signal():
    _, controller = clone(Crossing.logs())
    log = Crossing(100, green=280).run(controller.start().act, steps=340)
    assert log.place[200:280].abs().max() < 0.2
    assert log.speed.iloc[-1] == pytest.approx(2, abs=0.1)


def test_a_ramp_runs_to_its_end():
    found, controller = clone(Filler.logs())
    log = Filler(100).run(controller.start().act)
    assert found.sentences[0].startswith("Ramp valve up")
    assert log.valve[[10, 20, 40]].tolist() == pytest.approx([2, 4, 6], abs=0.2)
    assert log.weight.iloc[-1] == pytest.approx(40, abs=1)


def test_background_knowledge_serves_as_a_test():
    class Squared(Sump):
        def start(self):
            return super().start() | {"area": self.rng.uniform(0.5, 2)}

        def law(self, level, area):
            return super().law(level * area)

    found, _ = clone(Squared.logs(), features=[parse("level*area")])
    assert all("level*area" in sentence for sentence in found.sentences)


def test_it_gives_up_where_one_law_does_the_job():
    logs = read_logs(cart_logs(), **CART)
    assert learn_procedure(logs, Names(logs.table)) is None
