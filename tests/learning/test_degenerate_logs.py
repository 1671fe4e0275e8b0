"""Logs whose odd shape could mislead one stage of learning."""

import numpy as np
import pandas as pd
import pytest

import skillclone
from skillclone.expr.parsing import parse
from skillclone.logs.reading import read_logs
from skillclone.preprocessing.episodes import event_flags, good_episodes
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.standins import stand_in

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROLES = {"actions": "u", "episode": "run", "time": "t", "goals": {"x": "goal"}}


def sled(episodes=4, rows=60):
    """A simulated operator who pushes a mass to its goal."""
    rng, table = np.random.default_rng(0), []
    for run in range(episodes):
        x, v, goal = rng.uniform(1, 2) * (-1) ** run, 0.0, rng.uniform(-0.5, 0.5)
        for row in range(rows):
            u = -2 * (x - goal) - 2 * v + 0.15 * rng.normal()
            table.append((run, 0.1 * row, x, v, goal, u))
            v += 0.1 * u
            x += 0.1 * v
    return pd.DataFrame(table, columns=["run", "t", "x", "v", "goal", "u"])


def with_false_starts(log, count):
    return pd.concat([log, *(log[:1].assign(run=100 + each) for each in range(count))])


def studied(log, **roles):
    logs = read_logs(log, **(ROLES | roles))
    return study_logs(logs, Names(logs.table))


def test_a_flag_is_an_event_only_if_the_operator_stops_steering():
    log = sled().assign(lamp=lambda log: (log.t > 2) * 1.0)
    assert event_flags(read_logs(log, **ROLES)) == []
    log["u"] *= 1 - log.lamp
    assert event_flags(read_logs(log, **ROLES)) == ["lamp"]


def test_false_starts_do_not_win_by_costing_little():
    log = with_false_starts(sled(), 6).assign(reward=-1.0)
    good, _ = good_episodes(read_logs(log, reward="reward", **ROLES))
    assert np.diff(good.edges).tolist() == [60] * 4


def test_good_episodes_too_short_to_show_a_task_are_not_rehearsed():
    log = sled()
    log = pd.concat([log, *(log[58:60].assign(run=100 + each) for each in range(130))])
    seen = studied(log.assign(reward=-1.0), reward="reward")
    assert "too short" in seen.obstacle


def test_false_starts_do_not_spoil_validation():
    log = with_false_starts(sled(1), 2).assign(u=lambda log: -2 * log.x - 2 * log.v)
    controller = skillclone.learn(log, **(ROLES | {"goals": {}}), formulation="state")
    assert controller.verdict.contenders[0].fit > 0.99


def test_an_exact_law_along_one_path_has_no_reaction_delay():
    x = 1.5 * 0.8 ** np.arange(100)
    controller = skillclone.learn(pd.DataFrame({"x": x, "u": -2 * x}), actions="u")
    assert controller.start().act({"x": 1.0})["u"] == pytest.approx(-2)


@pytest.mark.parametrize("model", ["tree", "equation"])
def test_words_are_not_averaged(model):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 600)
    meant = np.select([x < -0.3, x > 0.3], ["left", "right"], "stay")
    log = pd.DataFrame({"x": x, "u": np.where(rng.random(600) < 0.3, "stay", meant)})
    controller = skillclone.learn(log, actions="u", model=model)
    assert np.mean(controller.replay(log)["u"] == meant) > 0.9


def test_a_dropped_echo_follows_its_source_in_rehearsal():
    seen = studied(sled().assign(x_cm=lambda log: 100 * log.x))
    assert stand_in(seen, "x_cm") == parse("100*x", ["x"])


def test_states_that_share_a_set_point_are_rehearsed_to_one_value():
    seen = studied(sled().assign(y=lambda log: log.x), goals={"x": "goal", "y": "goal"})
    goals = LearnedPlant(seen, 0).batch(0).scenarios.course.goals
    assert (goals["x"] == goals["y"]).all()


def test_a_stuck_goal_state_among_idle_columns_is_survived():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"x": 1.0, "hum": rng.normal(size=300), "u": rng.normal(size=300)})
    assert skillclone.learn(log, actions="u", goals={"x": 0}).verdict.trust == "unchecked"


def test_an_actuator_left_at_a_huge_value_stays_there():
    log = sled().assign(w=1e9)
    controller = skillclone.learn(log, **(ROLES | {"actions": ["u", "w"]}))
    assert (controller.replay(log)["w"] == 1e9).all()
