import numpy as np
import pytest
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.errors import OptionError
from skillclone.papers import catalogue, ice_cube, label_noise, pendulum, robustness, yields
from skillclone.papers.results import Finding, Reproduction
from skillclone.papers.steered_acrobot import SteeredAcrobot, wanted_bend
from skillclone.plants.demonstrations import demonstrate


@pytest.mark.parametrize(
    ("run", "size"),
    [
        (ice_cube.run, 100),
        (pendulum.run, 30),
        (label_noise.run, 2),
        (robustness.run, 1000),
        (yields.crane, 1),
    ],
)
def test_the_findings_hold(run, size):
    result = run(size)
    assert result.findings
    assert result.holds, str(result)


def test_the_steering_operator_swings_up_with_a_bend_that_follows_the_trajectory():
    plant, lag = SteeredAcrobot(), 6  # steps: the operator's reaction, and then the motor's
    for log in demonstrate(plant, 10):
        assert len(log) < plant.steps
        assert np.corrcoef(wanted_bend(log)[:-lag], log["bend"][lag:])[0, 1] > 0.6
        assert log["bend"].diff().abs().max() < np.pi  # the rods never fold past each other


def test_indirect_clones_of_the_steering_operator_succeed_more_often():
    kinds = {name: yields.CLONES[name] for name in (yields.DIRECT, yields.INDIRECT)}
    (found,) = yields.measure(SteeredAcrobot(), kinds, {"swing up": {}}, 3)
    assert found.shares[yields.INDIRECT].mean() > found.shares[yields.DIRECT].mean()


@pytest.mark.parametrize(("steered", "kicked"), [(1.0, 0.8), (0.8, 1.0)])
def test_the_acrobot_is_judged_on_the_steering_operator_and_reports_both(
    steered, kicked, monkeypatch
):
    def measure(plant, clones, tasks, sets):
        indirect = steered if isinstance(plant, SteeredAcrobot) else kicked
        shares = {
            yields.DIRECT: np.array([1.0, np.nan]),
            yields.INDIRECT: np.array([0.9, indirect]),
        }
        return [yields.Yield(task, shares) for task in tasks]

    monkeypatch.setattr(yields, "measure", measure)
    result = yields.acrobot(2)
    assert result.holds == (steered == 1)
    assert ("does NOT bear out" in str(result)) == (kicked < 1)
    assert result.table[1][2:] == ["1 of 2 (50%), 1 refused"] * 2


@pytest.mark.parametrize("holds", [True, False])
def test_the_command_fails_with_a_finding(holds, monkeypatch):
    results = {
        name: Reproduction(name, [["paper", "ours"]], [Finding("So it is.", flag)])
        for name, flag in (("first", holds), ("second", True))
    }
    monkeypatch.setattr(catalogue, "EXPERIMENTS", {n: lambda r=r: r for n, r in results.items()})
    done = CliRunner().invoke(app, ["reproduce"])
    assert (done.exit_code, "FAILS" in done.output) == (int(not holds), not holds)
    assert "second" in done.output
    assert CliRunner().invoke(app, ["reproduce", "second"]).exit_code == 0


def test_an_unknown_name_lists_those_that_the_help_does():
    with pytest.raises(OptionError, match="'table-1'"):
        catalogue.reproduce("table-2")
    shown = "".join(CliRunner().invoke(app, ["reproduce", "--help"]).output.split())
    assert all(name in shown for name in catalogue.EXPERIMENTS)
