"""Set-points, parameters and outside inputs that change during an episode."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from example_controllers import by_hand, crane_controller
from example_plants import fmu_tank
from typer.testing import CliRunner

from skillclone import (
    Actuator,
    EquationPlant,
    LogError,
    Operator,
    OptionError,
    Plant,
    PlantError,
    Simulation,
    State,
    evaluate,
)
from skillclone.cli.main import app


class Boat(EquationPlant):
    name = "boat"
    states = (State("x", goal=(1, 1), tolerance=0.05),)
    actuators = (Actuator("u", -99, 99), Actuator("oar", -1, 1))
    parameters = {"current": 0.0}  # noqa: RUF012
    sample_time = 0.1
    steps = 200

    def rates(self, state, action, p):
        return [action[0] + action[1] + p.current]


class Fleet(Boat):
    batch = 8


def steering(rule, sensors=("x", "wanted"), action="u", state="x"):
    ranges, actuators = dict.fromkeys(sensors, (-99, 99)), [Actuator(action, -99, 99)]
    return by_hand(f"{action} = {rule}", ranges, actuators, 0.1, goals=((state, "wanted"),))


PROPORTIONAL = steering("2*(wanted - x)")


def sail(controller=PROPORTIONAL, plant=Boat, **options):
    return evaluate(controller, plant, **{"episodes": 2, "settings": {"oar": 0}} | options)


def table_of(evaluation):
    return evaluation.points[0].trajectories[0].table


def test_success_is_judged_against_the_moving_goal():
    ramp = {"wanted": lambda t: 0.5 * t}
    lagging = sail(series=ramp)
    table, (point,) = table_of(lagging), lagging.points
    assert table["x_goal"] == pytest.approx(0.05 * np.arange(201))
    assert table["x_goal"][-1] - table["x"][-1] == pytest.approx(0.25)  # the slope over the gain
    assert point.tracking_error["x"].mean == pytest.approx(0.25, rel=0.03)
    assert (lagging.success, point.overshoot) == (0, {})
    assert sail(steering("2*(wanted - x) + change(wanted)/0.1"), series=ramp).success == 1


@pytest.mark.parametrize("plant", [Boat, Fleet])
def test_a_parameter_reaches_the_plant_and_the_controller_at_the_same_step(plant):
    series = {"current": [0, 1, -2, 4, 0]}
    drifting = table_of(sail(steering("0"), plant, series=series))
    assert drifting["x"] == pytest.approx([0, 0, 0.1, -0.1, 0.3])
    assert drifting["current"].tolist() == series["current"]
    assert not table_of(sail(steering("-current", ["current"]), plant, series=series))["x"].any()


def test_a_series_holds_a_spare_actuator_and_feeds_a_column_that_the_plant_lacks():
    series = {"oar": [1, 0, 0], "Radio": [0, 30, 0]}
    table = table_of(sail(steering("radio", ["radio"]), settings={}, series=series))
    assert table["x"] == pytest.approx([0, 0.1, 3.1])


def test_steps_cuts_a_series_short_or_holds_its_last_value():
    for steps, goals in ((1, [1, 2]), (4, [1, 2, 3, 3, 3])):
        assert table_of(sail(series={"x_goal": [1, 2, 3]}, steps=steps))["x_goal"].tolist() == goals


def test_an_operator_sees_the_series():
    operator = Operator(lambda seen: [-seen["current"], 0])
    assert not table_of(evaluate(operator, Boat, series={"current": math.sin}))["x"].any()


def test_a_heavier_load_in_mid_air_defeats_a_clone_of_the_crane():
    loads = [{"load": lambda t, late=late: 14 if t < 40 else late} for late in (16, 25)]
    assert evaluate(crane_controller(), "crane", episodes=4, series=loads).success == 0.5


def test_the_rows_of_a_log_hold_until_the_next_and_its_other_columns_are_left_alone():
    columns = {"t": [7, 7.2, 7.301, 7.5], "Wanted": [1, 2, None, 4], "x": 9, "u": 9, "oar": 9}
    evaluation = sail(series=pd.DataFrame(columns), time="t")
    assert table_of(evaluation)["x_goal"].tolist() == [1, 1, 2, 2, 2, 4]
    assert evaluation.notes == ("Driven by series: 'x_goal'.",)


def test_episodes_take_the_episodes_of_a_log_in_turn_on_any_number_of_workers(tmp_path):
    log = pd.DataFrame({"run": [1] * 3 + [2] * 60, "wanted": [5] * 3 + [1] + [2] * 59})
    options = {"series": log, "episode": "run", "episodes": 4, "sweep": {"leak": [0, 0.01]}}
    loop = steering("2*(wanted - level)", ["level", "wanted"], "pump", "level"), fmu_tank(tmp_path)
    here = evaluate(*loop, **options)
    assert [len(each.time) for each in here.points[0].trajectories] == [60, 60, 3, 3]
    assert evaluate(*loop, **options, workers=2).to_json() == here.to_json()


def test_an_fmu_takes_series_for_inputs_and_tunable_parameters(tmp_path):
    fmu, idle = fmu_tank(tmp_path), steering("0", ["wanted"], "pump", "level")
    series = {"wanted": [1, 1, 1], "rain": [0, 3, 0], "leak": [0, 1, 0]}
    assert table_of(evaluate(idle, fmu, series=series))["level"] == pytest.approx([1, 1, 1.2])
    with pytest.raises(PlantError, match="fixes 'brim' when it starts"):
        evaluate(idle, fmu, series=series | {"brim": [5, 6, 7]})


@pytest.mark.parametrize(("gain", "success"), [(8, 1), (0.5, 0)])
def test_without_a_tolerance_a_tracker_is_judged_by_how_far_its_goal_moves(tmp_path, gain, success):
    tracker = steering(f"{gain}*(wanted - level)", ["level", "wanted"], "pump", "level")
    evaluation = evaluate(tracker, fmu_tank(tmp_path), series={"wanted": lambda t: 1 + t})
    assert evaluation.success == success
    assert "its goal's range" in evaluation.criterion


def test_an_environment_leaves_series_to_the_controller():
    columns = ("cos", "sin", "rate", "bias")
    controller = by_hand("u = bias", {"bias": (0, 1)}, [Actuator("u", -2, 2)], columns=columns)
    series = {"bias": [0.5, -0.5, 0]}
    assert table_of(evaluate(controller, "gym:Pendulum-v1", series=series))["u"][1] == -0.5
    with pytest.raises(PlantError, match="cannot change 'g' during an episode"):
        evaluate(controller, "gym:Pendulum-v1", series=series | {"g": [9, 8, 7]})


def test_a_simulator_of_ones_own_is_told_of_each_change():
    told = []

    class Told(Simulation):
        def vary(self, parameters):
            told.append(parameters)

        def _advance(self, actions):
            return self.state

    class Wrapped(Plant):
        states, actuators, sample_time = Boat.states, Boat.actuators, Boat.sample_time
        parameters = Boat.parameters

        def begin(self, conditions, seed=0):
            told.append(conditions[0]["current"])
            return Told(self, np.zeros((1, 1)))

    sail(plant=Wrapped, episodes=1, series={"current": [3, 3, 4, 4, 4], "wanted": range(5)})
    assert told == [3, {"current": 4}]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"series": {"wind": [1, 2]}}, "no set-point, parameter or input 'wind'.*'current'"),
        ({"series": {"x": [1, 2]}}, "it is a state"),
        ({"series": {"u": [1, 2]}}, "the controller sets it"),
        ({"series": {"oar": [1, 2]}}, "also set or swept"),
        ({"series": {"wanted": [1, 2], "x_goal": [3, 4]}}, "two series for 'x_goal'"),
        ({"series": [{"wanted": [1, 2]}, {"current": [1, 2]}]}, "Only some of the series"),
        ({"series": {"current": 3}}, "A constant is a setting"),
        ({"series": {"current": [1, math.nan]}}, "nan at step 1"),
        ({"series": {"current": lambda t: 1 / t}}, "ZeroDivisionError"),
        ({"series": [{"current": [1, 2]}] * 3}, "at least as many episodes"),
        ({"series": {"current": [1, 2]}, "time": "t"}, "describes a file"),
        ({"series": pd.DataFrame({"wind": [2, 1]})}, "No column of the log"),
        ({"series": pd.DataFrame({"t": [0, 5], "wanted": [1, 2]})}, "--time t"),
        ({"series": pd.DataFrame({"t": [0, 1e9], "wanted": [1, 2]}), "time": "t"}, "1,000,000"),
        ({"series": pd.DataFrame({"t": [0, 1], "wanted": [None, 2]}), "time": "t"}, "row 1"),
        ({"serie": {}}, "no option 'serie'"),
    ],
)
def test_a_bad_series_is_refused_with_its_cause(options, complaint):
    with pytest.raises((OptionError, LogError), match=complaint):
        sail(**options)


def test_the_command_reads_series_from_files_and_reports_on_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crane_controller().save("c.json")
    for name, last in (("a", 40), ("b", 10)):
        (tmp_path / f"{name}.csv").write_text(f"t,position_goal\n0,20\n30,{last}\n130,{last}\n")
    words = "evaluate c.json --plant crane --episodes 2 --series a.csv b.csv --time t"
    assert "position tracking error" in CliRunner().invoke(app, words.split()).output
    result = CliRunner().invoke(app, [*words.split(), "--json", "--report", "c.html"])
    (point,) = json.loads(result.stdout)["points"]
    assert (point["success"]["mean"], point["longest"]) == (1, 1300)
    assert point["settling_time"]["mean"] > 30
    assert "position tracking error" in (tmp_path / "c.html").read_text()
