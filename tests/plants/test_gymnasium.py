"""Environments as users have them: changed objects, nested spaces, and time limits."""

import gymnasium
import numpy as np
import pandas as pd
import pytest
from example_controllers import by_hand
from gymnasium import spaces
from gymnasium.utils import EzPickle

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.distilling.teachers import Teacher
from skillclone.errors import InputError, PlantError
from skillclone.plants.environment import PlantEnv
from skillclone.plants.operator import Operator

U = Actuator("u", -9, 9)
NUMBER = spaces.Box(-99, 99, (1,))
# Its keys are not in alphabetical order, and one part is discrete.
NESTED = spaces.Dict(
    [("x", NUMBER), ("v", spaces.Box(-99, 99, (2,))), ("gear", spaces.Discrete(4))]
)
SEEN = {"gear": np.int64(3), "x": np.float32([1]), "v": np.float32([10, 20])}
ELEVEN = spaces.Tuple([spaces.Discrete(20)] * 11)
MATRIX = spaces.Box(-9, 9, (2, 2))


class Echo(gymnasium.Env):
    """Always shows `seen`, and pays the action."""

    def __init__(self, space=NESTED, seen=SEEN, action_space=NUMBER):
        self.observation_space, self.seen, self.action_space = space, seen, action_space

    def reset(self, *, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.seen, float(np.sum(action)), False, False, {"is_success": True}


class Rebuilt(Echo, EzPickle):
    """Copies itself from its constructor's arguments, as Box2D and MuJoCo environments do."""

    closed = False

    def __init__(self):
        EzPickle.__init__(self)
        super().__init__(NUMBER, np.float32([1]))

    def close(self):
        self.closed = True


def reading(rule, columns):
    return by_hand(f"u = {rule}", dict.fromkeys(columns, (0, 99)), [U], columns=tuple(columns))


def first_step(controller, environment, **options):
    return skillclone.evaluate(controller, environment, episodes=1, steps=1, **options)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_environment_object_keeps_its_changes_and_stays_open(workers):
    environment = Rebuilt()
    environment.seen = np.float32([5])
    controller = by_hand("u = x + w", {"x": (0, 9), "w": (0, 9)}, [U])
    result = first_step(controller, environment, sweep={"w": [0, 1]}, workers=workers)
    assert [point.reward.mean for point in result.points] == [5, 6]
    assert not environment.closed


def test_many_loops_are_tried_in_the_environment_object_itself():
    environment, resets = Rebuilt(), []
    environment.reset = lambda seed: resets.append(seed) or (environment.seen, {})
    x = np.random.default_rng(0).normal(size=200)
    logs = dict.fromkeys("ab", pd.DataFrame({"x": x, "u": -x}))
    options = {"actions": "u", "method": "direct", "refine": False, "simulator_episodes": 50}
    batch = skillclone.learn_many(logs, simulator=environment, workers=2, **options)
    assert list(batch.controllers) == ["a", "b"]
    assert resets


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("space", "seen", "rule", "action"),
    [
        (NESTED, SEEN, "`observation.x_0` + `observation.v_1`/10 - `observation.gear`/2", 1.5),
        (ELEVEN, tuple(range(11)), "`observation.10` - `observation.2`", 8),
    ],
)
def test_the_columns_of_a_minari_dataset_match_by_name(
    space, seen, rule, action, tmp_path, monkeypatch
):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    space.seed(0)
    many = gymnasium.vector.utils.batch_space(space, 31).sample()
    episode = minari.data_collector.EpisodeBuffer(
        observations=many,
        actions=np.linspace(-1, 1, 30)[:, None],
        rewards=[0.0] * 30,
        terminations=[False] * 30,
        truncations=[False] * 29 + [True],
    )
    minari.create_dataset_from_buffers(
        "echo-v0", [episode], observation_space=space, action_space=NUMBER
    )
    controller = reading(rule, skillclone.read_logs(tmp_path / "echo-v0", actions="action").states)
    result = first_step(controller, Echo(space, seen))
    assert (result.points[0].reward.mean, result.notes) == (action, ())
    assert controller.predict(seen)[0].tolist() == [action]
    for size in (1, 2):
        batch = gymnasium.vector.utils.create_empty_array(space, size)
        batch = gymnasium.vector.utils.concatenate(space, [seen] * size, batch)
        assert controller.predict(batch)[0].tolist() == [[action]] * size


def test_a_nested_observation_matches_bare_keys_or_else_its_flattened_order():
    bare = reading("X + v_1/10", ["v_1", "X"])
    assert first_step(bare, Echo()).points[0].reward.mean == bare.predict(SEEN)[0] == 3
    one_hot = reading("observation_0 + observation_6", [f"observation_{at}" for at in range(7)])
    assert first_step(one_hot, Echo()).points[0].reward.mean == 2
    strangers = first_step(reading("d", "abcd"), Echo())
    assert strangers.points[0].reward.mean == 3
    assert "'d' as observation.gear" in strangers.notes[0]


def test_a_part_that_is_missing_is_named():
    controller = reading("x + speed", ["speed", "x", "gear", "v_0"])
    with pytest.raises(PlantError, match="reads 'speed'"):
        first_step(controller, Echo())
    with pytest.raises(InputError, match="no readings for 'speed'"):
        controller.predict(SEEN)


def test_predict_takes_a_matrix_or_a_batch_of_them():
    controller, matrix = reading("b - c", "abcd"), np.array([[0, 5], [1, 0]])
    assert controller.predict(matrix)[0].tolist() == [4]
    assert controller.predict(np.array([matrix, -matrix]))[0].tolist() == [[4], [-4]]


@pytest.mark.parametrize("steps", [50, 500])
def test_steps_overrides_a_time_limit_and_leaves_it_as_it_was(steps):
    idle = Operator(lambda seen: [0])
    environment = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Pendulum-v1"))
    for source in ("gym:Pendulum-v1", environment):
        result = skillclone.evaluate(idle, source, episodes=2, steps=steps)
        assert (result.points[0].longest, result.notes) == (steps, ())
    assert skillclone.evaluate(idle, environment, episodes=1).points[0].longest == 200


def test_an_environment_that_ends_sooner_by_itself_is_reported():
    result = skillclone.evaluate(Operator(lambda seen: [0]), PlantEnv("cart-pole"), steps=600)
    assert "No episode lasted 600 steps" in result.notes[0]


def test_success_is_read_at_the_last_step_asked_for():
    assert first_step(Operator(lambda seen: [0]), Echo()).success == 1


@pytest.mark.parametrize(("wish", "action"), [(2.999, 3), (-2.999, -3), (0.4, 0)])
def test_an_integer_box_gets_the_nearest_whole_number(wish, action):
    environment = Echo(action_space=spaces.Box(-5, 5, (1,), np.int32))
    assert first_step(Operator(lambda seen: [wish]), environment).points[0].reward.mean == action


@pytest.mark.parametrize(
    ("space", "seen"),
    [
        (NESTED, SEEN),
        (ELEVEN, tuple(range(11))),
        (MATRIX, np.eye(2, dtype=np.float32)),
        (spaces.Discrete(5, start=2), 4),
    ],
)
def test_a_teacher_is_given_what_the_environment_gives(space, seen):
    given = []
    teacher = Teacher(lambda observation: given.append(observation) or 0)
    plant = skillclone.open_plant(Echo(space, seen))
    teacher.labels(plant, plant.begin([{}]).state.T)
    assert space.contains(given[0])  # which takes no float64 for float32
    np.testing.assert_equal(given, [seen])


def test_a_teacher_may_also_be_written_for_a_flat_array():
    plant = skillclone.open_plant(Echo())
    teacher = Teacher(lambda flat: flat @ [1, 0, 1, 0, 0, 0, 50])
    assert teacher.labels(plant, plant.begin([{}]).state.T) == 71


def test_every_kick_of_the_acrobot_has_a_number_from_zero_and_its_own_level():
    environment = gymnasium.make("skillclone/acrobot-v0", render_mode=None)
    assert environment.action_space == spaces.Discrete(3)

    def after(action):
        assert environment.action_space.contains(action)
        environment.reset(seed=0)
        return environment.step(action)[0][-1]

    assert after(-1) == after(2) < after(0) < after(1)

    class Agent:
        def predict(self, observation, state=None, deterministic=False):
            return np.array(2), None

    assert Teacher(Agent()).labels(skillclone.open_plant("acrobot"), np.zeros((1, 4))) == -1
    kick = Actuator("kick", -1, 1, levels=(-1, 0, 1))
    controller = by_hand("kick = -1", {}, [kick], 0.05, columns=tuple("abcd"))
    assert first_step(controller, environment).points[0].trajectories[0].table["kick"] == -1
