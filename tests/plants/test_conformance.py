"""What every kind of plant must do."""

from contextlib import closing

import cloudpickle
import numpy as np
import pytest
from example_plants import fmu_tank, python_tank

from skillclone.errors import OptionError
from skillclone.plants.catalogue import BUILT_IN, open_plant
from skillclone.plants.episodes import run_episodes
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Ending


@pytest.fixture(
    scope="module",
    params=[*BUILT_IN, "gym:Pendulum-v1", "gym:MountainCar-v0", python_tank, fmu_tank],
)
def plant(request, tmp_path_factory):
    source = request.param
    if callable(source):
        source = source(tmp_path_factory.mktemp("plant"))
    return open_plant(source, sample_time=0.1)


def pushing(plant, wish=1e6, seeds=(0, 1, 2), settings=None):
    operator = Operator(lambda seen: [wish] * len(plant.actuators))
    conditions = [plant.draw(settings, seed=seed) for seed in seeds]
    return list(run_episodes(plant, operator.policy, conditions, seeds, 5))


def test_an_episode_has_one_more_state_than_actions(plant):
    for episode in pushing(plant):
        assert episode.states.shape == (6, len(plant.states))
        assert episode.actions.shape == (5, len(plant.actuators))
        assert episode.ending == Ending.TIME_UP
        assert np.isfinite(episode.states).all()


def test_an_episode_depends_only_on_its_seed(plant):
    alone = pushing(plant, seeds=[2])[0]
    np.testing.assert_allclose(pushing(plant)[2].states, alone.states, rtol=1e-12)


def test_a_copy_sent_to_a_worker_behaves_alike(plant):
    copy = cloudpickle.loads(cloudpickle.dumps(plant))
    np.testing.assert_array_equal(pushing(copy)[0].states, pushing(plant)[0].states)


def test_actions_matter(plant):
    assert (pushing(plant, -1e6)[0].states[-1] != pushing(plant)[0].states[-1]).any()


def test_every_parameter_matters(plant):
    usual = pushing(plant, 0.9)[0].states[-1]
    thresholds = {"goal_velocity", "brim"}
    physical = set(plant.parameters) - {each.name for each in plant.actuators} - thresholds
    for name in physical:
        changed = pushing(plant, 0.9, settings={name: 1.5 * plant.parameters[name]})
        assert (changed[0].states[-1] != usual).any(), name


def test_an_undefined_action_ends_the_episode_where_it_was(plant):
    with closing(plant.begin([plant.draw()])) as simulation:
        before = simulation.state.copy()
        simulation.step([np.nan] * len(plant.actuators))
        assert simulation.endings == [Ending.UNDEFINED]
        np.testing.assert_array_equal(simulation.state, before)


def test_an_unknown_setting_is_refused(plant):
    with pytest.raises(OptionError, match="no start, goal or parameter 'colour'"):
        plant.draw({"colour": 1.0})
