"""Every export is run, and compared with `act`."""

import ctypes
import itertools
import runpy
import subprocess

import numpy as np
import pytest
from compiling import every_target, needs_c
from example_controllers import awkward_controller, by_hand, crane_controller, random_controller
from msgspec.structs import replace
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Signal
from skillclone.errors import ExportError, InputError, OptionError, OutputError
from skillclone.exporting.export import export
from skillclone.exporting.targets import TARGETS
from skillclone.exporting.tracking import with_tracking
from skillclone.exporting.vectors import make_vectors
from skillclone.expr.nodes import call
from skillclone.expr.operators import ARITY, MEMORY_FUNCTIONS
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.demonstrations import demonstrate

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Werror"]
SANITIZED = [*STRICT, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
U = [Actuator("u", -10, 10)]


def run_c_test(folder, flags):
    build = ["cc", *flags, "controller.c", "controller_test.c", "-o", "test", "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    return subprocess.run([folder / "test"], check=True, capture_output=True, text=True).stdout


def c_stepper(controller, folder, flags=STRICT):
    """From readings to (status, actions), through the compiled library."""
    export(controller, "c", folder)
    build = ["cc", *flags, "-shared", "-fPIC", "controller.c", "-o", "library.so", "-lm"]
    subprocess.run(build, cwd=folder, check=True)
    library, state = ctypes.CDLL(str(folder / "library.so")), (ctypes.c_double * 1000)()
    library.controller_init(state)

    def step(readings):
        inputs, actions = np.array(readings, float), np.full(len(controller.actions), -123.0)
        status = library.controller_step(state, inputs.ctypes, actions.ctypes)
        assert not status or (actions == -123).all()
        pairs = zip(controller.actuators, actions.tolist(), strict=True)
        return status, None if status else [a.logged(v) if a.levels else v for a, v in pairs]

    return step


def python_stepper(controller, folder):
    export(controller, "python", folder)
    module = runpy.run_path(str(folder / "controller.py"))
    run = module["start"]()

    def step(readings):
        try:
            return 0, list(run.act(dict(zip(controller.inputs, readings, strict=True))).values())
        except (module["BadInput"], module["BadResult"]) as error:
            return 1 if isinstance(error, module["BadInput"]) else 2, None

    return step


def assert_exports_match(controller, rows, folder, flags=STRICT):
    """Bit for bit, as `repr` tells 0.0 from -0.0. Returns the statuses met."""
    steppers = c_stepper(controller, folder, flags), python_stepper(controller, folder)
    run, statuses = controller.start(), set()
    for row in np.asarray(rows, float).tolist():
        try:
            expected = 0, list(run.act(dict(zip(controller.inputs, row, strict=True))).values())
        except InputError:
            expected = 2 if np.isfinite(row).all() else 1, None
        statuses.add(expected[0])
        for step in steppers:
            assert repr(step(row)) == repr(expected), row
    return statuses


@pytest.mark.parametrize("seed", range(8))
@needs_c
def test_a_random_controller_matches_bit_for_bit(seed, tmp_path):
    chance = np.random.default_rng(seed)
    rows = chance.normal(0, 1.5, (200, 3))
    odd = chance.random(rows.shape) < 0.2
    rows[odd] = chance.choice([0.0, -0.0, 1.0, -1.0, 2.0, 1e200, np.nan, np.inf], odd.sum())
    assert assert_exports_match(random_controller(seed), rows, tmp_path) == {0, 1, 2}


@pytest.mark.parametrize("seed", range(8, 10))
@needs_c
def test_the_vectors_pass_under_the_sanitizers(seed, tmp_path):
    export(random_controller(seed), "c", tmp_path)
    assert float(run_c_test(tmp_path, SANITIZED).split()[-1]) <= 1e-12
    assert export(random_controller(seed), "python", tmp_path, verify=True).verification


@needs_c
def test_every_operator_matches_on_awkward_operands(tmp_path):
    # Dividing two readings gives each operand, so that infinity and NaN get in.
    steps = [Signal(name, call("div", f"{name}_top", f"{name}_bottom")) for name in "xy"]
    for operator in sorted(ARITY.keys() - MEMORY_FUNCTIONS.keys()):
        result = call(operator, *["x", "y", 1.0][: ARITY[operator]])
        shown = call("where", call("eq", result, result), result, 77)
        steps.append(Signal(f"of_{operator}", shown))
    controller = replace(
        by_hand("u = 0", dict.fromkeys(("x_top", "x_bottom", "y_top", "y_bottom"), (0, 1)), U),
        steps=tuple(steps),
        actuators=tuple(Actuator(step.name, -1e308, 1e308) for step in steps[2:]),
    )
    finite = [0.0, -0.0, 1, -1, 2, -3, 0.5, -2.5, np.pi, -np.pi, 1001, -1001, 1e300, 5e-324]
    operands = [*((value, 1) for value in finite), (1, 0), (-1, 0), (0, 0)]
    rows = [(*x, *y) for x, y in itertools.product(operands, repeat=2)]
    assert assert_exports_match(controller, rows, tmp_path) == {0}


@needs_c
def test_a_users_own_flags_do_not_fuse_multiplies(tmp_path):
    controller = crane_controller()
    (log,) = demonstrate(BUILT_IN["crane"], 1, steps=300)
    flags = ["-O3", "-march=native"]
    assert assert_exports_match(controller, log[controller.inputs], tmp_path, flags) == {0}
    fast = subprocess.run(
        ["cc", "-ffast-math", "-c", "controller.c"], cwd=tmp_path, capture_output=True
    )
    assert b"without fast math" in fast.stderr


@needs_c
def test_awkward_names_stay_text(tmp_path):
    controller = awkward_controller()
    rows = np.random.default_rng(0).random((20, len(controller.inputs)))
    assert assert_exports_match(controller, rows, tmp_path) == {0}
    assert run_c_test(tmp_path, ["-Wall", "-Werror"])  # GNU C has more macros than C99
    assert export(controller, "python", tmp_path, verify=True).verification


def test_the_code_reads_like_the_rules(tmp_path):
    rules = "u = where(θ <= 0.002254, 2*θ - 1, where(θ > 40.881472, 3, θ**2))"
    controller = by_hand(rules, {"θ": (0, 50)}, U)
    controller = replace(controller, steps=(replace(controller.steps[0], note="Ease off"),))
    export(controller, "c", tmp_path)
    assert """
    /* Ease off */
    double u_wish;
    if (theta <= 0.002254) {
        u_wish = 2.0*theta - 1.0;
    } else if (theta > 40.881472) {
        u_wish = 3.0;
    } else {
        u_wish = theta*theta;
    }
    const double u_auto = controller_clip(u_wish, -10.0, 10.0);
""" in (tmp_path / "controller.c").read_text()


def test_vectors_lie_at_and_beside_each_threshold():
    rules = "u = where(x > 0.9, where(x - y <= 0.25, 1, 2), where(change(y) < 0.125, 3, 4))"
    controller = by_hand(rules, {"x": (0, 1), "y": (0, 1)}, U)
    vectors = make_vectors(controller, with_tracking(controller), exact=True)
    assert {0.9, np.nextafter(0.9, 0), np.nextafter(0.9, 1)} <= {each.inputs[0] for each in vectors}
    on_gap, on_change = set(), set()
    for before, now in itertools.pairwise(vectors):
        if not now.restart and abs(now.inputs[0] - now.inputs[1] - 0.25) < 1e-15:
            on_gap.update(now.actions)
        if not now.restart and abs(now.inputs[1] - before.inputs[1] - 0.125) < 1e-15:
            on_change.update(now.actions)
    assert (on_gap, on_change) == ({1, 2}, {3, 4})


@every_target
def test_verifying_catches_a_wrong_side_of_a_threshold(to, tmp_path, monkeypatch):
    listing = TARGETS[to].listing
    monkeypatch.setattr(listing, "symbols", listing.symbols | {"le": "<"})
    controller = by_hand("u = where(x <= 0.3, 1, 2)", {"x": (0, 1)}, U)
    with pytest.raises(ExportError, match=r"vector \d+ differs"):
        export(controller, to, tmp_path, verify=True)
    assert not list(tmp_path.iterdir())


@needs_c
def test_float_passes_where_it_is_fine_enough_and_fails_where_not(tmp_path):
    logs = demonstrate(BUILT_IN["crane"], 1, steps=100)
    export(crane_controller(), "c", tmp_path, precision="float", logs=logs)
    assert run_c_test(tmp_path, [*SANITIZED, "-Wdouble-promotion"])
    assert f"{np.float32(logs[0]['rope'][50])!s}f" in (tmp_path / "controller_test.c").read_text()
    offset = by_hand("u = x - 1e9", {"x": (1e9 - 5, 1e9 + 5)}, U)
    with pytest.raises(ExportError, match=r"(?s)too coarse.*rounds 'x' in steps of 64"):
        export(offset, "c", tmp_path, precision="float", verify=True)


@needs_c
def test_a_controller_that_reads_nothing_exports(tmp_path):
    for to in ("c", "python"):
        assert export(by_hand("u = 2", {}, U), to, tmp_path, verify=True).verification


def test_bad_requests_are_refused_and_touch_nothing(tmp_path, monkeypatch):
    controller = by_hand("u = 1e50*x", {"x": (0, 1)}, U)
    (tmp_path / "controller.py").write_text("mine")
    with pytest.raises(OutputError, match="not an export"):
        export(controller, "python", tmp_path)
    with pytest.raises(OptionError, match="no language 'rust'"):
        export(controller, "rust", tmp_path)
    with pytest.raises(OptionError, match="only double"):
        export(controller, "python", tmp_path, precision="float")
    with pytest.raises(ExportError, match="too large for a float"):
        export(controller, "c", tmp_path, precision="float")
    monkeypatch.setenv("CC", str(tmp_path / "absent"))
    with pytest.raises(ExportError, match="needs a compiler"):
        export(controller, "c", tmp_path, verify=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@needs_c
def test_the_command_exports_and_verifies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crane_controller().save("crane.json")
    result = CliRunner().invoke(app, ["export", "crane.json", "--to", "c", "-o", "out", "--verify"])
    assert "vectors agree; the largest difference in an action is 0\n" in result.output
    header = (tmp_path / "out/controller.h").read_text()
    assert (
        "int controller_step(controller_state *state, const double *inputs, double *actions);"
        in header
    )
