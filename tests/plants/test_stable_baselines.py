"""Against Stable-Baselines3 itself. It needs PyTorch, so only `.ci/run` installs it."""

import gymnasium
import numpy as np
import pytest
from example_controllers import by_hand, crane_controller
from gymnasium import spaces
from gymnasium.wrappers import ReshapeObservation, TransformObservation

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.plants.environment import PlantEnv

sb3 = pytest.importorskip("stable_baselines3")
torch = pytest.importorskip("torch")
evaluate_policy = pytest.importorskip("stable_baselines3.common.evaluation").evaluate_policy
make_vec_env = pytest.importorskip("stable_baselines3.common.env_util").make_vec_env
pytestmark = pytest.mark.filterwarnings("ignore:.*(Monitor|render_mode)")

BRIEFLY = {"max_rules": 2, "rounds": 1, "episodes": 2, "steps": 100}


def nested_pole():
    pair = spaces.Box(-np.inf, np.inf, (2,))
    return TransformObservation(
        gymnasium.make("CartPole-v1"),
        lambda seen: {"pole": seen[2:], "cart": seen[:2], "side": int(seen[2] > 0)},
        spaces.Dict(pole=pair, cart=pair, side=spaces.Discrete(2)),
    )


def matrix_pole():
    return ReshapeObservation(gymnasium.make("CartPole-v1"), (2, 2))


@pytest.mark.parametrize("make", [lambda: gymnasium.make("CartPole-v1"), nested_pole, matrix_pole])
def test_it_evaluates_a_controller(make):
    columns = ("cart_0", "cart_1", "pole_0", "pole_1")
    push = [Actuator("push", 0, 1, levels=(0, 1))]
    rules = "push = 0.1*cart_0 + 0.3*cart_1 + 4*pole_0 + pole_1 > 0"
    balancer = by_hand(rules, dict.fromkeys(columns, (-1, 1)), push, columns=columns)
    assert evaluate_policy(balancer, make_vec_env(make, 2, seed=0), 2) == (500, 0)


def test_it_evaluates_a_controller_with_memory_on_a_built_in_plant():
    assert evaluate_policy(crane_controller(), PlantEnv("crane"), 2)[0] > 300


def test_an_agent_kicks_the_acrobot_both_ways():
    environment = make_vec_env("skillclone/acrobot-v0", seed=0)
    agent = sb3.PPO("MlpPolicy", environment, seed=0)
    outcomes = set()
    for _ in range(50):
        environment.seed(0)
        outcomes.add(environment.step(agent.predict(environment.reset())[0])[0].tobytes())
    assert len(outcomes) == 3


@pytest.mark.parametrize(
    ("make", "kind"), [(nested_pole, "MultiInputPolicy"), (matrix_pole, "MlpPolicy")]
)
def test_an_agent_is_asked_as_in_its_own_environment(make, kind):
    environment = make()
    agent = sb3.PPO(kind, environment, seed=0)
    clone = skillclone.distil(agent, make, **BRIEFLY)
    assert environment.action_space.contains(clone.predict(environment.reset(seed=0)[0])[0])


def test_a_float32_torch_function_is_distilled():
    layer = torch.nn.Linear(3, 1, bias=False)
    layer.weight.data = torch.tensor([[0.0, -0.5, -0.1]])
    clone = skillclone.distil(
        lambda seen: layer(torch.from_numpy(seen)), "gym:Pendulum-v1", **BRIEFLY
    )
    assert clone.predict(np.array([0.6, 0.8, 2.0]))[0] == pytest.approx([-0.6], abs=0.02)
