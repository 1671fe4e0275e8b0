"""The interval on a recovered gain holds the true gain, however poorly the loop was logged."""

import numpy as np
import pytest
from toy_logs import loop_log

import skillclone
from skillclone.imitation.loops import fit_loops
from skillclone.program.builder import Names

LOOP = {"time": "t", "actions": "mv", "goals": {"pv": "sp"}}
GAIN, INTEGRAL = 2.0, 0.25


def logged(seed, *, noise=0.0, quantum=0.0, every=1, rows=1500):
    """The log of a loop whose controller saw better readings, and more of them, than were kept."""
    log = loop_log(seed, rows=rows)[::every].copy()
    log["pv"] += noise * np.random.default_rng(seed).standard_normal(len(log))
    log["pv"] = quantum * np.round(log.pv / quantum) if quantum else log.pv
    return log


def bounds_in(log):
    logs = skillclone.read_logs(log, **LOOP)
    return fit_loops(logs, Names(logs.table)).loops[0].bounds


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "fault",
    [{"noise": 0.5}, {"noise": 3}, {"quantum": 4}, {"every": 6}, {"every": 10, "noise": 1}],
    ids=str,
)
def test_the_true_gains_lie_inside(seed, fault):
    bounds = bounds_in(logged(seed, **fault))
    assert bounds.proportional.low <= GAIN <= bounds.proportional.high
    assert bounds.integral.low <= INTEGRAL <= bounds.integral.high


def test_a_clean_log_pins_the_gains_down():
    bounds = bounds_in(logged(0))
    assert bounds.proportional == pytest.approx((GAIN, GAIN), rel=0.07)
    assert bounds.sentence("mv").startswith("The logs pin down the gains")


def test_the_verdict_says_when_the_gains_are_not_known():
    controller = skillclone.learn(logged(0, every=6), **LOOP, refine=False)
    assert "Kp may be" in str(controller)
    assert any("do not pin down" in reason for reason in controller.verdict.reasons)
