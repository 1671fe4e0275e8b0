"""The report: its parts, its honesty about what was measured, and awkward input."""

import re
import subprocess
import sys
from html import unescape

import numpy as np
import pytest
from browsing import browser_page
from example_controllers import by_hand, crane_controller, random_controller
from msgspec.structs import replace
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law
from skillclone.controllers.verdict import Contender, Verdict
from skillclone.errors import LogError, OptionError
from skillclone.evaluation.closed_loop import evaluate
from skillclone.expr.nodes import call
from skillclone.learning.learn import learn
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.reading import read_logs
from skillclone.models.rules import Rule, RuleList
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.reporting import charts, runs
from skillclone.reporting.report import write_report

NASTY = "</style><script>alert(1)</script>\"' $\\frac{$ {{7*7}} <!-- 温度\u202e"


@pytest.fixture
def report(tmp_path):
    def write(controller, **parts):
        write_report(controller, tmp_path / "report.html", **parts)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="module")
def cube():
    plant = BUILT_IN["ice-cube"]
    logs = read_logs(demonstrate(plant, 2, steps=400), **learn_options(plant))
    return replace(learn(logs), strategy=("Push towards the goal.",)), logs


def sections(page):
    return dict(re.findall(r'<section id="([\w-]+)"(.*?)</section>', page, re.DOTALL))


def demonstrations(table, actuators):
    names = [each.name for each in actuators]
    return Demonstrations(
        table=table,
        edges=np.array([0, len(table[names[0]])]),
        episodes=np.array([0]),
        states=tuple(name for name in table if name not in names),
        goals={},
        actuators=tuple(actuators),
    )


def test_a_learned_controller_has_every_part_and_predictions_say_so(cube, report):
    controller, logs = cube
    page = report(controller, logs=logs)
    parts = sections(page)
    wanted = "verdict rules strategy runs phase-plane plant candidates coverage notes"
    assert list(parts) == wanted.split()
    assert all(reason in unescape(parts["verdict"]) for reason in controller.verdict.reasons)
    assert str(controller).splitlines()[-1].strip() in unescape(parts["rules"])
    assert "Clone, predicted" in parts["runs"] and "Clone, measured" not in page
    assert 'aria-label="v against x, less its goal"' in parts["phase-plane"]
    assert parts["plant"].count("<svg") == 2
    assert report(controller, logs=logs) == page


def test_measured_runs_replace_predicted_ones_and_failure_shows_at_the_top(cube, report):
    controller, logs = cube
    result = evaluate(controller, "ice-cube", episodes=2, steps=600, sweep={"force": [-1e9, 10]})
    parts = sections(report(controller, logs=logs, evaluation=result))
    assert re.search('poor"><b>50%</b>measured success', parts["verdict"])
    assert "Clone, measured, failed" in parts["runs"] and "predicted" not in parts["runs"]
    assert 'aria-label="success against force"' in parts["results"]
    assert "outside</mark>" in parts["coverage"]


def test_absent_parts_are_left_out(report):
    assert list(sections(report(random_controller(0)))) == ["verdict", "rules", "coverage"]
    blind = by_hand("u = 1", {}, [Actuator("u", 0, 1)])
    logs = demonstrations({"u": np.ones(1)}, blind.actuators)
    assert list(sections(report(blind, logs=logs))) == ["verdict", "rules", "runs"]


def test_a_run_that_fails_at_once_can_be_drawn(report):
    actuators = [Actuator("force", -10, 10)]
    broken = by_hand("force = sqrt(-1 - x**2)", {"x": (0, 0)}, actuators, 0.02)
    page = report(broken, evaluation=evaluate(broken, "cart-pole", episodes=1))
    assert "with no finite action" in sections(page)["results"]


def test_other_logs_are_refused(cube, report):
    with pytest.raises(LogError, match="lack the controller's 'position'"):
        report(crane_controller(), logs=cube[1])


def test_a_controller_that_learns_online_replays_its_own_run_exactly():
    controller = crane_controller()
    (run,) = runs.measured_runs(controller, evaluate(controller, "crane", episodes=1))
    replayed = runs.replayed_run(controller, run)
    np.testing.assert_allclose(replayed.table["drive_force"], run.table["drive_force"], atol=1e-9)


def test_words_keep_their_meaning_when_the_plant_numbers_them_otherwise():
    push = Actuator("push", 0, 1, levels=(0.0, 1.0), labels=("right", "left"))
    rightwards = by_hand("push = 0", {"x": (0, 1)}, [push], 0.02)
    (run,) = runs.measured_runs(rightwards, evaluate(rightwards, "ice-cube", episodes=1, steps=9))
    assert run.table["x"][-1] > run.table["x"][0]
    assert {push.logged(level) for level in run.table["push"]} == {"right"}


def test_thinning_keeps_a_spike_and_a_runaway_flattens_nothing():
    def ticks(*curves):
        svg = charts.line_chart("y", "x", curves).svg
        return [float(text) for text in re.findall(r">([\d.]+)</text>", svg)], len(svg)

    x, spiked = np.linspace(0, 1, 5000), np.random.default_rng(0).random(5000)
    spiked[1234] = 100
    marks, size = ticks(charts.Curve("operator", x, spiked))
    assert max(marks) == 100 and size < 30_000
    marks, _ = ticks(charts.Curve("operator", x, x), charts.Curve("failed", x, 1e29 * x))
    assert max(marks) == 3


def test_a_million_rows_of_thirty_columns_make_a_small_file(report):
    noise = np.random.default_rng(0).normal(size=1_000_030)
    names = [f"c{index}" for index in range(30)]
    table = {name: noise[at : at + 1_000_000] for at, name in enumerate([*names, "u"])}
    wide = by_hand("u = c0", dict.fromkeys(names, (-5, 5)), [Actuator("u", -5, 5)])
    page = report(wide, logs=demonstrations(table, wide.actuators))
    assert len(page) < 500_000
    assert "Of 30 states, 9 are drawn" in page
    assert sections(page)["coverage"].count('class="histogram"') == 30


def nasty_controller():
    state, action = f"a{NASTY}", f"b{NASTY}"
    rules = RuleList((0.0, 1.0), (Rule((call("gt", state, 0.0),), 1.0, (1, 3)),), 0.0)
    contenders = (Contender(NASTY, 1, 0.5), Contender("other", 2))
    return Controller(
        method=NASTY,
        sample_time=1.0,
        sensors=(Sensor(state, -1, 1, NASTY),),
        actuators=(Actuator(action, 0, 1, levels=(0.0, 1.0), labels=("$\\x$<b>", "温度\x01")),),
        steps=(Law((action,), rules, NASTY),),
        verdict=Verdict("doubtful", (NASTY,), contenders, (NASTY,)),
        strategy=(NASTY,),
    )


@pytest.mark.filterwarnings("error")
def test_in_a_browser_names_stay_text_and_a_phone_is_wide_enough(cube, report, tmp_path):
    nasty = nasty_controller()
    table = {nasty.inputs[0]: np.sin(np.arange(50.0)), nasty.actions[0]: np.arange(50.0) % 2}
    with browser_page(380) as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        for controller, logs in (cube, (nasty, demonstrations(table, nasty.actuators))):
            report(controller, logs=logs)
            page.goto((tmp_path / "report.html").as_uri())
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert set(fetched) == {page.url}
        assert "$\\x$<b>" in page.locator("svg text").all_text_contents()
        assert "25.0% wrong" in page.inner_text("#rules")
        for html in (page.content(), nasty._repr_html_()):
            page.set_content(html)
            assert page.locator("script").count() == 0
            shown = page.inner_text("body")
            assert NASTY[:-1] + "\\u202e" in shown and "\u202e" not in shown


def test_a_notebook_display_imports_nothing_heavy(tmp_path):
    crane_controller().save(tmp_path / "crane.json")
    script = (
        "import sys, skillclone; html = skillclone.load('crane.json')._repr_html_();"
        "print('cruise' in html, {'numpy', 'jinja2', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.strip() == "True set()"


def test_evaluate_writes_a_report_and_never_over_another_kind_of_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crane_controller().save("crane.json")
    demonstrate(BUILT_IN["crane"], 1, steps=50)[0].to_csv("run.csv", index=False)
    for against, heading in (
        ("--plant crane --episodes 2 --steps 50", "Measured in closed loop"),
        ("--logs run.csv --time t", "Replayed against logs"),
    ):
        result = CliRunner().invoke(app, f"evaluate crane.json {against} --report r.html")
        assert result.exit_code == 0, result.exception
        assert heading in (tmp_path / "r.html").read_text(encoding="utf-8")
    refused = CliRunner().invoke(app, "evaluate crane.json --plant crane --report crane.json")
    assert isinstance(refused.exception, OptionError)
