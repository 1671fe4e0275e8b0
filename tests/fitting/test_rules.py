import numpy as np
import pytest
from paper_logs import examples_of, predict
from scipy.stats import chi2_contingency

from skillclone.errors import SkillcloneError
from skillclone.fitting.rules.fitting import fit_rules
from skillclone.fitting.rules.scanning import best_bounds
from skillclone.models.text import model_lines
from skillclone.papers.label_noise import three_rules, uniform


def test_the_kernel_finds_the_bounds_that_trying_every_cut_does():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 200)).round(1)
    positive, covered = values[0] + rng.normal(size=200) > 0, rng.random(200) < 0.7
    weights = rng.uniform(0.5, 2, 200)
    signed = np.where(positive, weights, -weights)
    found = best_bounds(
        values, values.argsort(), np.zeros(3), signed, covered, (2.0, 3.0), 5.0, 0.4
    )

    def tally(rows):
        return np.array([weights[rows & covered & kind].sum() for kind in (positive, ~positive)])

    def quality(rows):
        hits, misses = tally(rows) * (2, 3)
        return (hits + 5 * 0.4) / (hits + misses + 5)

    for column, sides in zip(values, found, strict=True):
        distinct = np.unique(column[covered])
        for upper, figures in enumerate(sides):
            kept = [(column > cut) == upper for cut in distinct[:-1]]
            at = np.argmax([quality(rows) for rows in kept])
            counts = [tally(kept[at]), tally(~kept[at])]
            surprise = chi2_contingency(counts, correction=False, lambda_="log-likelihood")[0]
            assert figures == pytest.approx([quality(kept[at]), surprise, *distinct[at : at + 2]])


def test_held_out_episodes_see_through_labels_that_merely_persist():
    rng = np.random.default_rng(5)  # not the seed of the features
    table = {name: np.repeat(column, 25) for name, column in uniform(240).items()}
    labels = (table["a"] > 0) ^ np.repeat(rng.random(240) < 0.1, 25)
    rules = fit_rules(examples_of(table, episodes=np.arange(6000) // 1000), labels, (0, 1))
    clean = uniform(5000, 1)
    assert (predict(rules, clean)[:, 0] == (clean["a"] > 0)).mean() > 0.95


def test_values_that_differ_only_by_rounding_are_not_parted():
    x = np.tile([0.1 + 0.2, 0.3, 0.3, 1.0], 50)
    rules = fit_rules(examples_of({"x": x}), x > 0.3, (0, 1))
    assert [rule.conditions[0].arguments for rule in rules.rules] == [("x", 0.7)]


def test_a_band_has_one_bound_on_each_side_and_a_flag_stands_bare():
    table = {"x": np.arange(400) % 20.0, "on": np.arange(400) // 200.0}
    labels = (table["x"] > 4) & (table["x"] < 9) & (table["on"] == 0)
    rules = fit_rules(examples_of(table), labels * 7.0, (0, 7))
    assert next(model_lines(rules, ["y"])) == "if x > 4.5 and x <= 8.5 and not on: y = 7"


def test_weights_decide_between_rows_that_disagree():
    x = np.tile(np.arange(100.0), 2)
    labels = np.concatenate([x[:100] > 50, x[:100] <= 50])
    for weights, expected in (([1.9, 0.1], labels[:100]), ([0, 2], labels[100:])):
        rules = fit_rules(examples_of({"x": x}, weights=np.repeat(weights, 100)), labels, (0, 1))
        assert (predict(rules, {"x": x[:100]})[:, 0] == expected).all()


@pytest.mark.parametrize("ordered", [True, False])
def test_max_rules_holds_and_one_level_needs_none(ordered):
    table = uniform(2000)
    examples = examples_of(table)
    assert (
        len(fit_rules(examples, three_rules(table), range(4), ordered=ordered, max_rules=2).rules)
        == 2
    )
    rules = fit_rules(examples, np.ones(2000), range(4), ordered=ordered)
    assert (rules.rules, rules.default) == ((), 1)


def test_a_label_outside_the_levels_is_refused():
    with pytest.raises(SkillcloneError, match="not among the levels"):
        fit_rules(examples_of(uniform(10)), np.arange(10.0), (0, 1))
