"""What holds for every target."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from compiling import every_target, needs, needs_c
from example_controllers import (
    awkward_controller,
    by_hand,
    crane_controller,
    random_controller,
    staged_controller,
)
from msgspec.structs import replace
from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app
from skillclone.controllers.schema import Actuator
from skillclone.controllers.verdict import Verdict
from skillclone.errors import OptionError, OutputError
from skillclone.exporting.targets import TARGETS

RELEASED = Path(__file__).parents[1] / "controllers/released"
KINDS = {
    "stages": staged_controller,
    "every operator and model": lambda: random_controller(1),
    "local": lambda: skillclone.load(RELEASED / "1-local.json"),
    "awkward names": awkward_controller,
}


@every_target
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_controller_agrees_with_the_library(kind, to, tmp_path):
    result = skillclone.export(KINDS[kind](), to, tmp_path, name="Hoist_2", verify=True)
    agreeing, _, count = result.verification.split()[:3]
    assert int(agreeing) == int(count) > 250


@pytest.mark.parametrize("to", ["python", "c", "st", pytest.param("fmu", marks=needs_c)])
def test_every_file_opens_with_the_verdict_the_sample_time_and_the_coverage(to, tmp_path):
    verdict = Verdict("doubtful", ("It overshoots.",))
    controller = replace(staged_controller(), verdict=verdict, sample_time=0.25, time_unit="min")
    files = skillclone.export(controller, to, tmp_path).files
    texts = [path.read_bytes() for path in files]
    if to == "fmu":
        with zipfile.ZipFile(files[0]) as archive:
            texts = [archive.read(x) for x in archive.namelist() if not x.startswith("binaries")]
    for text in texts:
        start = b" ".join(text.splitlines()[:7]).decode()
        for words in ("doubtful", "It overshoots.", "0.25 min", "level [m] from 0 to 4"):
            assert words in start
    assert skillclone.export(staged_controller(), to, tmp_path).files == files
    files[0].write_text("mine")
    with pytest.raises(OutputError, match="not an export"):
        skillclone.export(controller, to, tmp_path)


@needs_c
def test_two_named_controllers_share_a_firmware(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, gain in (("left", 2), ("right", 3)):
        by_hand(f"u = {gain}*x", {"x": (0, 1)}, [Actuator("u", -9, 9)]).save("c.json")
        CliRunner().invoke(app, ["export", "c.json", "--name", name, "-o", "."])
    Path("main.c").write_text("""
        #include "left.c"
        #include "right.c"
        int main(void) {
            left_state a; right_state b; double x = 1, u[LEFT_ACTIONS], v[RIGHT_ACTIONS];
            left_init(&a); right_init(&b);
            if (left_step(&a, &x, u) != LEFT_OK || right_step(&b, &x, v) != RIGHT_OK) return 1;
            return (int)(10*u[LEFT_ACTION_U] + v[RIGHT_ACTION_U]);
        }""")
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "-o", "main", "-lm"], check=True)
    assert subprocess.run(["./main"]).returncode == 23


@pytest.mark.parametrize(
    ("to", "name", "complaint"),
    [
        *(("c", name, "cannot name") for name in ("", "../x", "a b", "2x", "a__b", "a_", "x" * 25)),
        ("st", "done", "its own use"),
        ("c", "pump_test", "another export's test"),
        *(
            (to, name, "its own use")
            for to, name in zip(TARGETS, ("math", "sys", "Step", "stdio"), strict=True)
        ),
    ],
)
def test_a_name_that_would_not_work_is_refused(to, name, complaint, tmp_path):
    with pytest.raises(OptionError, match=complaint):
        skillclone.export(staged_controller(), to, tmp_path, name=name)


def build_for_avr(folder):
    words = "avr-gcc -mmcu=atmega2560 -Os -std=c99 -Wall -Wextra -Werror -o test.elf"
    command = [*words.split(), "controller.c", "controller_test.c", "-lm"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@needs("avr-gcc")
def test_double_is_refused_where_it_has_32_bits(tmp_path):
    skillclone.export(staged_controller(), "c", tmp_path)
    built = build_for_avr(tmp_path)
    assert built.returncode
    assert "Export with --float" in built.stderr


@needs("avr-gcc", "simavr")
def test_the_crane_passes_its_test_on_an_avr(tmp_path):
    # The logs take the vectors past one array's limit, and past the first 64 kB of flash.
    logs = skillclone.demonstrate("crane", 2)
    skillclone.export(crane_controller(), "c", tmp_path, precision="float", logs=logs)
    assert not build_for_avr(tmp_path).stderr
    command = ["simavr", "-m", "atmega2560", "-f", "16000000", "test.elf"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=100)
    agreeing, count = re.search(r"(\d+) of (\d+) vectors agree", done.stdout + done.stderr).groups()
    assert int(agreeing) == int(count) > 2000
