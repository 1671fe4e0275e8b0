"""The recorder without a browser: keys, logs, cloning and the ghost."""

from contextlib import closing
from copy import copy

import gymnasium
import numpy as np
import pandas as pd
import pytest
from example_controllers import by_hand, crane_controller
from example_plants import python_tank
from keyboard_players import play

from skillclone.controllers.schema import Actuator
from skillclone.errors import InputError, LogError, OutputError, PlantError, SkillcloneError
from skillclone.plants.catalogue import BUILT_IN, open_plant
from skillclone.plants.controls import usual_controls
from skillclone.plants.plant import Ending, State
from skillclone.recording import views
from skillclone.recording.session import Phase, Session

CRANE = BUILT_IN["crane"]
HOLDING = CRANE.actuators[1].start


def ticks(session, count):
    for _ in range(count):
        session.tick()


def keep_a_fumble(session, steps=12):
    """Keeps a run of random presses, some far outside what the actuators can take."""
    chance = np.random.default_rng(0)
    session.start()
    for _ in range(steps):
        for control in range(len(session.plant.actuators)):
            session.hold(control, chance.choice([None, -1e9, 1e9, chance.normal()]))
        session.tick()
    session.finish()
    session.keep()
    return session.logbook.kept()[-1].path


@pytest.mark.parametrize("source", [*BUILT_IN, "gym:Pendulum-v1", "gym:CartPole-v1", python_tank])
def test_the_logged_actions_give_the_logged_states(source, tmp_path):
    plant = open_plant(source(tmp_path) if callable(source) else source)
    with closing(Session(plant, tmp_path / "runs")) as session:
        path = keep_a_fumble(session)
        _, actions = session.logbook.read(path)
    log = pd.read_csv(path, converters=dict.fromkeys(plant.columns, float))
    np.testing.assert_allclose(np.diff(log["t"]), plant.sample_time)
    for actuator, values in zip(plant.actuators, actions.T, strict=True):
        assert actuator.low <= values.min() < values.max() <= actuator.high
        assert not actuator.levels or set(values) <= set(actuator.levels)
    with closing(plant.begin([plant.draw(seed=1)], 1)) as simulation:
        for row, action in zip(log[[s.name for s in plant.states]].values, actions, strict=True):
            np.testing.assert_array_equal(simulation.state[:, 0], row)
            simulation.step(action)


@pytest.mark.parametrize("name", ["crane", "ice-cube", "acrobot"])
def test_the_arrow_keys_are_enough_to_reach_the_goal(name, tmp_path):
    session = Session(BUILT_IN[name], tmp_path)
    play(session)
    assert views.status(session)["outcome"] == {"won": True, "text": "Goal reached", "why": ""}


def test_the_arrow_keys_are_enough_to_keep_the_pole_up(tmp_path):
    session = Session(BUILT_IN["cart-pole"], tmp_path)
    play(session)
    assert session.drive.ending == Ending.TIME_UP


def test_a_key_builds_up_and_lets_go_at_once(tmp_path):
    session = Session(CRANE, tmp_path)
    ticks(session, 3)
    assert session.drive.steps == 0
    session.hold(0, 10.0)
    ticks(session, 5)
    session.hold(0, -10.0)
    ticks(session, 1)
    session.hold(0, None)
    ticks(session, 1)
    session.hold(0, 10.0)
    session.hold(0, None)  # a tap between two steps
    ticks(session, 2)
    drive, hoist = session.drive.episode().actions.T
    assert drive.tolist() == [2.5, 5, 7.5, 10, 10, -2.5, 0, 2.5, 0]
    assert set(hoist) == {HOLDING}


def test_left_alone_the_hoist_holds_the_load(tmp_path):
    session = Session(CRANE, tmp_path)
    rope = session.drive.readings["rope"]
    session.start()
    ticks(session, 300)
    assert session.drive.readings["rope"] == pytest.approx(rope)


def test_usual_controls_reach_every_level_and_share_no_key():
    levelled = [Actuator("a", 0, n - 1, levels=tuple(range(n))) for n in (2, 3, 4, 20)]
    for actuators in [levelled, *([each] for each in levelled)]:
        controls = list(usual_controls(actuators))
        codes = [key.code for control in controls for key in control.keys if key.code]
        assert len(codes) == len(set(codes)) > 1
        for actuator, control in zip(actuators, controls, strict=True):
            reached = {control.rest, *(key.value for key in control.keys)} - {None}
            assert reached == set(actuator.levels)
    (endless,) = usual_controls([Actuator("u", -np.inf, np.inf)])
    assert [key.value for key in endless.keys] == [-1, 1]


def test_kept_runs_are_never_overwritten(tmp_path):
    first, second = Session(CRANE, tmp_path), Session(CRANE, tmp_path)
    (tmp_path / "crane-002.csv").write_text("mine")
    paths = [keep_a_fumble(first, 5), keep_a_fumble(second, 7)]
    assert [path.name for path in paths] == ["crane-003.csv", "crane-004.csv"]
    assert [len(pd.read_csv(path)) for path in paths] == [5, 7]
    assert (tmp_path / "crane-002.csv").read_text() == "mine"
    assert len(Session(CRANE, tmp_path).logbook.kept()) == 3


def test_discarded_and_empty_runs_leave_nothing(tmp_path):
    session = Session(CRANE, tmp_path)
    for steps, decide in ((5, session.discard), (0, session.keep)):
        session.start()
        ticks(session, steps)
        session.finish()
        decide()
        assert session.phase == Phase.READY
    assert not list(tmp_path.iterdir())


def test_a_run_that_cannot_be_written_stays_under_review(tmp_path):
    session = Session(CRANE, tmp_path / "runs")
    (tmp_path / "runs").rmdir()
    with pytest.raises(OutputError, match="Cannot write"):
        keep_a_fumble(session)
    (tmp_path / "runs").mkdir()
    session.keep()
    assert len(pd.read_csv(session.logbook.kept()[0].path)) == 12


def test_a_clone_of_key_presses_reaches_a_moved_goal_with_a_changed_load(tmp_path):
    session = Session(CRANE, tmp_path)
    for _ in range(3):
        play(session)
        last = session.drive.episode()
        session.keep()
    session.learn()
    session.lesson.join()
    session.tick()
    assert session.phase == Phase.WATCHING
    ticks(session, 200)
    np.testing.assert_array_equal(session.ghost.state, last.states[200])
    before = session.drive.state
    session.move("position_goal", 45.0)
    session.move("load", 15.0)
    np.testing.assert_array_equal(session.drive.state, before)
    ticks(session, CRANE.steps)
    assert session.drive.readings["position"] == pytest.approx(45, abs=0.5)
    assert session.drive.readings["load"] == 15
    np.testing.assert_array_equal(session.ghost.state, last.states[-1])


def test_a_failed_lesson_says_why_and_lets_play_go_on(tmp_path):
    session = Session(CRANE, tmp_path)
    with pytest.raises(LogError, match="keep it first"):
        session.learn()
    path = keep_a_fumble(session, 120)
    pd.read_csv(path).drop(columns="t").to_csv(path, index=False)
    session.learn()
    session.lesson.join()
    with pytest.raises(SkillcloneError, match="'t'"):
        session.tick()
    assert session.phase == Phase.READY


def test_no_ghost_disturbs_the_clone_in_an_environment_object(tmp_path):
    environment = gymnasium.make("Pendulum-v1")
    plant = open_plant(environment)
    with closing(Session(plant, tmp_path)) as session:
        keep_a_fumble(session)
        session.clone = by_hand("action_0 = 0", {}, plant.actuators, plant.sample_time)
        session.watch()
        ticks(session, 3)
        assert session.ghost is None
        assert session.drive.state[-1] == pytest.approx(environment.unwrapped.state[-1])


def test_the_ghost_of_a_renamed_run_starts_where_that_run_did(tmp_path):
    session = Session(CRANE, tmp_path)
    start = session.drive.state
    keep_a_fumble(session).rename(tmp_path / "crane-009.csv")
    session.clone = crane_controller()
    session.watch()
    np.testing.assert_array_equal([session.ghost.state, session.drive.state], [start, start])


def test_requests_for_what_does_not_exist_are_refused(tmp_path):
    session = Session(CRANE, tmp_path)
    with pytest.raises(InputError, match="no control -1"):
        session.hold(-1, 1.0)
    with pytest.raises(InputError, match="no pace 0"):
        session.set_pace(0)
    with pytest.raises(InputError, match="no slider 'swing'"):
        session.move("swing", 1.0)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_picture_keeps_its_shapes_and_moves_them(name, tmp_path):
    session = Session(BUILT_IN[name], tmp_path)
    before = views.scene(session)["look"]["picture"].shapes
    session.hold(0, 1.0)
    ticks(session, 10)
    after = views.scene(session)["look"]["picture"].shapes
    pairs = list(zip(before, after, strict=True))
    assert all((a.kind, len(a.points)) == (b.kind, len(b.points)) for a, b in pairs)
    assert all(a != b for a, b in pairs if a.tone == "load")
    assert {"goal", "load"} <= {shape.tone for shape in after}


def test_a_plant_too_wide_to_log_is_refused(tmp_path):
    wide = copy(CRANE)
    wide.states = tuple(State(f"pixel_{index}") for index in range(3000))
    with pytest.raises(PlantError, match="3,000 values"):
        Session(wide, tmp_path)


def test_an_environment_restarts_for_a_slider_and_has_a_ghost_only_from_the_same_start(tmp_path):
    plant = open_plant("gym:Pendulum-v1")
    with closing(Session(plant, tmp_path)) as session:
        path = keep_a_fumble(session)
        session.clone = by_hand("action_0 = 0", {}, plant.actuators, plant.sample_time)
        session.watch()
        ticks(session, 3)
        session.move("g", 1e9)
        assert (session.drive.steps, session.drive.conditions["g"]) == (0, 14)
        assert session.ghost.conditions["g"] == 10
        path.rename(path.with_stem(path.stem.replace("001", "002")))
        session.watch()
        assert session.ghost is None and session.drive.conditions["g"] == 14
