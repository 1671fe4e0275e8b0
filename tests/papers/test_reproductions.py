import pytest
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.errors import OptionError
from skillclone.papers import catalogue, ice_cube, label_noise, pendulum, robustness, yields
from skillclone.papers.results import Finding, Reproduction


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


def test_the_acrobot_is_measured_for_each_kind_of_clone():
    result = yields.acrobot(1)
    assert [row[2].split()[1:3] for row in result.table[1:]] == [["of", "1"]] * 4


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
