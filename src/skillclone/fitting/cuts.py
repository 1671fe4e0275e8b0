"""Cutting a feature in two, as trees and rules both do."""

import numpy as np

from skillclone.arrays import Indices
from skillclone.expr.logic import is_test, opposite
from skillclone.expr.nodes import Expr, call
from skillclone.fitting.examples import Examples

GRAIN = 2.0**-32  # of a feature's spread; values closer than this differ only by rounding


def thinned(rows: Indices, count: int) -> Indices:
    """At most `count` of the rows, spread evenly but with no period that a log could share."""
    if len(rows) <= count:
        return rows
    steps = np.arange(float(count))
    turns = steps * (5**0.5 - 1) / 2
    return rows[((steps + (turns - np.floor(turns))) * (len(rows) / count)).astype(np.int64)]


def is_boolean(examples: Examples, column: int) -> bool:
    """Whether a feature is a test, or a column of 1 and 0 that can stand as one."""
    feature, values = examples.features[column], examples.values[:, column]
    if isinstance(feature, str) and values[0] in (0, 1):
        return bool(np.all((values == 0) | (values == 1)))
    return is_test(feature)


def side_of_cut(examples: Examples, column: int, threshold: float, *, upper: bool) -> Expr:
    """The test for the rows over `threshold` if `upper`, and otherwise for the rest."""
    feature = examples.features[column]
    if is_boolean(examples, column):
        return feature if upper else opposite(feature)
    return call("gt" if upper else "le", feature, threshold)
