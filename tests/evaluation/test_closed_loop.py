import json
import math
import pickle

import numpy as np
import pytest
from example_controllers import by_hand, crane_controller
from example_plants import fmu_tank, python_tank
from scipy import stats
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.controllers.schema import Actuator
from skillclone.errors import OptionError, PlantError
from skillclone.evaluation import closed_loop
from skillclone.evaluation.closed_loop import evaluate
from skillclone.evaluation.estimates import mean_of, share_of
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.equations import EquationPlant
from skillclone.plants.plant import Ending, State

U = Actuator("u", -1e300, 1e300)


class Mass(EquationPlant):
    name = "mass"
    states = (State("x", goal=(1, 1), tolerance=0.05), State("v"))
    actuators = (U,)
    sample_time = 0.005
    steps = 3000
    batch = 8

    def rates(self, state, action, p):
        return state[1], action[0]


def on_mass(rule, sensors=("x", "v", "x_goal"), actuator=U, sample_time=0.005, **rest):
    return by_hand(rule, dict.fromkeys(sensors, (-1, 1)), [actuator], sample_time, **rest)


def tank_controller():
    sensors, pump = {"Level": (0, 5), "wanted": (0, 5)}, [Actuator("pump", -2, 2)]
    return by_hand("pump = 5*(wanted - Level)", sensors, pump, 0.1, goals=(("Level", "wanted"),))


def test_intervals_agree_with_scipy():
    for hits in (0, 7, 20):
        ours = share_of([True] * hits + [False] * (20 - hits))
        wilson = stats.binomtest(hits, 20).proportion_ci(method="wilson")
        assert (ours.low, ours.high) == pytest.approx(wilson)
    ours = mean_of([-1, 2, 4])
    assert (ours.low, ours.high) == pytest.approx(
        stats.ttest_1samp([-1, 2, 4], 0).confidence_interval()
    )


def test_figures_match_the_textbook_for_a_damping_ratio_of_a_half():
    (point,) = evaluate(on_mass("u = x_goal - x - v"), Mass, episodes=1).points
    assert point.success.mean == 1
    assert point.overshoot["x"].mean == pytest.approx(math.exp(-math.pi / 3**0.5), rel=0.01)
    assert point.settling_time.mean == pytest.approx(5.29, rel=0.01)
    assert point.effort["u"].mean == pytest.approx((0.5 / 15) ** 0.5, rel=0.01)
    (trajectory,) = point.trajectories
    assert point.out_of_range == np.mean(trajectory.table["x"] > 1) > 0
    assert (len(trajectory.time), len(trajectory.table["u"])) == (3001, 3000)


@pytest.mark.parametrize(
    ("rule", "ending"),
    [("u = 1e4*(x + 1)", Ending.DIVERGED), ("u = sqrt(0.5 - x)", Ending.UNDEFINED)],
)
def test_a_runaway_is_a_result(rule, ending):
    evaluation = evaluate(on_mass(rule), Mass, episodes=2)
    assert (evaluation.success, evaluation.points[0].endings) == (0, {ending: 2})
    (point,) = json.loads(evaluation.to_json(), parse_constant=pytest.fail)["points"]
    assert (point["settling_time"], point["endings"]) == (None, {ending.value: 2})


def test_a_sweep_tries_every_combination_in_jobs_that_can_travel(monkeypatch):
    options = {"episodes": 4, "sweep": {"load": [14, 25], "position_goal": [30, 80]}}
    evaluation = evaluate(crane_controller(), "crane", **options)
    results = [(*point.settings.values(), point.success.mean) for point in evaluation.points]
    assert results == [(14, 30, 1), (14, 80, 1), (25, 30, 0), (25, 80, 0)]  # 25 t is too heavy
    assert evaluation.points[1].trajectories[0].table["position"][-1] == pytest.approx(80, abs=0.5)
    run_job = closed_loop.run_job
    monkeypatch.setattr(
        closed_loop, "run_job", lambda job: run_job(pickle.loads(pickle.dumps(job)))
    )
    assert evaluate(crane_controller(), "crane", **options).to_json() == evaluation.to_json()


def test_the_seed_decides_the_episodes_of_an_operator():
    plant = BUILT_IN["cart-pole"]
    first, again, other = (evaluate(plant.operator, plant, episodes=3, seed=s) for s in (1, 1, 2))
    assert first.points[0].effort == again.points[0].effort != other.points[0].effort


def test_words_match_by_spelling_and_a_constant_goal_is_kept():
    push = Actuator("push", 0, 1, levels=(0, 1), labels=("right", "left"))
    controller = on_mass("push = x + 0.5*v > 3", ("x", "v"), push, 0.02, goals=(("x", 3.0),))
    assert evaluate(controller, "ice-cube", episodes=5, steps=600).success == 1
    assert evaluate(controller, "ice-cube", episodes=5, settings={"x_goal": 0}).success == 0


def test_gymnasium_matches_by_position():
    push, columns = Actuator("push", 0, 2, levels=(0, 2)), ("place", "speed")
    pumping = on_mass("push = 2*(speed > 0)", ["speed"], push, 1.0, columns=columns)
    (point,) = evaluate(pumping, "gym:MountainCar-v0", episodes=5).points
    assert -180 < point.reward.mean < -90
    assert (point.success, point.endings) == (None, {Ending.STOPPED: 5})
    assert list(point.trajectories[0].table) == ["place", "speed", "push"]
    with pytest.raises(PlantError, match=r"holds 4 value.*had 2: 'place', 'speed'"):
        evaluate(pumping, "gym:CartPole-v1")


def test_an_environment_may_report_success():
    source = "gym:skillclone.plants.environment:skillclone/crane-v0"
    assert evaluate(crane_controller(), source, episodes=1).success == 1


def test_a_python_plant_supplies_the_set_point_under_another_name(tmp_path):
    evaluation = evaluate(tank_controller(), python_tank(tmp_path), episodes=3)
    assert evaluation.success == 1
    assert evaluation.criterion.startswith("level within 0.1 of level_goal")


def test_an_fmu_takes_its_set_point_and_spare_inputs_from_settings(tmp_path):
    fmu = fmu_tank(tmp_path)
    with pytest.raises(PlantError, match="--set wanted="):
        evaluate(tank_controller(), fmu)
    with pytest.raises(OptionError, match="the controller sets it"):
        evaluate(tank_controller(), fmu, settings={"wanted": 3, "pump": 1})
    options = {"episodes": 2, "settings": {"wanted": 3, "rain": 0.2}, "sweep": {"leak": [0.1, 0.5]}}
    points = evaluate(tank_controller(), fmu, **options).points
    finals = [point.trajectories[0].table["level"][-1] for point in points]
    assert finals == pytest.approx([15.2 / 5.1, 15.2 / 5.5])
    assert [point.success.mean for point in points] == [1, 0]
    assert evaluate(tank_controller(), fmu, tolerances={"level": 0.3}, **options).success == 1


@pytest.mark.parametrize(
    ("controller", "plant", "complaint"),
    [
        (on_mass("u = x", sample_time=1.0), Mass, "acts every 1 .* steps every 0.005"),
        (on_mass("u = z", ["z"]), Mass, "reads 'z'.*It has: 'x', 'v', 'x_goal'"),
        (on_mass("w = x", actuator=Actuator("w", 0, 1)), Mass, "no actuator 'w'.*'u'"),
        (
            on_mass("push = x", actuator=Actuator("push", 0, 1)),
            "ice-cube",
            "one of 'left', 'right'",
        ),
        (
            on_mass("drive_force = 1", [], Actuator("drive_force", 0, 1)),
            "crane",
            "set 'hoist_force'",
        ),
    ],
)
def test_a_mismatch_is_named(controller, plant, complaint):
    with pytest.raises(PlantError, match=complaint):
        evaluate(controller, plant)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("", "either --plant"),
        ("--plant crane --time t", "--time goes with --logs"),
        ("--logs a.csv --seed 1", "need --plant"),
        ("--plant crane --set load", "Write --set as"),
        ("--plant crane --set load=nan", "finite number"),
        ("--plant crane --set lode=1", "no start, goal or parameter 'lode'"),
        ("--plant crane --set load=1 --sweep load=1,2", "both set and swept"),
        ("--plant crane --tolerance swing=0", "positive"),
        ("--plant crane --episodes 0", "number of episodes"),
        ("--plant crane --steps 99999999", "1,000,000 steps"),
        ("--plant crane --seed -1", "negative"),
    ],
)
def test_the_command_refuses_bad_options(arguments, complaint, tmp_path):
    crane_controller().save(tmp_path / "c.json")
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "c.json"), *arguments.split()])
    assert isinstance(result.exception, OptionError)
    assert complaint in str(result.exception)


def test_the_command_prints_text_or_json(tmp_path):
    crane_controller().save(tmp_path / "c.json")
    options = "--plant crane --episodes 4 --set position_goal=40:50 --sweep load=12,25"
    command = ["evaluate", str(tmp_path / "c.json"), *options.split()]
    assert "12    100% (51% to 100%)" in CliRunner().invoke(app, command).output
    points = json.loads(CliRunner().invoke(app, [*command, "--json"]).output)["points"]
    assert [point["success"]["mean"] for point in points] == [1, 0]
