import shlex
from pathlib import Path

from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app
from skillclone.showcase import _write_beside


def test_the_clone_beats_plain_imitation_and_the_next_commands_run(tmp_path):
    folder = tmp_path / "my demo"
    folder.mkdir()
    (folder / "run1.csv").write_text("mine")
    (folder / "crane.json").write_text("mine too")

    story = skillclone.demo(folder)

    assert (folder / "run1.csv").read_text() == "mine"
    assert (folder / "crane.json").read_text() == "mine too"
    assert str(skillclone.load(story.saved)) in str(story)
    chosen, plain = story.evaluations["Chosen clone"], story.evaluations["Plain direct clone"]
    assert all(each.success >= 0.9 for each in chosen.values())
    assert plain["A heavier load"].success < chosen["A heavier load"].success

    lines = [line for line in str(story).splitlines() if line.startswith("  skillclone ")]
    commands = {words[1]: words[1:] for words in map(shlex.split, lines)}
    commands["learn"] += ["--method", "direct", "--no-refine"]
    commands["inspect"][1] = str(story.logs[0])
    for words in commands.values():
        assert CliRunner().invoke(app, words).exit_code == 0, words


def test_writing_again_reuses_what_is_already_there(tmp_path):
    names = [_write_beside(tmp_path / "a.csv", each).name for each in (b"1", b"2", b"2", b"1")]
    assert names == ["a.csv", "a-2.csv", "a-2.csv", "a.csv"]
    assert len(list(Path(tmp_path).iterdir())) == 2
