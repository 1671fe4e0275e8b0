"""An exported FMU, as a simulator uses it."""

import math
import subprocess
from contextlib import contextmanager

import fmpy
import numpy as np
import pytest
from compiling import needs_c
from example_controllers import by_hand, crane_controller, staged_controller
from fmpy.fmi1 import FMICallException
from msgspec.structs import replace

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.errors import ExportError

pytestmark = needs_c

COUNTER = by_hand("n = previous(n) + x", {"x": (0, 2)}, [Actuator("n", 0, 1e6)], 0.1)


@contextmanager
def running(controller, folder, start=0.0):
    """The FMU, initialised, and the value reference of each name."""
    (path,) = skillclone.export(controller, "fmu", folder).files
    description = fmpy.read_model_description(path)
    unit = fmpy.instantiate_fmu(fmpy.extract(path, folder / "fmu"), description, "CoSimulation")
    unit.setupExperiment(startTime=start)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    yield unit, {each.name: each.valueReference for each in description.modelVariables}
    unit.terminate()
    unit.freeInstance()


def test_the_crane_arrives_as_it_does_under_the_library(tmp_path):
    controller, plant = crane_controller(), skillclone.open_plant("crane")
    (point,) = skillclone.evaluate(controller, plant, episodes=1).points
    table = point.trajectories[0].table
    conditions = {**plant.parameters, **{name: table[name][0] for name in controller.inputs}}
    states = [state.name for state in plant.states]
    simulation, path = plant.begin([conditions]), []
    with running(controller, tmp_path) as (unit, at):
        for step in range(len(table["position"])):
            readings = conditions | dict(zip(states, simulation.state[:, 0], strict=True))
            path.append(readings["position"])
            unit.setReal(
                [at[x] for x in controller.inputs], [readings[x] for x in controller.inputs]
            )
            unit.doStep(0.1 * step, 0.1)
            simulation.step(np.array(unit.getReal([at[x] for x in controller.actions]))[:, None])
    assert path == pytest.approx(table["position"], abs=1e-9)
    assert abs(path[-1] - conditions["position_goal"]) < 0.5 < abs(path[0] - path[-1])


def test_it_keeps_its_own_sample_time_whatever_the_simulators_step(tmp_path):
    with running(COUNTER, tmp_path, start=5.0) as (unit, at):
        begun = unit.getFMUState()
        for size in (0.1, 0.001, 0.03, 0.75):
            unit.setFMUState(begun)
            for step in range(round(3 / size)):
                unit.doStep(5 + step * size, size)
            assert unit.getReal([at["n"]]) == [30]
        unit.freeFMUState(begun)


def test_outputs_answer_to_new_inputs_before_the_step_without_taking_it(tmp_path):
    with running(COUNTER, tmp_path) as (unit, at):
        seen = []
        for step, x in enumerate([2, 5, math.nan, 1]):
            unit.setReal([at["x"]], [x])
            seen += unit.getReal([at["n"]]) + unit.getReal([at["n"]])
            unit.doStep(0.1 * step, 0.1)
            seen += unit.getReal([at["n"]]) + unit.getInteger([at["fault"]])
        assert seen == [2, 2, 2, 0, 7, 7, 7, 0, 7, 7, 7, 1, 8, 8, 8, 0]
        for reference in (at["n"], at["manual"], 99):
            with pytest.raises(FMICallException):
                unit.setReal([reference], [0])


def test_it_has_the_columns_names_and_units_and_counts_in_seconds(tmp_path):
    controller = replace(staged_controller(), sample_time=0.5, time_unit="min")
    (path,) = skillclone.export(controller, "fmu", tmp_path, name="tank").files
    description = fmpy.read_model_description(path)
    found = {each.name: (each.causality, each.unit) for each in description.modelVariables}
    assert (found["level"], found["pump"]) == (("input", "m"), ("output", "l/s"))
    result = fmpy.simulate_fmu(path, stop_time=300, start_values={"level": 3.5})
    assert result["time"][result["stage"] == 3][0] == 180

    sources = f"{fmpy.extract(path, tmp_path / 'fmu')}/sources"
    words = "cc -std=c99 -pedantic -Wall -Wextra -Wconversion -Werror -DFMI2_FUNCTION_PREFIX=tank_"
    built = subprocess.check_output([*words.split(), "-S", "-o-", "tank_fmi.c"], cwd=sources)
    assert b"tank_fmi2DoStep" in built


def test_without_a_compiler_it_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    with pytest.raises(ExportError, match="building an FMU, needs a compiler"):
        skillclone.export(COUNTER, "fmu", tmp_path)
