from itertools import combinations

import numpy as np
import pytest

from skillclone.expr.printing import format_expr
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.examples import Examples
from skillclone.fitting.linear import fit_linear, fit_scores
from skillclone.fitting.selection import select_columns


def examples_of(values):
    return Examples(
        tuple("abcd"[: values.shape[1]]), values, np.ones(len(values)), np.zeros(len(values), int)
    )


@pytest.mark.parametrize("seed", range(10))
def test_selection_matches_trying_every_subset(seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((80, 7)) @ (np.eye(7) + 0.4 * rng.standard_normal((7, 7)))
    target = columns[:, :3] @ rng.uniform(0.5, 2, 3) + 0.2 * rng.standard_normal(80)
    prices = rng.uniform(0.05, 0.2, 7)

    def cost(subset):
        chosen = columns[:, list(subset)]
        left = target - chosen @ np.linalg.lstsq(chosen, target)[0]
        return np.log(left @ left / (target @ target) + 1e-5) + prices[list(subset)].sum()

    best = min((each for size in range(1, 8) for each in combinations(range(7), size)), key=cost)
    assert select_columns(columns, target, prices, most=7, starts=[[], range(7)]) == list(best)


def test_a_saturated_action_does_not_flatten_the_slope():
    values = np.random.default_rng(0).uniform(-5, 5, (300, 2))
    law = fit_linear(
        examples_of(values), np.clip(4 * values[:, 0], -3, 3), limits=(-3, 3), price=0.01
    )
    assert format_expr(law.expr()) == "4*a"


def test_scores_find_an_oblique_boundary():
    values = np.random.default_rng(0).standard_normal((600, 2))
    choice = fit_scores(examples_of(values), np.where(values @ [2, -1] > 0, 7.0, 3.0), (3.0, 7.0))
    first, second = (term.coefficient for term in choice.scores[1].terms)
    assert first / second == pytest.approx(-2, rel=0.05)


def test_an_equation_finds_its_products():
    values = np.random.default_rng(0).standard_normal((400, 4))
    a, b, c, _ = values.T
    law = fit_equation(examples_of(values), 2 * a - 3 * b * c + 0.5 * a * abs(a))
    assert format_expr(law.expr()) == "2*a + 0.5*a*abs(a) - 3*b*c"
