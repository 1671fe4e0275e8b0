"""A write of several files that fails part of the way leaves all of them as they were."""

import errno
from pathlib import Path

import pytest
from example_controllers import by_hand, crane_controller
from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app
from skillclone.controllers.schema import Actuator
from skillclone.errors import OutputError


def snapshot(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def fail_second_call(monkeypatch, method):
    real, calls = getattr(Path, method), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(Path, method, failing)


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("over_an_earlier_one", [True, False])
def test_a_failed_export_changes_nothing(tmp_path, monkeypatch, method, over_an_earlier_one):
    if over_an_earlier_one:
        skillclone.export(crane_controller(), "c", tmp_path)
    before = snapshot(tmp_path)
    fail_second_call(monkeypatch, method)
    with pytest.raises(OutputError, match=r"controller\.c: No space"):
        skillclone.export(by_hand("u = x", {"x": (0, 1)}, [Actuator("u", 0, 1)]), "c", tmp_path)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("outputs", ["-o a.json --report a.html", "--each -o ."])
def test_learn_saves_all_of_its_files_or_none(tmp_path, monkeypatch, outputs):
    monkeypatch.chdir(tmp_path)
    for name, log in zip("ab", skillclone.demonstrate("ice-cube", 2, steps=200), strict=True):
        log.to_csv(f"{name}.csv", index=False)
    Path("a.json").write_text("the earlier controller")
    before = snapshot(tmp_path)
    fail_second_call(monkeypatch, "write_bytes")
    words = f"learn a.csv b.csv --action push --method direct --no-refine --workers 1 {outputs}"
    assert "No space" in str(CliRunner().invoke(app, words.split()).exception)
    assert snapshot(tmp_path) == before
