import pytest
from example_plants import python_tank
from typer.testing import CliRunner

import skillclone
from skillclone.cli.main import app
from skillclone.distilling.scores import scores
from skillclone.errors import OptionError, OutputError, PlantError
from skillclone.evaluation.closed_loop import prepare
from skillclone.evaluation.trials import Trials
from skillclone.plants.operator import Operator

ROLES = ["--time", "t", "--action", "pump", "--goal", "level=level_goal", "--limit", "pump=-2:2"]


def operator(gain, tremor=0.0):
    return Operator(lambda seen: [gain * (seen["level_goal"] - seen["level"])], tremor=tremor)


@pytest.fixture
def tank(tmp_path):
    return skillclone.open_plant(python_tank(tmp_path))


def test_a_clone_that_could_not_be_rehearsed_is_tuned_within_the_budget(tank):
    # This operator stops short of the goal, and the logs are too short to show the plant.
    logs = skillclone.demonstrate(tank, operator=operator(0.6), steps=8)
    options = skillclone.learn_options(tank) | {"model": "linear"}
    plain = skillclone.learn(logs, **options)
    begun, begin = [], tank.begin
    tank.begin = lambda conditions, seed: begun.extend(conditions) or begin(conditions, seed)

    tuned = skillclone.learn(logs, simulator=tank, simulator_episodes=160, **options)

    assert 100 < len(begun) <= 160
    assert f"In all, {len(begun)} episodes" in tuned.verdict.reasons[0]
    assert (plain.verdict.trust, tuned.verdict.trust) == ("unchecked", "trustworthy")
    assert skillclone.evaluate(plain, tank, episodes=10).success == 0
    assert skillclone.evaluate(tuned, tank, episodes=10).success >= 0.9


def test_the_command_reports_failure_that_only_the_simulator_shows(tank, tmp_path):
    for at, log in enumerate(skillclone.demonstrate(tank, operator=operator(3, 0.03))):
        log.to_csv(tmp_path / f"run{at}.csv", index=False)
    words = ["learn", f"{tmp_path}/run*.csv", *ROLES, "--simulator", python_tank(tmp_path)]
    words += ["--simulator-episodes", "50", "--set", "leak=1.5", "--report", f"{tmp_path}/r.html"]
    said = " ".join(CliRunner().invoke(app, words).output.split())
    assert "Verdict: doubtful - Measured on 5 new episodes of tank" in said
    assert "success in 0%" in said
    assert "from 4 in the simulator" in said
    assert "Measured on 5 new episodes" in (tmp_path / "r.html").read_text()


def test_drivers_side_by_side_score_as_they_do_alone():
    crane = skillclone.open_plant("crane")
    job, _ = prepare(crane.operator, crane, steps=500)
    drivers = [crane.operator.policy, Operator(lambda seen: [-1.0, 137.0]).policy]
    together = [score.merit for score in scores(Trials(job, 0), drivers, 3)]
    assert together == pytest.approx(
        [scores(Trials(job, 0), [each], 3)[0].merit for each in drivers]
    )
    assert together[0] > together[1]


def test_a_simulator_that_does_not_fit_is_refused_before_learning(tank):
    logs, stages = skillclone.demonstrate(tank, operator=operator(1)), []
    options = skillclone.learn_options(tank) | {"progress": lambda doing, _: stages.append(doing)}
    with pytest.raises(PlantError, match="no actuator 'pump'"):
        skillclone.learn(logs, simulator="crane", **options)
    with pytest.raises(OptionError, match="from 50"):
        skillclone.learn(logs, simulator=tank, simulator_episodes=3, **options)
    assert set(stages) == {"Reading the logs"}


@pytest.mark.parametrize(
    ("outputs", "error"),
    [
        ("-o log.csv", OptionError),
        ("-o log.csv/c.json", OutputError),
        ("-o .", OutputError),
        ("-o r.html --report r.html", OptionError),
        ("--report r.json", OptionError),
    ],
)
def test_outputs_are_checked_before_the_logs_are_read(tmp_path, monkeypatch, outputs, error):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log.csv").write_text("not a log")
    result = CliRunner().invoke(app, ["learn", "*.csv", *ROLES, *outputs.split()])
    assert isinstance(result.exception, error)
    assert (tmp_path / "log.csv").read_text() == "not a log"
