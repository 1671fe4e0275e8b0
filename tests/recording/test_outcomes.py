"""How runs end, what their logs say of it, and what to play next."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from example_controllers import by_hand, crane_controller

import skillclone
from skillclone.errors import LogError
from skillclone.plants.catalogue import BUILT_IN, open_plant
from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Ending
from skillclone.plants.success import succeeded
from skillclone.recording import views
from skillclone.recording.outcomes import Outcome, explanation, holding, outcome_of
from skillclone.recording.session import Phase, Session

CRANE = BUILT_IN["crane"]


def play(session, wish, steps=10_000):
    """Hold the first control as `wish` says of the state, and give the review."""
    session.start()
    while session.phase == Phase.PLAYING and session.drive.steps < steps:
        session.hold(0, wish(session.drive.state))
        session.tick()
    session.finish()
    return views.status(session)["outcome"]


def pumping(state):
    return 2 if state[1] >= 0 else 0


@pytest.mark.parametrize("late", [1, 9, 100, 333])
def test_the_hold_that_is_shown_is_the_least_that_succeeds(late):
    cube = BUILT_IN["ice-cube"]

    def arriving(held):
        states = np.c_[np.r_[np.ones(late), np.zeros(held + 1)], np.zeros(late + held + 1)]
        return Episode({"x_goal": 0.0}, states, np.zeros((late + held, 1)), Ending.STOPPED, None)

    held, needed = holding(cube, arriving(0))
    assert held == 0 and succeeded(cube, arriving(needed))
    if needed:
        assert not succeeded(cube, short := arriving(needed - 1))
        assert "had to stay there for" in explanation(cube, short, Outcome.MISSED)


@pytest.mark.parametrize(
    ("rewards", "good"),
    [([-1, -1, -1], True), ([1, 1, 1], False), ([2, -1, 100], True), ([-2, -1, -100], False)],
)
def test_rewards_tell_a_welcome_ending_from_a_fall(rewards, good):
    episode = Episode({}, np.zeros((4, 4)), np.zeros((3, 1)), Ending.STOPPED, sum(rewards))
    plant = open_plant("gym:CartPole-v1")
    assert outcome_of(plant, episode, np.array(rewards), by_hand=False).good is good


def test_rewards_and_endings_are_logged_and_used(tmp_path):
    with closing(Session(open_plant("gym:MountainCar-v0"), tmp_path)) as session:
        assert "left" in session.hands.controls[0].keys[0].label
        for wish, steps, text in (
            (pumping, 200, "Ended well"),
            (lambda state: 0, 200, "Time up"),
            (pumping, 30, "Finished early"),
        ):
            assert play(session, wish, steps)["text"] == text
            session.keep()
        kept = views.runs(session)["kept"]
    assert [run["outcome"] for run in kept] == ["ended well", "time up", "finished early"]
    assert all(run["reward"] == -run["steps"] for run in kept)
    assert [run["used"] for run in kept] == [True, True, False]  # -30 is not the best return
    logs = skillclone.read_logs(tmp_path, actions="action_0", time="t")
    assert logs.states == ("observation_0", "observation_1") and set(logs.rewards) == {-1}


@pytest.fixture
def read(monkeypatch):
    """The logs that each lesson would have learned from."""
    read = []

    def only_reading(logs, progress, **options):
        read.append(skillclone.read_logs(logs, **options))
        return crane_controller()

    monkeypatch.setattr("skillclone.learning.learn.learn", only_reading)
    return read


def test_runs_that_miss_are_cloned_for_the_plants_own_test_of_success(tmp_path, read):
    session = Session(CRANE, tmp_path)
    session.hold(1, 137.0)
    session.tick()
    session.hold(1, None)
    play(session, lambda state: 10.0, 120)
    session.keep()
    assert "None of these runs succeeds" in views.runs(session)["advice"]
    session.learn()
    session.lesson.join()
    assert read[0].goals == CRANE.goals | {"speed": 0, "swing": 0}
    assert read[0].tolerances == {"position": 0.5, "speed": 0.3, "swing": 0.02, "rope": 0.4}


def test_runs_with_and_without_rewards_are_cloned_together(tmp_path, read):
    with closing(Session(open_plant("gym:MountainCar-v0"), tmp_path)) as session:
        for _ in range(2):
            play(session, pumping)
            session.keep()
        older = session.logbook.kept()[0].path
        pd.read_csv(older).drop(columns=["reward", "ending"]).to_csv(older, index=False)
        session.learn()
        session.lesson.join()
        assert "hold no rewards" in views.runs(session)["advice"]
    assert (read[0].episode_count, read[0].rewards, len(read[0].states)) == (2, None, 2)


def test_runs_that_could_only_give_nonsense_get_advice_instead(tmp_path):
    session = Session(CRANE, tmp_path)
    for steps, advice in ((20, "too short"), (150, "No run moves hoist_force")):
        play(session, lambda state: 10.0, steps)
        session.keep()
        with pytest.raises(LogError, match=advice):
            session.learn()
    (tmp_path / "crane-003.csv").write_text("")
    assert "crane-003.csv is not a run" in views.runs(session)["advice"]
    session.include("crane-003.csv", False)
    assert "hoist_force" in views.runs(session)["advice"]


def test_every_discard_can_be_undone(tmp_path):
    session = Session(CRANE, tmp_path)
    for steps in (5, 7):
        play(session, lambda state: 1.0, steps)
        session.discard()
    for _ in range(3):
        session.undo()
    assert [run.steps for run in session.logbook.kept()] == [7, 5]


def test_a_clone_that_loses_control_is_given_a_cause(tmp_path):
    session = Session(CRANE, tmp_path)
    play(session, lambda state: 1.0, 5)
    session.keep()
    rules = "drive_force = 0*rope\nhoist_force = 0"
    session.clone = by_hand(rules, {"rope": (15, 35)}, CRANE.actuators, CRANE.sample_time)
    session.watch()
    while session.drive.running:
        session.tick()
    outcome = views.status(session)["outcome"]
    assert (outcome["won"], outcome["text"]) == (False, "Lost control")
    for words in ("rope went above its safe limit of 60 m", "limit of 70 kN", "showed of rope"):
        assert words in outcome["why"]
