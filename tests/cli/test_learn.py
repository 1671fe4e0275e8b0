import subprocess
import sys

import pytest
from toy_logs import cart_logs

import skillclone

ROLES = ["--time", "t", "--action", "u", "--goal", "x=goal"]


def run(*arguments, folder):
    command = [sys.executable, "-m", "skillclone", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.fixture
def folder(tmp_path):
    for number, log in enumerate(cart_logs()):
        log.to_csv(tmp_path / f"run{number}.csv", index=False)
    (tmp_path / "empty.csv").touch()
    (tmp_path / "out.json").write_text("precious")
    return tmp_path


def test_learn_prints_what_it_saves_and_show_prints_it_again(folder):
    learned = run("learn", "run*.csv", *ROLES, "-o", "out.json", folder=folder)
    description = skillclone.load(folder / "out.json").describe()
    assert description in learned.stdout
    assert run("show", "out.json", folder=folder).stdout.strip() == description


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["learn", "absent.csv", *ROLES, "-o", "out.json"], "absent.csv"),
        (["learn", "run0.csv", "--action", "force", "-o", "out.json"], "'goal', 'u'"),
        (["learn", "empty.csv", *ROLES, "-o", "out.json"], "empty"),
        (["learn", "run0.csv", *ROLES, "--feature", "e=x^2", "-o", "out.json"], "**"),
        (["learn", "run0.csv", *ROLES, "-o", "run0.csv"], "one of the inputs"),
        (["show", "out.json"], "damaged"),
    ],
)
def test_bad_input_gets_a_short_message_and_loses_nothing(folder, arguments, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(*arguments, folder=folder)
    assert result.returncode
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
    assert len(result.stderr.splitlines()) <= 3
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
