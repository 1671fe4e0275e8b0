"""The controller file: what is saved comes back, and what is damaged is refused."""

import json
from contextlib import suppress

import numpy as np
import pytest
from example_controllers import by_hand, random_controller
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs
from naive_expressions import seeded

from skillclone import limits
from skillclone.controllers.controller import load
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import needed_steps
from skillclone.controllers.verdict import Contender, Verdict
from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.errors import ControllerError, InputError, OutputError
from skillclone.models.formulas import Linear, Term

ODD_VALUES = [
    *(None, True, 0, -1, 3, 0.5, 1e308, -1e308, 10**30, "", "a", "u", "ghost", "\x1b[2J", "leaf"),
    *([], {}, [[]], ["sin", []], ["delayed", ["a", 1000]], ["previous", ["u"]], ["exec", [1]]),
]


def complete_controller():
    """A small controller with every part that a file can hold."""
    whole = random_controller(0)
    kept = tuple(each for each in whole.actuators if each.name in ("u", "gear", "voted"))
    rate = Linear((Term(2.0, "u"),), 0.5)
    return structs.replace(
        whole,
        actuators=kept,
        steps=needed_steps(whole.steps, [each.name for each in kept]),
        columns=("a", "b", "c"),
        goals=(("a", "b"), ("c", 0.0)),
        angles=("c",),
        plant=PlantModel(
            sample_time=1.0,
            equations=(StateEquation(name="a", rate=rate, fit=0.9),),
            responses=(Response(action="u", dead_time=2, weight=0.5),),
        ),
        verdict=Verdict(
            "doubtful", ("Why.",), (Contender("A", 2, 0.5), Contender("B", 1)), ("So.",)
        ),
        strategy=("Push.",),
    )


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "controller.json"
    complete_controller().save(path)
    return path.read_bytes()


def actions_of(controller):
    run, actions = controller.start(), []
    for readings in np.random.default_rng(0).uniform(-1, 1, (4, len(controller.inputs))):
        with suppress(InputError):  # the rules may have no finite value there
            actions.append(run.act(dict(zip(controller.inputs, readings, strict=True))))
    return actions


def assert_refused_or_usable(path, content):
    path.write_bytes(content)
    try:
        controller = load(path)
    except ControllerError as error:
        assert path.name in str(error)
        assert "\x1b" not in str(error)
        return
    assert "\x1b" not in controller.describe()
    for actions in actions_of(controller):
        for actuator in controller.actuators:
            value = actions[actuator.name]
            assert value in actuator.labels or actuator.low <= value <= actuator.high


@pytest.mark.parametrize("seed", [None, 1, 2, 3, 4])
def test_what_is_saved_comes_back(tmp_path, seed):
    controller = complete_controller() if seed is None else random_controller(seed)
    controller.save(tmp_path / "first.json")
    loaded = load(tmp_path / "first.json")
    loaded.save(tmp_path / "second.json")
    assert load(tmp_path / "second.json") == loaded == controller
    assert loaded.describe() == controller.describe()
    assert actions_of(loaded) == actions_of(controller) != []


def places(node):
    """Every (container, key) in a JSON document."""
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


@settings(seeded, max_examples=600)
@given(seed=st.integers(0, 10**6), odd=st.sampled_from(ODD_VALUES), how=st.sampled_from("rrdc"))
def test_a_changed_value_is_refused_or_harmless(tmp_path, saved, seed, odd, how):
    document = json.loads(saved)
    every = list(places(document))
    (node, key), (other, other_key) = (
        every[at] for at in np.random.default_rng(seed).integers(len(every), size=2)
    )
    if how == "d":
        del node[key]
    else:
        node[key] = odd if how == "r" else json.loads(json.dumps(other[other_key]))
    assert_refused_or_usable(tmp_path / "changed.json", json.dumps(document).encode())


@seeded
@given(place=st.floats(0, 1), removed=st.integers(0, 10**5), added=st.binary(max_size=4))
def test_damaged_bytes_are_refused_or_harmless(tmp_path, saved, place, removed, added):
    at = int(place * len(saved))
    assert_refused_or_usable(tmp_path / "damaged.json", saved[:at] + added + saved[at + removed :])


def tiny(rules="u = 2*x", actuator=None):
    return by_hand(rules, {"x": (0, 1)}, [actuator or Actuator("u", -1, 1)])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda text: text.replace('"skillclone_format": 2', '"skillclone_format": 3'),
            "version 3",
        ),
        (lambda text: text.replace('"mul"', '"exec"'), "no function 'exec'"),
        (lambda text: text.replace("2.0", '["neg",[' * 70 + "1" + "]]" * 70), "deep"),
        (lambda text: text.replace("2.0", '["neg",[' * 10**5 + "1" + "]]" * 10**5), "deep"),
        (lambda text: text.replace("2.0", '"ghost"'), "'ghost'"),
        (lambda text: text + " " * limits.CONTROLLER_BYTES, "larger than"),
    ],
)
def test_refusals_name_the_cause(tmp_path, change, cause):
    tiny().save(path := tmp_path / "controller.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(ControllerError, match=cause):
        load(path)


def test_levels_must_lie_within_the_limits(tmp_path):
    tiny(actuator=Actuator("u", 0, 1, levels=(0.0, 5.0))).save(tmp_path / "controller.json")
    with pytest.raises(ControllerError, match="outside its limits"):
        load(tmp_path / "controller.json")


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(ControllerError, match="Cannot read"):
        load(tmp_path / "absent.json")
    with pytest.raises(OutputError, match="folder"):
        tiny().save(tmp_path)
