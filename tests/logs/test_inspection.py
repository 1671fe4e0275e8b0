"""`inspect`, and the command-line forms of the log options."""

import shlex

import numpy as np
import pandas as pd
import pytest
import typer
from saved_logs import ROLES, assert_holds, save, tank
from typer.testing import CliRunner

from skillclone.cli.commands.inspect import inspect as inspect_command
from skillclone.cli.log_options import with_log_options
from skillclone.errors import LogError, OptionError
from skillclone.logs.inspection import inspect
from skillclone.logs.options import FLAGS, LogOptions
from skillclone.logs.reading import read_logs

LOG = tank(200)


def parsed(words):
    """The files and options that a command receives from these words."""
    app, received = typer.Typer(), []

    @app.command()
    @with_log_options
    def command(files: list[str], log_options: LogOptions, o: str = typer.Option("", "-o")):
        received.extend([files, log_options])

    CliRunner().invoke(app, words, catch_exceptions=False)
    return received


def test_every_option_has_a_command_line_form():
    assert set(FLAGS) == set(LogOptions.__annotations__)
    words = "a.csv --action u --goal x=-1.5 --goal ==1+1 --limit a=b=-1:2 --names a,b --month-first"
    assert parsed(words.split())[1] == {
        "actions": ["u"],
        "goals": {"x": -1.5, "=": "1+1"},
        "limits": {"a=b": (-1, 2)},
        "names": "a,b",
        "day_first": False,
    }


@pytest.mark.parametrize(
    "words", ["--goal x", "--limit u=1", "--limit 0:1", "--goal x=1 --goal x=2"]
)
def test_malformed_options_are_refused(words):
    with pytest.raises(OptionError):
        parsed(["a.csv", *words.split()])


def test_the_account_names_what_was_understood(tmp_path):
    log = LOG.rename(columns={"level": "level [mm]"}).astype(object)
    log.loc[5, "flow"] = "Bad Input"
    app = typer.Typer()
    app.command()(inspect_command)
    result = CliRunner().invoke(app, [str(save(tmp_path, pd.concat([log, log]).to_csv()))])
    text = " ".join(result.output.split())
    assert "398 rows in 2 episodes, with a sample time of 0.5" in text
    assert "level state mm" in text
    assert "target set-point of level" in text
    assert "Left out 2 rows where 'flow' has a bad cell, such as 'Bad Input'" in text
    assert text.endswith("--action valve --goal level=target --time t -o controller.json")


@pytest.mark.parametrize("form", ["wide", "long", "files"])
def test_the_suggested_command_reads_the_logs(tmp_path, form):
    names = {"level": "it's $HOME.PV", "target": "it's $HOME.SP", "valve": "-[b] OP"}
    log = LOG.rename(columns=names)
    (folder := tmp_path / "my logs; 2").mkdir()
    frames = {
        "wide": [log],
        "long": [log.melt("t")],
        "files": [log[["t", n]] for n in list(log)[1:]],
    }
    for number, frame in enumerate(frames[form]):
        frame.to_csv(folder / f"{number}.csv", index=False)
    _, _, *words = shlex.split(inspect(folder).command)
    files, options = parsed(words)
    assert options["goals"] == {names["level"]: names["target"]}
    assert options["actions"] == [names["valve"]]
    assert_holds(read_logs(files, **options), log)


def test_a_set_point_that_is_stored_only_as_it_changes_is_suggested():
    long = LOG.drop(columns="target").assign(level_sp=np.repeat([1.0, 2.0], 100)).melt("t")
    stored = (long.variable != "level_sp") | long.value.diff().ne(0)
    assert inspect(long[stored]).options["goals"] == {"level": "level_sp"}


def test_stated_options_are_kept_in_the_command(tmp_path):
    options = {
        "actions": ["flow"],
        "limits": {"flow": (-5, 5)},
        "where": ["t > 1"],
        "day_first": False,
    }
    inspection = inspect(save(tmp_path, LOG.to_csv()), **options)
    assert options.items() <= parsed(shlex.split(inspection.command)[2:])[1].items()
    assert "actions" not in inspection.guessed


def test_episodes_and_rewards_are_suggested():
    log = pd.concat([LOG.assign(reward=-1.0, n=n) for n in range(3)])
    inspection = inspect(log)
    assert (inspection.options["episode"], inspection.options["reward"]) == ("n", "reward")
    assert inspection.command.startswith("skillclone.learn(logs, actions=['valve']")


@pytest.mark.parametrize(
    ("valve", "finding"),
    [
        (LOG["valve"], "Enough: 'valve'"),
        (np.clip(0.1 * (LOG["target"] - LOG["level"]), -30, 30), "not to tell its effect"),
        (np.repeat([1.0, 2.0], 100), "moves only 1 time."),
    ],
)
def test_excitation(valve, finding):
    assert finding in inspect(LOG.assign(valve=valve, spare=0.1), **ROLES).excitation[0]


def test_logs_that_cannot_be_learned_from_are_still_described():
    inspection = inspect(pd.DataFrame({"x\x1b[2J": [1, 1, 1]}))
    assert (inspection.logs, inspection.command) == (None, "")
    assert "always 1" in str(inspection)
    assert "\x1b" not in str(inspection)
    with pytest.raises(LogError, match="no column 'absent'"):
        inspect(LOG, actions="absent")


def test_demonstrations_can_be_inspected():
    assert "200 rows in 1 episode" in str(inspect(read_logs(LOG, **ROLES)))


def test_a_guess_from_the_order_of_the_columns_is_offered_as_unsure():
    ranges = pd.DataFrame(np.random.default_rng(0).random((50, 5))).add_prefix("range")
    inspection = inspect(LOG[:50][["t", "flow"]].rename(columns={"flow": "wheel"}).join(ranges))
    assert inspection.unsure == ("wheel",)
    assert "action?" in str(inspection)
    assert "only a guess" in " ".join(str(inspection).split())
    for sure in (inspect(LOG, actions="valve"), inspect(LOG.rename(columns={"flow": "cmd"}))):
        assert (sure.unsure, "Unsure" in str(sure)) == ((), False)


def test_periods_go_through_the_command_line(tmp_path):
    options = parsed(
        ["a.csv", "--angle", "a=360", "--angle", "b", "--angle", "c=2pi", "--angle", "d=e"]
    )[1]
    assert options["angles"] == {"a": 360, "b": None, "c": 2 * np.pi, "d=e": None}
    command = inspect(save(tmp_path, LOG.to_csv()), angles={"level": 4096}).command
    assert parsed(shlex.split(command)[2:])[1]["angles"] == {"level": 4096}
