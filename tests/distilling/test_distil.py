import numpy as np
import pytest
from example_plants import fmu_tank, python_tank
from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app
from skillclone.distilling.distillation import distil
from skillclone.distilling.teachers import Teacher
from skillclone.errors import OptionError, OutputError, PlantError, TeacherError

PUMP = "def pump(seen):\n    return {'pump': 0.2 + 3 * (seen['level_goal'] - seen['level'])}\n"


class Balancer:
    """Has the interface of a Stable-Baselines3 policy."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic
        return np.array(int(observation @ [0.1, 0.5, 10, 2] > 0)), state


def test_the_command_recovers_a_linear_teacher_as_one_rule(tmp_path):
    (tmp_path / "mine.py").write_text(PUMP)
    words = ["distil", f"{tmp_path}/mine.py:pump", "--plant", python_tank(tmp_path)]
    result = CliRunner().invoke(app, [*words, "--episodes", "4", "-o", str(tmp_path / "c.json")])
    clone = skillclone.load(tmp_path / "c.json")
    assert "the clone has success in 100%" in " ".join(result.output.split())
    assert (clone.rule_count, clone.verdict.trust) == (1, "trustworthy")
    pump = clone.start().act({"level": 3.0, "level_goal": 3.5})["pump"]
    assert pump == pytest.approx(1.7, abs=0.02)


def test_a_policy_with_discrete_actions_is_distilled_in_gymnasium():
    options = {"max_rules": 2, "rounds": 2, "episodes": 2, "steps": 200}
    clone = distil(Balancer(), "gym:CartPole-v1", **options)
    assert skillclone.evaluate(clone, "gym:CartPole-v1", episodes=5).points[0].reward.mean > 450
    assert clone == distil(Balancer(), "gym:CartPole-v1", **options)


def test_a_teacher_that_bends_needs_more_than_one_rule_and_a_poor_clone_is_doubted(tmp_path):
    def teacher(seen):
        error = seen["level_goal"] - seen["level"]
        return 0.2 + np.clip(4 * error, -0.4, 0.4)

    plant = python_tank(tmp_path)
    small = distil(teacher, plant, max_rules=1, rounds=2, episodes=4)
    large = distil(teacher, plant, max_rules=4, rounds=4, episodes=4)
    assert (small.rule_count, small.verdict.trust) == (1, "doubtful")
    assert large.verdict.trust == "trustworthy"
    assert 1 < large.rule_count <= 4


def test_an_fmu_needs_a_goal_and_takes_its_limits_from_the_teacher(tmp_path):
    def teacher(seen):
        return 2 * (seen.get("level_goal", 3) - seen["level"]) + 0.1 * seen["level"], 0.0

    plant, options = fmu_tank(tmp_path), {"episodes": 2, "sample_time": 0.1}
    with pytest.raises(PlantError, match="State a goal"):
        distil(teacher, plant, **options)
    distil(teacher, plant, goals={"level": (3, 4)}, **options).save(tmp_path / "c.json")
    clone = skillclone.load(tmp_path / "c.json")
    assert 4 < clone.actuators[0].high < 6.2
    assert skillclone.evaluate(clone, plant, episodes=1, settings={"level_goal": 3.5}).success == 1


def test_a_policy_keeps_its_memory_through_an_episode():
    class Counter:
        def predict(self, observation, state=None, deterministic=False):
            return [state or 0], (state or 0) + 0.25

    plant = skillclone.open_plant("gym:Pendulum-v1")
    assert Teacher(Counter()).labels(plant, np.zeros((3, 3))).ravel().tolist() == [0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("teacher", "complaint"),
    [
        ("policy.zip", "would unpickle"),
        ("nothing", "file.py:object"),
        ("missing.py:act", "Cannot load"),
        ("math:pi", "This is a float"),
        (lambda seen: seen[0], "failed on a dict"),
        (lambda seen: [1, 2], "one finite value for each of 'pump'"),
        (lambda seen: np.nan, "but gave nan"),
    ],
)
def test_a_bad_teacher_is_named(tmp_path, teacher, complaint):
    with pytest.raises(TeacherError, match=complaint):
        distil(teacher, python_tank(tmp_path))


def test_bad_options_are_refused_before_the_teacher_is_loaded(tmp_path):
    with pytest.raises(OptionError, match="rounds"):
        distil("missing.py:act", "crane", rounds=0)
    words = ["distil", "missing.py:act", "--plant", "crane", "-o"]
    assert isinstance(CliRunner().invoke(app, [*words, str(tmp_path)]).exception, OutputError)
    assert "one of the inputs" in str(CliRunner().invoke(app, [*words, "missing.py"]).exception)
