"""The job is read from the logs."""

import numpy as np
import pandas as pd
import pytest
from toy_logs import CART, cart_logs

import skillclone
from skillclone.problem.study import study_logs
from skillclone.problem.variables import Attempts
from skillclone.program.builder import Names


def problem_of(frames, **options):
    logs = skillclone.read_logs(frames, **(options or CART))
    return study_logs(logs, Names(logs.table)).problem


def regulated(errors):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"x": errors, "u": rng.normal(size=len(errors))})
    return problem_of(log, actions="u", goals={"x": 0}).variables["x"]


def test_each_variable_has_a_role_and_each_term_a_name():
    problem = problem_of(cart_logs())
    roles = {name: each.role for name, each in problem.variables.items()}
    assert roles == {"x": "state", "v": "state", "u": "action", "goal": "reference"}
    assert {"final error", "path of x", "peaks", "effort"} <= {term.name for term in problem.terms}


def test_a_column_that_a_state_is_brought_to_is_its_reference():
    problem = problem_of(cart_logs(6, tremor=0.01), time="t", actions="u")
    assert problem.goals["x"] == "goal"


def test_goals_are_met_at_the_end_of_each_spell_or_all_along_a_moving_reference():
    stepped = Attempts.under(np.repeat([1.0, 2.0], 100)[:, None])
    assert np.flatnonzero(stepped.settling).tolist() == [*range(85, 100), *range(185, 200)]
    assert Attempts.under(np.arange(200.0)[:, None]).settling[30:].all()


def test_a_poor_operator_does_not_loosen_the_tolerance():
    swinging = regulated(60 * np.cos(np.arange(600) / 10))
    assert swinging.oscillates
    assert swinging.tolerance <= 3
    assert regulated(np.linspace(60, 50, 600)).tolerance <= 3


def test_a_surge_tank_is_allowed_the_swings_that_its_inflow_causes():
    def log(seed):
        rng, level, out, rows = np.random.default_rng(seed), 0.0, 0.0, []
        for inflow in np.repeat([0, 8, -6, 5, 5, 5], 100) + rng.normal(0, 0.2, 600):
            out += 0.004 * level
            rows.append((level, inflow, u := out + 0.6 * level + rng.normal(0, 0.3)))
            level += 0.05 * (inflow - u)
        return pd.DataFrame(rows, columns=["x", "inflow", "u"])

    problem = problem_of([*map(log, range(3))], actions="u", goals={"x": 0})
    assert problem.variables["x"].upset
    assert not problem.novice


def test_upsets_do():
    jostled = regulated(np.convolve(np.random.default_rng(1).normal(size=600), np.ones(4), "same"))
    assert not jostled.oscillates
    assert jostled.tolerance == pytest.approx(6, rel=0.3)
