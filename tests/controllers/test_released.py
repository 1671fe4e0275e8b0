"""Controllers saved in each format version must open, whole, and act as they did."""

import json
from pathlib import Path

import pytest

import skillclone
from skillclone.controllers.storage import FORMAT_VERSION

FOLDER = Path(__file__).parent / "released"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_controller_acts_as_it_did(name):
    controller = skillclone.load(FOLDER / name)
    run = controller.start()
    for readings, actions in EXPECTED[name]["steps"]:
        assert run.act(readings) == pytest.approx(actions)
    assert controller.verdict.trust == EXPECTED[name]["trust"]
    assert controller.plant.states == EXPECTED[name]["states"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".json")])
def test_saving_it_in_the_present_format_loses_nothing(name, tmp_path):
    skillclone.load(FOLDER / name).save(tmp_path / name)
    old, new = (json.loads((folder / name).read_text()) for folder in (FOLDER, tmp_path))
    assert new["skillclone_format"] == FORMAT_VERSION
    assert is_within(old["controller"], new["controller"])
    assert skillclone.load(tmp_path / name) == skillclone.load(FOLDER / name)


def is_within(old, new):
    """Whether `new` holds all of `old`. It may have further fields."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new
