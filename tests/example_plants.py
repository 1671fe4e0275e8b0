"""One water tank, written as a user would: as a Python plant and as an FMU."""

import subprocess
import sys
from pathlib import Path

PYTHON_TANK = """
import math
from skillclone.controllers.schema import Actuator
from skillclone.plants.equations import EquationPlant
from skillclone.plants.plant import State

class Tank(EquationPlant):
    name = "tank"
    states = (State("level", "m", start=(1, 2), goal=(3, 4), tolerance=0.1),)
    actuators = (Actuator("pump", -2.0, 2.0),)
    parameters = {"leak": 0.1}
    sample_time = 0.1
    steps = 100

    def rates(self, state, action, p):
        return [action[0] - p.leak * math.sqrt(state[0])]
"""

FMU_TANK = """
from pythonfmu import DefaultExperiment, Fmi2Causality, Fmi2Slave, Fmi2Variability, Real

class Tank(Fmi2Slave):
    default_experiment = DefaultExperiment(start_time=0.0, stop_time=10.0)

    def __init__(self, **options):
        super().__init__(**options)
        self.pump, self.rain, self.level, self.leak = 0.0, 0.0, 1.0, 0.1
        self.register_variable(Real("pump", causality=Fmi2Causality.input))
        self.register_variable(Real("rain", causality=Fmi2Causality.input))
        self.register_variable(Real("level", causality=Fmi2Causality.output))
        self.register_variable(
            Real("leak", causality=Fmi2Causality.parameter, variability=Fmi2Variability.tunable)
        )

    def do_step(self, now, step):
        self.level += step * (self.pump + self.rain - self.leak * self.level)
        return True
"""


def python_tank(folder: Path) -> str:
    (folder / "tank.py").write_text(PYTHON_TANK)
    return f"{folder / 'tank.py'}:Tank"


def fmu_tank(folder: Path) -> str:
    (folder / "tank_unit.py").write_text(FMU_TANK)
    command = [sys.executable, "-m", "pythonfmu", "build", "-f", "tank_unit.py"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return str(folder / "Tank.fmu")
