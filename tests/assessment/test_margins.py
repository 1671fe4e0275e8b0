"""Margins, against python-control on the same learned equations."""

import dataclasses

import control
import numpy as np
import pytest
from example_controllers import by_hand
from msgspec.structs import replace
from toy_logs import CART, STEP, cart_logs

from skillclone import read_logs
from skillclone.assessment.frequency import WIDEST_GAIN, stability_limits
from skillclone.assessment.margins import stability
from skillclone.controllers.machine import Counters, Exit, Stage, machine_steps
from skillclone.controllers.text import margin_lines
from skillclone.dynamics.model import Response
from skillclone.expr.parsing import parse
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names

PD = "u = 0.5*(goal - x) - 0.8*v"
pytestmark = pytest.mark.filterwarnings("ignore:stability_margins")


def oracle(loop):
    """python-control finds the crossings in the response at a few thousand frequencies."""
    top = np.pi / loop.dt
    response = control.frd(loop, np.geomspace(1e-3 * top, top * (1 - 1e-9), 3000), smooth=True)
    gains, phases, _, _, crossovers, _ = control.stability_margins(response, returnall=True)
    ends = -1 / np.real([loop(-1), loop(1 + 1e-9)])
    gains = [each for each in (*gains, *ends) if 1 / WIDEST_GAIN < each < WIDEST_GAIN]
    figures = (
        max((each for each in gains if each < 1), default=None),
        min((each for each in gains if each > 1), default=None),
        min(np.abs(phases), default=None),
        min(np.radians(phases % 360) / crossovers, default=None),
    )
    return tuple(each and pytest.approx(each, rel=0.006) for each in figures)


@pytest.mark.parametrize("seed", range(5))
def test_the_limits_of_any_stable_loop(seed):
    chance = np.random.default_rng(seed)
    a, b = chance.normal(0, 0.55, (4, 4)), chance.normal(size=(4, 1))
    gains = control.dlqr(a, b, np.eye(4), 1)[0]
    expected = oracle(control.ss(a, b, gains, 0, 1))
    assert stability_limits(a, b[:, 0], -gains[0]) == expected


@pytest.fixture(scope="module")
def cart():
    logs = read_logs(cart_logs(), **CART)
    return study_logs(logs, Names(logs.table))


def with_plant(study, **changes):
    identified = dataclasses.replace(
        study.identified, plant=replace(study.identified.plant, **changes)
    )
    return dataclasses.replace(study, identified=identified)


def of(rules, study):
    return stability(study, by_hand(rules, {}, []).steps)


def test_a_pi_law_with_a_filter_through_dead_time_and_lag(cart):
    x, v = cart.identified.plant.equations
    study = with_plant(
        cart,
        equations=(
            replace(x, rate=Linear((Term(1.0, "v"),))),
            replace(v, rate=Linear((Term(2.0, "u"), Term(-0.3, "v")), 0.4)),
        ),
        responses=(Response("u", 2, 0.6),),
        integrator="start",
    )
    rules = "sum = previous(sum) + goal - x\n u = 0.5*(goal - x) + 0.01*sum - 0.8*smooth(v, 0.7)"
    z = control.tf([1, 0], [1], STEP)
    speed = 2 * STEP / (z - 1 + 0.3 * STEP) * 0.6 * z / (z - 0.4) / z**2
    law = (0.5 + 0.01 * z / (z - 1)) * STEP / (z - 1) + 0.8 * 0.7 * z / (z - 0.3)
    (margin,) = of(rules, study).margins
    figures = margin.gain_low, margin.gain_high, margin.phase, margin.delay
    assert figures == oracle(law * speed)
    assert f"to x{margin.gain_high:g}" in "".join(margin_lines([margin]))


def test_the_gain_margin_is_where_doubt_begins(cart):
    limit = of(PD, cart).margins[0].gain_high
    below, above = (f"u = {share * limit}*(0.5*(goal - x) - 0.8*v)" for share in (0.95, 1.05))
    assert of(below, cart).doubts == ()
    assert "unstable" in of(above, cart).doubts[0]


@pytest.mark.parametrize(
    ("rules", "why"),
    [
        ("u = where(abs(goal - x) > 0.02, 0.5*(goal - x), 0) - 0.8*v", "dead band"),
        ("u = sign(goal - x - v)", "no point of rest|switch"),
        ("u = where(x > goal, 3, 0.5)*(goal - x) - 0.8*v", "switch"),
        ("u = 0.5*(goal + 3 - x) - 0.8*v", "no point of rest"),
    ],
)
def test_no_margin_applies_where_slopes_would_mislead(cart, rules, why):
    x, v = cart.identified.plant.equations
    rates = Linear((Term(1.0, "v"),)), Linear((Term(2.0, "u"), Term(-0.3, "v")))
    study = with_plant(cart, equations=(replace(x, rate=rates[0]), replace(v, rate=rates[1])))
    found = of(rules, study)
    assert any(each in found.margins[0].obstacle for each in why.split("|"))
    assert (found.doubts, found.margins[0].phase) == ((), None)


def test_an_undriven_integrator_is_no_instability(cart):
    found = of("u = -0.8*v", cart)
    assert found.doubts == ()


def test_only_the_stage_that_holds_the_goal_has_margins(cart):
    names = Names(["x", "v", "goal", "u"])
    counters = Counters.fresh(names)
    holding = Linear((Term(0.5, parse("goal - x")), Term(-0.8, "v")))
    stages = [
        Stage(Leaf((Linear((), 1.0),)), (Exit(parse("waited > 9"), 2),)),
        Stage(Leaf((holding,))),
    ]
    margins = stability(cart, machine_steps(stages, ["u"], counters, names)).margins
    assert margins == (replace(of(PD, cart).margins[0], stage=2),)
