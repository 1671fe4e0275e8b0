"""One water tank, written as a user would: as a Python plant and as an FMU."""

import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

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

# The variables of tank_fmu.c.
FMU_TANK = """<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="Tank" guid="tank">
  <CoSimulation modelIdentifier="Tank"/>
  <UnitDefinitions><Unit name="m"/><Unit name="m/s"/></UnitDefinitions>
  <TypeDefinitions>
    <SimpleType name="Flow"><Real unit="m/s" min="-1" max="4"/></SimpleType>
    <SimpleType name="Height"><Real unit="m"/></SimpleType>
  </TypeDefinitions>
  <DefaultExperiment startTime="0" stopTime="10"/>
  <ModelVariables>
    <ScalarVariable name="pump" valueReference="0" causality="input">
      <Real start="0"/>
    </ScalarVariable>
    <ScalarVariable name="rain" valueReference="1" causality="input">
      <Real start="0" declaredType="Flow" min="0"/>
    </ScalarVariable>
    <ScalarVariable name="level" valueReference="2" causality="output">
      <Real declaredType="Height"/>
    </ScalarVariable>
    <ScalarVariable name="leak" valueReference="3" causality="parameter" variability="tunable">
      <Real start="0.1"/>
    </ScalarVariable>
    <ScalarVariable name="brim" valueReference="4" causality="parameter" variability="fixed">
      <Real start="1e9"/>
    </ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="3"/></Outputs>
    <InitialUnknowns><Unknown index="3"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>
"""


def python_tank(folder: Path) -> str:
    (folder / "tank.py").write_text(PYTHON_TANK)
    return f"{folder / 'tank.py'}:Tank"


def fmu_tank(folder: Path) -> str:
    fmpy = pytest.importorskip("fmpy")
    if not shutil.which("cc"):
        pytest.skip("Building the FMU needs a C compiler.")
    library = folder / f"Tank{fmpy.sharedLibraryExtension}"
    source = Path(__file__).with_name("tank_fmu.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    with ZipFile(folder / "Tank.fmu", "w") as archive:
        archive.writestr("modelDescription.xml", FMU_TANK)
        archive.write(library, f"binaries/{fmpy.platform}/{library.name}")
    return str(folder / "Tank.fmu")
