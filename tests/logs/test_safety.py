"""No result is ever written over a log, or over anything else of the user's."""

import pytest
from example_controllers import crane_controller
from saved_logs import save, tank
from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app

LOG = tank().to_csv(index=False)


@pytest.mark.parametrize(
    "command",
    [
        "learn . --action valve -o first.csv",
        "learn --action valve -o first.csv second.csv",
        "learn second.csv --action valve -o second.json",
        "learn second.csv --action valve --each -o .",
        "distil teacher.py:act --plant crane -o first.csv",
    ],
)
def test_no_command_replaces_a_log(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    contents = {
        "first.csv": LOG,
        "second.csv": LOG,
        "second.json": tank().to_json(orient="records"),
    }
    for name, content in contents.items():
        save(tmp_path, content, name)
    with pytest.raises(skillclone.OutputError, match="is not a saved controller"):
        CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == contents


@pytest.mark.parametrize("write", [skillclone.Controller.save, skillclone.write_report])
def test_a_call_replaces_only_an_empty_file_or_its_own_kind(tmp_path, write):
    controller, log = crane_controller(), save(tmp_path, LOG)
    with pytest.raises(skillclone.OutputError, match="left alone"):
        write(controller, log)
    assert log.read_text() == LOG
    result = save(tmp_path, "", "result")
    write(controller, result)
    first = result.read_bytes()
    write(controller, result)
    assert result.read_bytes() == first != b""
