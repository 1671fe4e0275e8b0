"""Cutting a feature in two, as trees and rules both do."""

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.logic import is_test, opposite
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import between
from skillclone.fitting.examples import Examples

_GRAINS_PER_SPREAD = 2.0**32


def standardised(examples: Examples) -> Array:
    """The values as (row, feature), centred and in spreads. A constant feature is all zero."""
    varies = examples.spread > 1e-13 * np.abs(examples.centre)
    scaled = examples.values - examples.centre
    scaled *= np.divide(1.0, examples.spread, out=np.zeros(len(varies)), where=varies)
    return scaled


def grains(scaled: Array) -> Array:
    """Standardised values as (feature, row), made equal where they differ only by rounding."""
    coarse = np.multiply(scaled.T, _GRAINS_PER_SPREAD, order="C")
    return np.rint(coarse, out=coarse)


def is_boolean(examples: Examples, column: int) -> bool:
    """Whether a feature is a test, or a column of 1 and 0 that can stand as one."""
    feature, values = examples.features[column], examples.values[:, column]
    if isinstance(feature, str) and values[0] in (0, 1):
        return bool(np.all((values == 0) | (values == 1)))
    return is_test(feature)


def side_of_cut(examples: Examples, column: int, low: float, high: float, *, upper: bool) -> Expr:
    """The test for one side of a cut between the neighbouring values `low` and `high`."""
    feature = examples.features[column]
    if is_boolean(examples, column):
        return feature if upper else opposite(feature)
    return call("gt" if upper else "le", feature, between(low, high))
