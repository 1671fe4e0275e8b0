import pkgutil
import subprocess
import sys
from threading import Event

import pytest
from example_controllers import crane_controller
from typer.testing import CliRunner

from skillclone.cli import commands, progress
from skillclone.cli.main import app


def test_help_lists_every_command_in_full_and_the_main_options_first():
    overview = CliRunner().invoke(app, ["--help"]).output.partition("Commands:")[2]
    names = [line.split()[0] for line in overview.strip().splitlines()]
    assert names[:3] == ["demo", "inspect", "learn"]
    assert sorted(names) == [each.name for each in pkgutil.iter_modules(commands.__path__)]
    assert "..." not in overview
    options = CliRunner().invoke(app, ["learn", "--help"]).output
    assert options.index("--report") < options.index("More about") < options.index("--method")


@pytest.mark.parametrize("arguments", [["learn", "--help"], ["show", "crane.json"]])
def test_quick_commands_start_without_numpy(arguments, tmp_path):
    crane_controller().save(tmp_path / "crane.json")
    command = [sys.executable, "-X", "importtime", "-m", "skillclone", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr


def test_long_work_shows_progress_without_a_terminal(monkeypatch):
    lines, told = [], Event()

    def record(line, **options):
        lines.append(line)
        if "Refining" in line:
            told.set()

    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(progress, "print", record, raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: False)
    with progress.progress_bar() as report:
        report("Refining", 0.5)
        assert told.wait(30)
    assert lines[-1] == " 50%  Refining"
