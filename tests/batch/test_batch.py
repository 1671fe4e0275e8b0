import os
from functools import partial

import dask
import joblib
import pytest
from distributed import LocalCluster
from example_plants import PYTHON_TANK, python_tank
from typer.testing import CliRunner

import skillclone
from skillclone.batch import learn_many
from skillclone.cli.main import app
from skillclone.errors import JobError, LogError, OptionError
from skillclone.parallel import run_all
from skillclone.plants.operator import Operator

ROLES = {"time": "t", "actions": "pump", "goals": {"level": "level_goal"}, "refine": False}


@pytest.fixture(scope="module")
def scheduler():
    patient = {
        "distributed.scheduler.allowed-failures": 1,
        # By default a worker that takes 15 s to restart is removed, and jobs then wait for ever.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(patient),
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
    ):
        yield cluster.scheduler_address


def operator(gain):
    return Operator(lambda seen: [gain * (seen["level_goal"] - seen["level"])])


@pytest.fixture
def loops(tmp_path):
    tank = skillclone.open_plant(python_tank(tmp_path))
    return {f"gain{g}": skillclone.demonstrate(tank, operator=operator(g)) for g in (0.5, 0.7)}


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_worker_that_dies_loses_no_other_result(tmp_path, request, on_cluster):
    def die_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return "recovered"

    where = {"scheduler": request.getfixturevalue("scheduler")} if on_cluster else {"workers": 2}
    squares = [partial(pow, number, 2) for number in range(5)]
    assert run_all([die_once, *squares], **where) == ["recovered", 0, 1, 4, 9, 16]
    jobs = [*squares[:2], partial(os._exit, 1), partial(int, "x"), *squares[2:]]
    zero, one, died, raised, *rest = run_all(jobs, **where)
    assert [zero, one, *rest] == [0, 1, 4, 9, 16]
    assert isinstance(died, JobError)
    assert "ValueError: invalid literal" in str(raised)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_jobs_run_in_the_processes_asked_for_whatever_joblib_is_set_to(backend):
    with joblib.parallel_config(backend):
        assert run_all([os.getpid]) == [os.getpid()]
        there = run_all([os.getpid, lambda: os.getpid()], workers=2)
    assert all(isinstance(each, int) and each != os.getpid() for each in there)


def test_many_loops_give_the_same_controllers_anywhere(loops, scheduler):
    logs = {"lost": "no such file.csv", **loops, "odd": loops["gain0.5"]}
    each = {"odd": {"model": "rules"}}
    alone = {name: skillclone.learn(frames, **ROLES) for name, frames in loops.items()}
    for where in {"workers": 1}, {"workers": 2}, {"scheduler": scheduler}:
        batch = learn_many(logs, each=each, **where, **ROLES)
        assert batch.controllers == alone
        assert [*map(type, batch.failures.values())] == [LogError, OptionError]
    assert "Learned 2 of 4" in str(batch)


def test_a_sweep_is_the_same_anywhere(tmp_path, scheduler):
    options = {"episodes": 2, "steps": 30, "sweep": {"leak": [0.1, 0.2, 0.3]}}
    plant = python_tank(tmp_path)
    here = skillclone.evaluate(operator(2), plant, **options).to_json()
    for where in {"workers": 2}, {"scheduler": scheduler}:
        assert skillclone.evaluate(operator(2), plant, **options, **where).to_json() == here


def test_commands_keep_what_worked_and_exit_with_failure(tmp_path, loops, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loops["gain0.5"][0].to_csv("good.csv", index=False)
    (tmp_path / "empty.csv").touch()
    words = "learn *.csv --each -o out --time t --action pump --goal level=level_goal --no-refine"
    result = CliRunner().invoke(app, [*words.split(), "--workers", "1"])
    assert result.exit_code == 1
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["good.json"]
    assert "empty: Cannot read" in result.output

    frail = PYTHON_TANK.replace("        return [", "        assert p.leak < 1\n        return [")
    (tmp_path / "frail.py").write_text(frail)
    words = "evaluate out/good.json --plant frail.py:Tank --episodes 2 --sweep leak=0.1,2,0.3"
    result = CliRunner().invoke(app, [*words.split(), "--workers", "2"])
    assert result.exit_code == 1
    assert "at each of 2 points" in result.output
    assert "The point leak=2 failed" in result.output


def test_bad_options_are_refused_at_once(loops):
    with pytest.raises(OptionError, match="no option 'acton'"):
        learn_many(loops, acton="pump")
    with pytest.raises(OptionError, match="no set of logs 'other'"):
        learn_many(loops, each={"other": {}}, **ROLES)
    with pytest.raises(OptionError, match="workers must be"):
        learn_many(loops, workers=0, **ROLES)
