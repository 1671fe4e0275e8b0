"""What the FMI 2.0 standard asks of a program that runs an FMU."""

import json
import subprocess
import sys

import pytest
from example_controllers import by_hand
from example_plants import fmu_tank
from fmpy.fmi2 import FMU2Slave

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.errors import PlantError
from skillclone.plants.plant import Ending

FILLING = by_hand("pump = 1", {}, [Actuator("pump", 0, 1)], 0.1)


def test_limits_and_units_come_from_a_declared_type_unless_the_variable_has_its_own(tmp_path):
    plant = skillclone.open_plant(fmu_tank(tmp_path))
    assert plant.actuators[1] == Actuator("rain", 0, 4, unit="m/s")
    assert plant.states[0].unit == "m"


def test_a_discarded_step_is_a_clean_stop_only_if_the_fmu_terminated(tmp_path):
    options = {"episodes": 1, "settings": {"brim": 2}, "sweep": {"leak": [0.1, 20]}}
    full, failed = skillclone.evaluate(FILLING, fmu_tank(tmp_path), **options).points
    assert (full.endings, failed.endings) == ({Ending.STOPPED: 1}, {Ending.DIVERGED: 1})
    assert 2 <= full.trajectories[0].table["level"][-1] < 2.1


def test_a_failed_initialisation_is_freed(tmp_path, monkeypatch):
    freed, free = [], FMU2Slave.freeInstance
    monkeypatch.setattr(FMU2Slave, "freeInstance", lambda unit: freed.append(free(unit)))
    with pytest.raises(PlantError, match=r"Cannot start Tank\.fmu"):
        skillclone.evaluate(FILLING, fmu_tank(tmp_path), settings={"leak": -1})
    assert len(freed) == 1


@pytest.mark.parametrize("workers", ["1", "2"])
def test_what_an_fmu_logs_or_prints_stays_out_of_the_json(tmp_path, workers):
    FILLING.save(tmp_path / "c.json")
    words = f"evaluate c.json --episodes 1 --sweep leak=1,20 --json --workers {workers}"
    command = [sys.executable, "-m", "skillclone", *words.split(), "--plant", fmu_tank(tmp_path)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert len(json.loads(done.stdout)["points"]) == 2
    assert "logged: the step is too long" in done.stderr
    assert "printed: the step is too long" in done.stderr
