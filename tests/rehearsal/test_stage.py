import numpy as np
import pytest
from toy_logs import CART, cart_logs, move_cart

import skillclone
from skillclone.cloning.survey.study import study
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Knob, call
from skillclone.expr.parsing import parse
from skillclone.program.builder import Names
from skillclone.rehearsal.stage import Rehearsal, Stage


@pytest.fixture(scope="module")
def rehearsal():
    logs = skillclone.read_logs(cart_logs(), **CART)
    seen = study(logs, Names(logs.table))
    law = Signal("u", call("mul", Knob(1.0, 1.0), parse("0.5*clip(goal - x, -2, 2) - v")))
    return Rehearsal(Stage(seen.found, seen.task, seen.others, seed=0), [law])


def test_a_run_as_logged_follows_the_true_plant(rehearsal):
    runs = rehearsal.runs(np.ones((1, 1)), [0], stride=1)
    x, v, goal = runs.starts["x"][0], runs.starts["v"][0], runs.goals["x"][0]
    for rehearsed in runs.states["x"][0, :, 0]:
        x, v = move_cart(x, v, 0.5 * np.clip(goal - x, -2, 2) - v)
        assert rehearsed == pytest.approx(x, abs=0.5)


def test_a_steadying_law_beats_an_idle_one_and_a_runaway_is_only_a_high_cost(rehearsal):
    outcome = rehearsal.outcome(np.array([[1.0], [0.0], [-50.0]]), [0, 1])
    good, idle, runaway = outcome.costs.mean(axis=1)
    assert good < idle < runaway < np.inf
    assert outcome.successes[0, ::4].mean() > 0.8
    assert not outcome.successes[2].any()


def test_a_member_scores_the_same_whatever_runs_beside_it(rehearsal):
    alone = rehearsal.outcome(np.array([[0.7]]), [3]).costs
    among = rehearsal.outcome(np.array([[2.0], [0.7], [1.0]]), [2, 3]).costs
    assert among[1, 32:] == pytest.approx(alone[0], rel=1e-12)
