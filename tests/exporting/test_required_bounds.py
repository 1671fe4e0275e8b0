"""A required bound on an action holds in the library and in C, also on leaving manual."""

import ctypes
import subprocess

import numpy as np
import pytest
from compiling import needs_c
from example_controllers import by_hand
from msgspec.structs import replace

import skillclone
from skillclone.controllers.schema import Actuator
from skillclone.controllers.specification import Specification
from skillclone.expr.parsing import parse
from skillclone.problem.bounds import with_bounds
from skillclone.program.builder import Names

RATE, LEVEL = "abs(change(u)) <= 2", "u <= 50"
CASES = pytest.mark.parametrize(
    ("tests", "high"), [([RATE], 100), ([LEVEL], 100), ([RATE, LEVEL], 100), ([RATE], 10_000)]
)


def bounded(tests, high):
    plain = by_hand("u = 1.37*x", {"x": (0, high)}, [Actuator("u", 0, high)])
    tests = tuple(map(parse, tests))
    steps = with_bounds(plain.steps, tests, plain.actuators, Names(["x", "u"]))
    return replace(plain, steps=steps, specification=Specification(tests))


def readings(high):
    """Calm at first, so that a slow fade from manual would show, and then wild."""
    return np.append(np.full(60, 0.1 * high), np.random.default_rng(0).uniform(0, high, 600))


def assert_within(tests, manual, actions):
    steps = np.abs(np.diff([manual, *actions]))
    if LEVEL in tests:
        assert 45 < max(actions) <= 50
        steps = steps[1:]  # from a manual value beyond it, the bound on the level wins
    if RATE in tests:
        assert 1.99 < steps.max() <= 2


@CASES
def test_in_the_library(tests, high):
    run = bounded(tests, high).start({"u": 0.8 * high})
    assert_within(tests, 0.8 * high, [run.act([x])[0] for x in readings(high)])


@needs_c
@CASES
@pytest.mark.parametrize("precision", ["double", "float"])
def test_in_c(tests, high, precision, tmp_path):
    skillclone.export(bounded(tests, high), "c", tmp_path, precision=precision)
    command = ["cc", "-shared", "-fPIC", "controller.c", "-o", "controller.so", "-lm"]
    subprocess.run(command, cwd=tmp_path, check=True)
    library, real = ctypes.CDLL(str(tmp_path / "controller.so")), getattr(ctypes, f"c_{precision}")
    state, action, actions = (ctypes.c_double * 64)(), (real * 1)(0.8 * high), []
    library.controller_init(state)
    assert library.controller_track(state, (real * 1)(0), action) == 0
    for x in readings(high):
        assert library.controller_step(state, (real * 1)(x), action) == 0
        actions.append(action[0])
    assert_within(tests, 0.8 * high, actions)
