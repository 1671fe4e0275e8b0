import gymnasium
import pytest
from example_plants import python_tank
from gymnasium.utils.env_checker import check_env

from skillclone.errors import PlantError
from skillclone.plants.catalogue import BUILT_IN, open_plant
from skillclone.plants.environment import PlantEnv
from skillclone.plants.plant import Ending


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("crain", "no plant 'crain'.*'crane'"),
        ("gym:Nothing-v0", "Cannot make the environment"),
        ("absent.fmu", "Cannot read absent.fmu"),
        ("junk.fmu", "Cannot read junk.fmu"),
        ("absent.py:Tank", "Cannot load absent.py:Tank: FileNotFoundError"),
        ("broken.py:Tank", "SyntaxError"),
        ("tank.py:Tonk", "no object 'Tonk'.*'Tank'"),
        ("tank.py:math", "neither a Plant nor"),
    ],
)
def test_a_bad_plant_is_refused_with_its_cause(source, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    python_tank(tmp_path)
    for name in ("junk.fmu", "broken.py"):
        (tmp_path / name).write_text("not what it seems")
    with pytest.raises(PlantError, match=complaint):
        open_plant(source)


def test_a_domain_error_in_a_python_plant_is_divergence(tmp_path):
    plant = open_plant(python_tank(tmp_path))
    simulation = plant.begin([plant.draw({"level": 0.01})])
    simulation.step([-2])
    assert simulation.endings == [Ending.DIVERGED]


def test_an_environment_object_is_a_plant():
    plant = open_plant(gymnasium.make("CartPole-v1"))
    assert (len(plant.states), plant.actuators[0].levels, plant.steps) == (4, (0, 1), 500)


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")  # actions keep their units
@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_plant_passes_gymnasiums_check(name):
    check_env(gymnasium.make(f"skillclone/{name}-v0").unwrapped)


def test_the_environment_pays_for_steps_on_target_and_reports_success():
    environment = PlantEnv("cart-pole", {"x": 0, "tilt": 0})
    for goal, total in ((0.0, 500), (1.0, 0)):
        observation, _ = environment.reset(options={"x_goal": goal})
        steps = [environment.step([0.0]) for _ in range(500)]
        assert observation.tolist() == [0, 0, 0, 0, goal]
        assert sum(step[1] for step in steps) == total
        assert steps[-1][2:] == (False, True, {"is_success": bool(total)})


def test_a_parameter_that_an_environment_refuses_is_a_plant_error():
    class Fussy(PlantEnv):
        def __init__(self, gravity=9.8):
            assert gravity > 0, "gravity must pull"
            super().__init__("cart-pole")

    plant = open_plant(Fussy)
    with pytest.raises(PlantError, match=r"Cannot start Fussy.*gravity must pull"):
        plant.begin([plant.draw({"gravity": -1})])
