"""Controllers saved in each format version must open, whole, and act as they did."""

import json
from pathlib import Path

import pytest

import skillclone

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
