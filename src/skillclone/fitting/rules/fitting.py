"""Fitting rule lists."""

from collections.abc import Sequence
from numbers import Integral, Real
from statistics import NormalDist

import numpy as np

from skillclone import limits
from skillclone.arrays import Array
from skillclone.errors import LogError, OptionError
from skillclone.expr.nodes import Expr
from skillclone.fitting.cuts import GRAIN, side_of_cut
from skillclone.fitting.examples import Examples
from skillclone.fitting.rules.beam import Bounds, Settings, meeting
from skillclone.fitting.rules.covering import Chain, Rows, level_chain, ordered_chain
from skillclone.fitting.rules.pruning import pruned
from skillclone.models.rules import Rule, RuleList


def fit_rules(
    examples: Examples,
    labels: Array,
    levels: Sequence[float],
    *,
    ordered: bool = True,
    max_rules: int = 32,
    beam_width: int = 3,
    significance: float = 0.01,
) -> RuleList:
    """A pruned list of rules that chooses among `levels`.

    Args:
        examples: The features and weights. A row of weight 2 counts as two rows.
        labels: Each row's level: one of the values in `levels`.
        levels: What the target can be.
        ordered: Whether the first rule that holds decides. Otherwise each level has rules that
            stand on their own, and those that hold vote.
        max_rules: The most rules, not counting the default.
        beam_width: How many unfinished rules the search keeps.
        significance: How likely it may be that chance alone gives some feature so good a bound.
    """
    _check_options(max_rules, beam_width, significance)
    levels = tuple(map(float, levels))
    labels = np.ravel(labels)
    if not examples.weights.all():
        counted = examples.weights > 0
        examples, labels = examples.rows(counted), labels[counted]
    rows = _rows(examples, labels, levels)
    tails = 2 * max(len(examples.features), 1)
    critical = NormalDist().inv_cdf(significance / tails) ** 2

    def learn(rows: Rows, strictness: float) -> list[Chain]:
        settings = Settings(GRAIN * examples.spread, int(beam_width), strictness * critical)
        if ordered:
            return [ordered_chain(rows, settings, max_rules)]
        return [level_chain(rows, label, settings, max_rules) for label in range(len(levels))]

    rules, left = [], np.ones(len(examples), bool)
    for bounds, label, _ in pruned(learn, rows, examples.episodes, max_rules):
        covered = meeting(bounds, rows.values)
        counts = rows.tally(covered & left if ordered else covered).tolist()
        rules.append(Rule(_tests(bounds, examples), levels[label], tuple(map(round, counts))))
        left &= ~covered
    default = rows.tally(left if left.any() else True).argmax()
    return RuleList(levels, tuple(rules), levels[default], bool(ordered))


def _tests(bounds: Bounds, examples: Examples) -> tuple[Expr, ...]:
    in_order = sorted(bounds, key=lambda bound: (bound.column, bound.threshold))
    return tuple(side_of_cut(examples, b.column, b.threshold, upper=b.upper) for b in in_order)


def _check_options(max_rules: int, beam_width: int, significance: float) -> None:
    for name, count in (("max_rules", max_rules), ("beam_width", beam_width)):
        if not (isinstance(count, Integral) and 1 <= count <= limits.RULES):
            raise OptionError(f"{name} must be from 1 to {limits.RULES}, not {count!r}.")
    if not (isinstance(significance, Real) and 0 < significance <= 1):
        raise OptionError(f"significance must be over 0 and at most 1, not {significance!r}.")


def _rows(examples: Examples, labels: Array, levels: tuple[float, ...]) -> Rows:
    if not len(examples):
        raise LogError("There are no rows to fit rules to.")
    if len(levels) > limits.LEVELS:
        raise LogError(f"Rules choose among {limits.LEVELS} levels at most, not {len(levels):,}.")
    if not np.isfinite(examples.spread).all():
        raise LogError("Rules cannot be fitted to values that are missing or too large.")
    numbers = np.full(len(labels), -1)
    for number, level in enumerate(levels):
        numbers[labels == level] = number
    if numbers.min() < 0:
        raise LogError(f"The label {labels[numbers.argmin()]} is not among the levels {levels}.")
    values = np.ascontiguousarray(examples.values.T, float)
    return Rows(values, numbers, np.asarray(examples.weights, float), len(levels))
