import numpy as np
import pytest
from toy_logs import CART, cart_logs, move_cart

import skillclone
from skillclone.controllers.steps import Signal
from skillclone.expr.nodes import Parameter, call
from skillclone.expr.parsing import parse
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.rehearsal.scenarios import FREE, REPLAY

LAW = Signal("u", call("mul", Parameter(1.0, 1.0), parse("0.5*clip(goal - x, -2, 2) - v")))


def learned_plant(frames, **options):
    logs = skillclone.read_logs(frames, **CART, **options)
    return LearnedPlant(study_logs(logs, Names(logs.table)), seed=0)


@pytest.fixture(scope="module")
def plant():
    return learned_plant(cart_logs())


@pytest.mark.parametrize("dead_time", [0, 3])
def test_the_operators_own_actions_give_back_the_log(dead_time):
    rng = np.random.default_rng(0)
    frames = [log.assign(told=rng.normal(size=200)) for log in cart_logs(dead_time=dead_time)]
    plant = learned_plant(frames, disturbances="told")
    batch, logs = plant.batch(REPORTING), plant.problem.logs
    rows, replays = batch.scenarios.rows, batch.scenarios.course.kinds == REPLAY
    batch.feed[:, plant.problem.named("reference", "disturbance").index("told")] = logs.table["u"][
        rows
    ]
    runs = plant.close([Signal("u", "told")]).run(np.empty((1, 0)), REPORTING, stride=1)
    replayed = runs.values["x"][0, :-1, replays].T
    assert replayed == pytest.approx(logs.table["x"][rows[1:, replays]], abs=1e-9)


def test_a_free_run_follows_the_true_plant(plant):
    runs = plant.close([LAW]).run(np.ones((1, 1)), REPORTING, stride=1)
    row = plant.batch(REPORTING).scenarios.rows[0, FREE]
    x, v, goal = (plant.problem.logs.table[name][row] for name in ("x", "v", "goal"))
    for rehearsed in runs.values["x"][0, :, FREE]:
        x, v = move_cart(x, v, 0.5 * np.clip(goal - x, -2, 2) - v)
        assert rehearsed == pytest.approx(x, abs=0.2)


def test_the_operators_law_beats_an_idle_one_and_a_runaway_is_only_a_high_cost(plant):
    runs = plant.close([LAW]).run(np.array([[1.0], [0.0], [-50.0]]), 0)
    good, idle, runaway = plant.problem.cost(runs).mean(axis=1)
    assert good < idle < runaway < np.inf
    successes = plant.problem.successes(runs)
    assert successes[0, runs.course.kinds == REPLAY].all()
    assert not successes[2].any()


def test_a_member_costs_the_same_whatever_runs_beside_it(plant):
    loop = plant.close([LAW])
    alone = plant.problem.cost(loop.run(np.array([[0.7]]), REPORTING))
    among = plant.problem.cost(loop.run(np.array([[2.0], [0.7], [1.0]]), REPORTING))
    assert among[1] == pytest.approx(alone[0], rel=1e-12)


def test_tuning_never_replays_a_held_out_log():
    plant = learned_plant(cart_logs(4))
    tuned = {row for number in range(8) for row in plant.batch(number).scenarios.rows[0]}
    assert set(plant.batch(REPORTING).scenarios.rows[0]) - tuned == {600}


def test_the_searchs_single_precision_gives_the_same_costs(plant):
    members, single = np.array([[0.5], [1.0], [2.0]]), plant.close([LAW]).run
    double = LearnedPlant(plant.study, seed=0)
    double.batch = lambda number: plant.batch(0)
    rough, exact = single(members, 0), double.close([LAW]).run(members, REPORTING)
    assert (rough.values["x"].dtype, exact.values["x"].dtype) == (np.float32, np.float64)
    assert plant.problem.cost(rough) == pytest.approx(plant.problem.cost(exact), rel=0.01)


def test_a_small_change_in_a_large_number_is_searched_in_double_precision():
    far = learned_plant([log.assign(x=log.x + 1e6, goal=log.goal + 1e6) for log in cart_logs()])
    assert far.close([LAW]).run(np.ones((1, 1)), 0).values["x"].dtype == np.float64
