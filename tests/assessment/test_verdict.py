import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs

import skillclone
from skillclone.assessment.evidence import assess
from skillclone.assessment.verdict import judge
from skillclone.controllers.steps import Signal
from skillclone.expr.parsing import parse
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.tuning.candidate import Candidate

OPERATOR = "0.5*clip(goal - x, -2, 2) - 0.8*v"


@pytest.fixture(scope="module")
def verdict_on():
    logs = skillclone.read_logs(cart_logs(tremor=0.1), **CART)
    study = study_logs(logs, Names(logs.table))
    plant = LearnedPlant(study, seed=0)

    def verdict(law):
        steps = (Signal("u", parse(law)),)
        return judge(study, steps, assess(Candidate("", "direct", steps), plant, REPORTING))

    return verdict


def test_the_operators_own_law_is_trusted_and_has_the_operators_figures(verdict_on):
    verdict = verdict_on(OPERATOR)
    assert verdict.trust == "trustworthy"
    (peak,) = (each for each in verdict.figures if (each.measure, each.subject) == ("peak", "v"))
    assert peak.clone.mean == pytest.approx(peak.operator.mean, rel=0.25)
    assert peak.operator.low < peak.operator.mean < peak.operator.high
    assert peak.clone.count == verdict.outcomes[0].success.count == 3


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (f"-({OPERATOR})", "from its goal"),
        (f"{OPERATOR} + 0.5", "from its goal"),
        ("3*(goal - x) - 2*v", "than the operator let it"),
        (f"{OPERATOR} + 0.8*sign(-previous(u))", "moves u much farther"),
    ],
)
def test_each_fault_is_named(verdict_on, law, cause):
    verdict = verdict_on(law)
    assert verdict.trust == "doubtful"
    assert cause in " ".join(verdict.reasons[:3])


def test_a_loop_that_still_oscillates_is_not_trusted():
    rng, level, valve, command, before, rows = np.random.default_rng(0), 0.0, 0.0, 0.0, 0.0, []
    for step in range(1500):
        error = 1 - rng.normal(level, 0.002)
        command, before = command + 0.5 * (error - before) + 0.1 * error, error
        valve = command if abs(command - valve) > 0.7 else valve  # it sticks
        rows.append((step, 1 - error, command))
        level += 0.1 * (valve - level)
    log = pd.DataFrame(rows, columns=["t", "pv", "mv"])
    assert (
        skillclone.learn(log, time="t", actions="mv", goals={"pv": 1}).verdict.trust
        != "trustworthy"
    )


def test_very_short_runs_earn_no_trust():
    verdict = skillclone.learn(cart_logs(6, steps=55, tremor=0.1), **CART).verdict
    assert verdict.trust != "trustworthy"
    assert "Runs of under 60 rows" in " ".join(verdict.reasons)


def test_a_requirement_that_every_log_breaks_denies_trust():
    logs = cart_logs(tremor=0.1)
    slower = 0.7 * min(log.v.abs().max() for log in logs)
    verdict = skillclone.learn(logs, **CART, requirements=f"abs(v) < {slower:.2f}").verdict
    assert verdict.trust != "trustworthy"
    assert "No logged run does the job" in " ".join(verdict.reasons)


def test_a_guessed_aim_that_leaves_out_a_moved_state_is_not_trusted():
    rng, logs = np.random.default_rng(0), []
    for place in np.linspace(1, 3, 8):
        x, lift, rows = 0.0, 0.0, []
        for _ in range(150):
            u, w = 2 * (place - x) + rng.normal(0, 0.05), 0.1 * place + rng.normal(0, 0.05)
            rows.append((x, lift, place, u, w))
            x, lift = x + 0.05 * u, lift + 0.05 * w
        logs.append(pd.DataFrame(rows, columns=["x", "lift", "place", "u", "w"]))
    verdict = skillclone.learn(logs, actions=["u", "w"]).verdict
    assert verdict.trust != "trustworthy"
    assert "also moved lift" in " ".join(verdict.reasons)
