"""Rule lists under label noise, which CN2 was designed to stand."""

import numpy as np
import pandas as pd

from skillclone.arrays import Array
from skillclone.learning.learn import learn
from skillclone.papers.results import Finding, Reproduction

_ROWS, _NOISE = 10_000, 0.05
_LEVELS = 4
_MOST_RULES, _LEAST_ACCURACY = 8, 0.99


def uniform(rows: int, seed: int = 0) -> dict[str, Array]:
    """Six columns, a to f, drawn from -1 to 1."""
    return dict(zip("abcdef", np.random.default_rng(seed).uniform(-1, 1, (6, rows)), strict=True))


def three_rules(t: dict[str, Array]) -> Array:
    tests = [(t["a"] > 0.3) & (t["b"] < 0.2), t["c"] > 0.5, (t["d"] < -0.2) & (t["e"] > -0.5)]
    return np.select(tests, [0.0, 1.0, 2.0], 3.0)


def run(tables: int = 5) -> Reproduction:
    clean = uniform(_ROWS, seed=tables)
    counts, accuracies = [], []
    for seed in range(tables):
        columns, chance = uniform(_ROWS, seed), np.random.default_rng([seed, 1])
        slips = (chance.random(_ROWS) < _NOISE) * chance.integers(1, _LEVELS, _ROWS)
        log = pd.DataFrame(columns | {"label": (three_rules(columns) + slips) % _LEVELS})
        clone = learn(
            log, actions="label", states=list(columns), model="rules", formulation="state"
        )
        counts.append(clone.rule_count)
        accuracies.append(float(np.mean(clone.replay(clean)["label"] == three_rules(clean))))
    table = [
        ["", "Truth", f"Ours, the worst of {tables}"],
        ["rules", "3", str(max(counts))],
        ["right on clean labels", "100%", f"{min(accuracies):.2%}"],
    ]
    finding = Finding(
        f"At most {_MOST_RULES} rules, at least {_LEAST_ACCURACY:.0%} right on clean labels.",
        max(counts) <= _MOST_RULES and min(accuracies) >= _LEAST_ACCURACY,
    )
    title = f"Label noise: CN2 on {_ROWS:,} rows, {_NOISE:.0%} of them wrongly labelled"
    return Reproduction(title, table, [finding], ("This test is ours. Neither paper has it.",))
