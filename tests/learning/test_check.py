"""`check`: a fresh verdict on any controller, and numbers fitted to a form."""

import re
import subprocess
import sys

import numpy as np
import pytest
from toy_logs import cart_logs, final_miss, loop_log

import skillclone
from skillclone.errors import ExpressionError, LogError, OptionError

HEADER = """acting every 0.1 s
reads x, v, goal
sets u within -3 to 3
goal x = goal
"""
LOOP_HEADER = "acting every 0.5\nreads pv, sp\nsets mv within 0 to 100\ngoal pv = sp\n"
GOOD = "u = -1.6*clip(x - goal, -0.9, 0.9) - 1.3*v"
LOGS = cart_logs()


@pytest.fixture
def checked(tmp_path):
    def checked(rules, logs=LOGS, header=HEADER, **options):
        (tmp_path / "mine.txt").write_text(header + rules)
        return skillclone.check(tmp_path / "mine.txt", logs, **{"time": "t"} | options, workers=1)

    return checked


def said(controller):
    return " ".join(controller.verdict.reasons)


def form(controller):
    return re.sub(r"-?\d[\d.e-]*", "N", str(controller).splitlines()[-1]).replace("- N", "+ N")


def test_a_good_law_is_trusted_and_a_flipped_sign_is_not(checked):
    good, flipped = checked(GOOD), checked(GOOD.replace("-1.6", "1.6"))
    assert (good.verdict.trust, flipped.verdict.trust) == ("trustworthy", "doubtful")
    assert good.verdict.margins[0].phase > 45
    assert "unstable" in said(flipped)
    assert good.sensors[0].high > 4
    assert skillclone.check(good, LOGS, time="t") == good


def test_a_skeleton_is_fitted_from_the_command_line(tmp_path):
    for number, log in enumerate(LOGS):
        log.to_csv(tmp_path / f"run{number}.csv", index=False)
    (tmp_path / "mine.txt").write_text(HEADER + "u = 1*(x - goal) + 1*v")
    arguments = ["check", "mine.txt", "run*.csv", "--time", "t", "--tune", "-o", "tuned.json"]
    subprocess.run([sys.executable, "-m", "skillclone", *arguments], cwd=tmp_path, check=True)
    tuned = skillclone.load(tmp_path / "tuned.json")
    assert form(tuned).strip() == "u = N*(x - goal) + N*v"
    assert tuned.verdict.trust == "trustworthy"
    assert final_miss(tuned) < 0.05


def test_other_spellings_and_a_column_named_as_a_signal(checked):
    logs = [log.rename(columns=str.upper).assign(e=np.sin(log.t)) for log in LOGS]
    controller = checked("e = clip(x - goal, -0.9, 0.9)\nu = -1.6*e - 1.3*v", logs)
    assert controller.verdict.trust == "trustworthy"
    assert controller.inputs == ["x", "v", "goal"]


def test_an_angle_in_degrees_keeps_its_period(checked):
    logs = [log.assign(x=(10 * log.x + 330) % 360, goal=10 * log.goal - 30) for log in LOGS]
    rules = "u = -1.6*clip(5.73*wrap((x - goal)/57.3), -0.9, 0.9) - 1.3*v"
    controller = checked(rules, logs, HEADER + "angle x = 360\n")
    assert (controller.verdict.trust, controller.periods) == ("trustworthy", (("x", 360),))
    assert controller.verdict.margins[0].phase > 45


def test_a_requirement_is_judged_saved_and_with_tune_enforced(checked):
    judged = checked(GOOD, requirements="abs(u) <= 0.7")
    assert judged.verdict.trust == "doubtful"
    assert "cannot be met" in said(skillclone.check(judged, LOGS, time="t"))
    options = {"time": "t", "workers": 1, "requirements": "abs(change(u)) <= 2"}
    tuned = skillclone.check(judged, LOGS, tune=True, **options)
    assert tuned.start().act({"x": -50, "v": -5, "goal": 5}) == {"u": 0.7}
    edited = checked(skillclone.to_source(tuned).replace("*v", "*1.01*v"), header="")
    assert said(edited).count("holds by construction") == 2


def test_a_machines_own_gains_are_recovered(checked):
    rules = "gain = 3\ne = pv - sp\nmv = previous(mv) + gain*change(e) + 1*e"
    tuned = checked(rules, loop_log(0), LOOP_HEADER, tune=True)
    assert str(tuned).endswith("mv = previous(mv) - 2*change(e) - 0.125*e")
    assert tuned.verdict.trust == "trustworthy"


def test_tuned_stages_are_still_stages(checked):
    rules = "stage 1:\nu = 1 + 1*v\ngo to 2 if x > goal - 2\nstage 2:\nu = 1*(x - goal) + 1*v"
    tuned = checked(rules, tune=True)
    assert "go to 2 if x > goal - 2" in str(tuned)
    assert final_miss(tuned) < 0.1


def test_an_exit_that_comes_too_late_is_moved(checked):
    rules = "stage 1:\nu = 1\ngo to 2 if goal - x < 1\nstage 2:\nu = 0.5*(goal - x) - v"
    (threshold,) = re.findall(r"goal - x < ([\d.]+)", str(checked(rules, tune=True)))
    assert float(threshold) > 1.5


def test_without_a_plant_model_the_numbers_are_fitted_to_the_actions(checked):
    rules = "e = pv - sp\n# PI: Kp = 1\nmv = previous(mv) + 1*change(e) + 1*e"
    log = loop_log(0)[:600]
    log["pv"] = log.sp + np.random.default_rng(0).normal(size=len(log))  # which heeds no action
    error = log.pv - log.sp
    log["mv"] = 50 + np.cumsum(-2 * error.diff().fillna(0) - 0.125 * error)
    tuned = checked(rules, log, LOOP_HEADER, tune=True)
    assert tuned.verdict.trust == "unchecked"
    assert str(tuned).endswith("# PI\n  mv = previous(mv) - 2*change(e) - 0.125*e")


@pytest.mark.parametrize(
    ("header", "options", "error", "cause"),
    [
        (HEADER + "reads load\n", {}, LogError, "no column 'load'"),
        (HEADER + "require load < 1\n", {}, ExpressionError, "no column 'load'"),
        (HEADER.replace("0.1", "0.3"), {}, LogError, "--sample-time 0.3"),
        (HEADER, {"goals": {"v": 0}}, OptionError, "its own"),
        (HEADER, {"tuned": True}, OptionError, "no option 'tuned'"),
    ],
)
def test_a_mismatch_is_named(checked, header, options, error, cause):
    with pytest.raises(error, match=cause):
        checked(GOOD, header=header, **options)
