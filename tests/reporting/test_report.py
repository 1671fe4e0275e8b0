"""The report: its parts, its honesty about what was measured, and awkward input."""

import re
import subprocess
import sys
from html import unescape

import numpy as np
import pandas as pd
import pytest
from browsing import browser_page
from example_controllers import by_hand, crane_controller, random_controller
from msgspec.structs import replace
from scipy.signal import lfilter
from typer.testing import CliRunner

from skillclone.cli.main import app
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law
from skillclone.controllers.verdict import Contender, Margin, Verdict
from skillclone.errors import LogError, OptionError
from skillclone.evaluation.closed_loop import evaluate
from skillclone.expr.nodes import call
from skillclone.learning.check import check
from skillclone.learning.learn import learn
from skillclone.learning.previews import previews
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.reading import read_logs
from skillclone.models.rules import Rule, RuleList
from skillclone.plants.catalogue import BUILT_IN
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.reporting import charts, runs
from skillclone.reporting.report import write_report
from skillclone.reporting.tables import Coverage

A4_TEXT_PIXELS = 688  # 182 mm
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
    return learn(logs, seed=3), logs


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
    wanted = "runs differences robustness rules phase-plane plant candidates coverage notes"
    assert set(wanted.split()) < parts.keys() and next(iter(parts)) == "verdict"
    assert re.findall('<a href="#(.*?)"', page) == list(parts)[1:]
    assert all(reason in unescape(parts["verdict"]) for reason in controller.verdict.reasons)
    assert str(controller).splitlines()[-1].strip() in unescape(parts["rules"])
    assert "Clone, predicted" in parts["runs"] and "Clone, measured" not in page
    assert 'aria-label="push against time"' in parts["runs"]
    assert "Settling time of x" in parts["differences"] and "log 1 and log 2" in parts["notes"]
    assert 'aria-label="v against x, less its goal"' in parts["phase-plane"]
    assert parts["plant"].count("<svg") == 2
    assert report(controller, logs=logs) == page


def test_the_replays_drawn_are_those_that_were_judged(cube, monkeypatch):
    controller, logs = cube
    monkeypatch.delattr("skillclone.learning.previews.study_logs")
    replays = previews(controller, logs).replays
    (judged,) = (each for each in controller.verdict.figures if each.measure == "moves")
    moves = [np.count_nonzero(np.diff(each.clone["push"])) for each in replays]
    assert np.mean(moves) == pytest.approx(judged.clone.mean, abs=1)
    assert len(replays) == judged.clone.count
    assert all(each.clone["x"][0] == each.operator["x"][0] for each in replays)


def test_runs_that_had_to_be_made_afresh_say_so(cube, report, tmp_path):
    controller, logs = cube
    controller.save(tmp_path / "cube.json")
    assert "made afresh" in sections(report(tmp_path / "cube.json", logs=logs))["runs"]
    assert previews(controller, logs.select(logs.episode_of_row == 0)).afresh


def test_a_replay_follows_the_logged_set_point_and_constant_columns_are_not_drawn(report):
    goal = np.repeat([1.0, 2, 1.5, 3], 60)
    push = 3.5 * goal + np.random.default_rng(0).normal(0, 0.05, len(goal))
    level = lfilter([0, 0.1], [1, -0.65], push - 3.5) + 1
    table = pd.DataFrame({"level [m]": level, "goal": goal, "valve": push - 3 * level, "alarm": 0})
    logs = read_logs(table, actions="valve", goals={"level": "goal"})
    law = by_hand("valve = 3.5*goal - 3*level", {"level": (1, 3), "goal": (1, 3)}, logs.actuators)
    checked = check(replace(law, goals=(("level", "goal"),), sample_time=1.0), logs)
    (replay,) = previews(checked, logs).replays
    np.testing.assert_allclose(replay.clone["level"][:200], level[:200], atol=0.05)
    page = sections(report(checked, logs=logs))["runs"]
    assert re.findall('aria-label="(.*?) against', page) == ["level [m]", "valve"]
    assert "afresh" not in page


def test_a_run_stops_at_the_finish_and_no_goal_is_said_to_have_moved():
    logs = demonstrate("ice-cube", 2, steps=300, settings={"x": (-4, -3), "x_goal": 3})
    logs = read_logs([each.drop(columns="x_goal") for each in logs], actions="push", time="t")
    checked = check(by_hand("push = 1", {}, logs.actuators, 0.02), logs, until="x > 2")
    ends = [replay.clone["x"][-2:] for replay in previews(checked, logs).replays]
    assert len(ends) == 2 and all(before <= 2 < last for before, last in ends)
    tried = [each.scenario for each in checked.verdict.outcomes]
    assert "from wider starts" in tried and "to new goals" not in tried


@pytest.fixture(scope="module")
def swept():
    trusted = replace(crane_controller(), verdict=Verdict("trustworthy", ("It does the job.",)))
    return trusted, evaluate(trusted, "crane", episodes=1, sweep={"load": [14, 30]})


def test_measured_failure_leads_and_says_where_and_why(swept, report):
    parts = sections(page := report(swept[0], evaluation=swept[1]))
    assert list(parts)[:3] == ["measured", "verdict", "results"]
    assert "fails at 1 of 2 points" in parts["measured"]
    assert re.search("At load=30, .* safe limit .* hoist_force held at", parts["measured"])
    assert 'class="finding trustworthy"' not in page
    for words in ("Clone at load=14<", "Clone at load=30, failed", "rope [m] against time"):
        assert words in parts["results"]
    assert 'aria-label="success against load"' in parts["results"]
    assert "outside</mark>" in parts["coverage"]


def test_margins_are_shown_and_so_is_why_one_is_missing(report):
    margins = (
        Margin("drive_force", None, 0.2, 4.5, 61.0, 0.8),
        Margin("hoist_force", obstacle="why"),
    )
    page = report(replace(crane_controller(), verdict=Verdict(margins=margins)))
    cells = re.findall("<(?:td|li)>(.*?)<", sections(page)["margins"])
    assert cells[:4] == ["drive_force", "x0.2 to x4.5", "61", "0.8"]
    assert cells[4:] == ["No margin applies to hoist_force: why."]


def test_a_verdict_from_a_simulator_is_shown_with_its_own_episodes(cube, report):
    options = {"method": "direct", "model": "linear", "refine": False, "simulator_episodes": 60}
    measured = learn(cube[1], simulator="ice-cube", **options)
    page = sections(report(measured, logs=cube[1]))["runs"]
    assert "Clone, measured" in page and "predicted" not in page


def test_only_a_range_that_is_visibly_left_is_marked():
    marks = [Coverage("x", 0, 10, [], each).outside for each in ((-1e-4, 10.01), (0, 11), None)]
    assert marks == [False, True, False]


def test_limits_are_not_given_as_the_logged_range(report):
    table = pd.DataFrame({"x": np.arange(20.0) % 7, "u": np.linspace(1, 2, 20)})
    logs = read_logs(table, actions="u", limits={"u": (-5, 5)})
    assert "from 1 to 2 in the logs, and limited to -5 to 5" in " ".join(logs.notes)
    assert "1 to 2" in sections(report(by_hand("u = 1", {}, logs.actuators), logs=logs))["coverage"]


def test_absent_parts_are_left_out(report):
    assert list(sections(report(random_controller(0)))) == ["verdict", "rules", "coverage"]
    blind = by_hand("u = 1", {}, [Actuator("u", 0, 1)])
    logs = demonstrations({"u": np.ones(1)}, blind.actuators)
    assert list(sections(report(blind, logs=logs))) == ["verdict", "runs", "rules", "coverage"]


def test_a_run_that_fails_at_once_can_be_drawn(report):
    actuators = [Actuator("force", -10, 10)]
    broken = by_hand("force = sqrt(-1 - x**2)", {"x": (0, 0)}, actuators, 0.02)
    page = report(broken, evaluation=evaluate(broken, "cart-pole", episodes=1))
    assert "with no finite action" in sections(page)["results"]
    assert "the rules gave no finite action" in sections(page)["measured"]


def test_other_logs_are_refused(cube, report):
    with pytest.raises(LogError, match="lack the controller's 'position'"):
        report(crane_controller(), logs=cube[1])


def test_words_keep_their_meaning_when_the_plant_numbers_them_otherwise():
    push = Actuator("push", 0, 1, levels=(0.0, 1.0), labels=("right", "left"))
    rightwards = by_hand("push = 0", {"x": (0, 1)}, [push], 0.02)
    (run,) = runs.evaluated_runs(rightwards, evaluate(rightwards, "ice-cube", episodes=1, steps=9))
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
    assert "Not drawn: 21 more columns" in page
    assert sections(page)["coverage"].count('class="histogram"') == 31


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
        page.click("#rules summary")
        assert "25.0% wrong" in page.inner_text("#rules")
        for html in (page.content(), nasty._repr_html_()):
            page.set_content(html)
            assert page.locator("script").count() == 0
            shown = page.inner_text("body")
            assert NASTY[:-1] + "\\u202e" in shown and "\u202e" not in shown


def test_long_parts_are_folded_and_neither_a_phone_nor_paper_loses_any(swept, report, tmp_path):
    source = "\n".join([*(f"x{n} = position + {n}" for n in range(80)), "drive_force = x79"])
    long = by_hand(source, {"position": (0, 1)}, swept[0].actuators[:1])
    report(long, evaluation=swept[1])
    rights = (
        "[...document.querySelectorAll('td, figure')].map((e) => e.getBoundingClientRect().right)"
    )
    reach = f"Math.max(...{rights})"
    with browser_page(390) as page:
        page.goto((tmp_path / "report.html").as_uri())
        last_rule = "[...document.querySelectorAll('#rules .code div')].at(-1).checkVisibility()"
        assert not page.evaluate(last_rule)
        assert page.evaluate(reach) <= 390
        page.emulate_media(media="print")
        page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})
        assert page.evaluate(last_rule)
        assert page.evaluate(reach) <= A4_TEXT_PIXELS
        breaks = "(parts) => parts.map((each) => getComputedStyle(each).breakAfter)"
        assert set(page.eval_on_selector_all("h2, h3, h3 + p, .legend", breaks)) == {"avoid"}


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
        ("--plant crane --episodes 1 --steps 50 --logs run.csv --time t", "</i>Operator<"),
    ):
        result = CliRunner().invoke(app, f"evaluate crane.json {against} --report r.html")
        assert result.exit_code == 0, result.exception
        assert heading in (tmp_path / "r.html").read_text(encoding="utf-8")
    refused = CliRunner().invoke(app, "evaluate crane.json --plant crane --report crane.json")
    assert isinstance(refused.exception, OptionError)
