import numpy as np
import pandas as pd
import pytest

import skillclone
from skillclone.controllers.steps import Law
from skillclone.expr.nodes import Parameter
from skillclone.models.formulas import Linear, Term
from skillclone.models.trees import Leaf
from skillclone.problem.parameters import parameters_in
from skillclone.strategy.signs import phases
from skillclone.synthesis.pace import keeping_signs
from skillclone.tuning.candidate import Candidate


@pytest.mark.parametrize("seed", range(3))
def test_a_saddle_has_four_quadrants(seed):
    chance = np.random.default_rng(seed)
    points = chance.uniform(-10, 10, (1500, 3))
    z = points[:, 0] ** 2 - points[:, 1] ** 2 + chance.normal(0, 2, 1500)
    (found,) = phases(points, z[:, None])
    assert len(found) == 4
    for phase in found:
        sides = {column: 1 if above else -1 for column, above, _ in phase.bounds}
        assert phase.signs.tolist() == [sides[0], -sides[1], 0]
        assert max(abs(threshold) for _, _, threshold in phase.bounds) < 1.5


def test_features_that_move_together_get_no_sign():
    x, y = np.random.default_rng(0).normal(size=(2, 1000))
    ((phase,),) = phases(np.column_stack([x, 2 * x, y]), (x + y)[:, None])
    assert phase.signs.tolist() == [0, 0, 1]


@pytest.mark.parametrize("rows", [20, 600])
def test_noise_has_no_strategy(rows):
    log = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 3)), columns=["a", "b", "u"])
    (sentence,) = skillclone.learn(log, actions="u", states=["a", "b"]).strategy
    assert sentence.startswith("No direction")


def clone_of(name, **options):
    plant = skillclone.open_plant(name)
    options |= skillclone.learn_options(plant) | {"tolerances": {}}  # the logs alone set the job
    return skillclone.learn(skillclone.demonstrate(plant), **options)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("crane", "the wanted speed falls with position - position_goal"),
        ("ice-cube", "push = 'right' grows rarer with x - x_goal and v."),
        ("acrobot", "Throughout, kick falls with swing_rate."),
    ],
)
def test_the_simulated_operators_are_described(name, words):
    clone = clone_of(name, method="direct", model="linear", refine=False)
    assert words in " ".join(clone.describe().split())


def test_signs_are_held_and_opposed_designs_dropped():
    def candidate(*slopes):
        terms = tuple(
            Term(Parameter(s, 9, idle=0.0), f) for s, f in zip(slopes, "abc", strict=True)
        )
        return Candidate(
            str(slopes), "direct", (Law(("u",), Leaf((Linear(terms, Parameter(0)),))),)
        )

    kept = [*keeping_signs([candidate(2, -3, 0), candidate(1, 1, 0), candidate(5, -1, 4)])]
    assert [each.name for each in kept] == ["(2, -3, 0)", "(5, -1, 4)"]
    rising, falling, free, _ = parameters_in(kept[0].steps)
    assert falling.high < 0 < rising.low
    assert (rising.idle, falling.idle, free.idle) == (None, None, 0)


def test_pace_trades_time_for_effort_and_keeps_the_signs():
    points = []
    for pace in ("faster", "gentler"):
        clone = clone_of("cart-pole", method="direct", model="linear", pace=pace)
        rows = [row for row in skillclone.to_table(clone) if row.target == "force"]
        assert [slope > 0 for slope in rows[0].coefficients.values()] == [True] * 4
        points += skillclone.evaluate(clone, "cart-pole", episodes=10).points
    faster, gentler = points
    assert faster.settling_time.mean < 0.8 * gentler.settling_time.mean
    assert gentler.effort["force"].mean < 0.7 * faster.effort["force"].mean
