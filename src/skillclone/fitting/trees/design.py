"""The standardised problem that a tree is grown on, and the way back to the user's units."""

import math
from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.errors import LogError
from skillclone.expr.nodes import Call, Expr
from skillclone.fitting.cuts import GRAIN
from skillclone.fitting.examples import Examples
from skillclone.models.trees import Leaf

_BLOCK = 2048  # rows that are standardised at once, within the processor's cache


class Design:
    """The rows that have weight, ready for the kernels.

    Attributes:
        matrix: (row, 1 + regressor + target), standardised, times the root of each row's weight.
        width: How many of its columns are inputs.
        grains: (feature, row), whole numbers for cuts to compare.
        tests: The features that may be cut.
        zeros: For each target, the standardised inputs and target that stand for 0.
        penalty: A term's price in residual variances, as in the Bayesian information criterion.
    """

    def __init__(
        self,
        examples: Examples,
        targets: Array,
        tests: Sequence[Expr] | None,
        regressors: Sequence[Expr] | None,
    ) -> None:
        targets = np.asarray(targets, float).reshape(len(examples), -1)
        if not examples.weights.all():
            counted = examples.weights > 0
            examples, targets = examples.rows(counted), targets[counted]
        if not len(examples):
            raise LogError("There are no rows to fit a tree to.")
        self.examples = examples
        self._targets = Examples(
            ("target",) * targets.shape[1], targets, examples.weights, examples.episodes
        )
        if not np.isfinite([*examples.spread, *self._targets.spread]).all():
            raise LogError("A tree cannot be fitted to values that are missing or too large.")
        self._columns = {feature: at for at, feature in reversed([*enumerate(examples.features)])}
        self.tests, self._regressors = self._varying(tests), self._varying(regressors)
        self.width = 1 + len(self._regressors)
        scales, target_scales = examples.scales, self._targets.scales
        self.matrix = np.empty((len(examples), self.width + targets.shape[1]))
        self.grains = np.empty(examples.values.shape[::-1])
        roots = np.sqrt(examples.weights / examples.weights.mean())
        outputs = (targets - self._targets.centre) * target_scales
        for first in range(0, len(examples), _BLOCK):
            rows = slice(first, first + _BLOCK)
            scaled = examples.values[rows].T.copy()  # NumPy is quick only along a long last axis
            scaled -= examples.centre[:, None]
            scaled *= scales[:, None]
            np.rint(scaled * (1 / GRAIN), out=self.grains[:, rows])
            block = np.vstack([np.ones(scaled.shape[1]), scaled[self._regressors], outputs[rows].T])
            block *= roots[rows]
            self.matrix[rows] = block.T
        self.penalty = math.log(len(examples) + 1)
        inputs = [1.0, *(-examples.centre * scales)[self._regressors]]
        self.zeros = np.array([[*inputs, zero] for zero in -self._targets.centre * target_scales])

    def _varying(self, features: Sequence[Expr] | None) -> Indices:
        wanted = self._columns if features is None else features
        columns = np.array(sorted({self._columns[feature] for feature in wanted}), np.int64)
        return columns[self.examples.scales[columns] > 0]

    def gram(self, rows: Indices) -> Array:
        block = self.matrix if len(rows) == len(self.matrix) else self.matrix.take(rows, axis=0)
        return block.T @ block

    def parted(self, rows: Indices, column: int, cut: float) -> tuple[Indices, Indices]:
        """The rows whose grain in `column` is at most `cut`, and the rest."""
        under, over = np.empty_like(rows), np.empty_like(rows)
        count = _part(self.grains[column], rows, cut, under, over)
        return under[:count], over[: len(rows) - count]

    def leaf(self, coefficients: Array, gram: Array, support: int) -> Leaf:
        """Standardised fits as a leaf in short numbers, with the errors of what it prints."""
        examples, columns = self.examples, self._regressors
        formulas, printed = [], np.empty_like(coefficients)
        for index, fit in enumerate(coefficients):
            centre, spread = self._targets.centre[index], self._targets.spread[index]
            slopes = np.zeros(len(examples.features))
            slopes[columns] = fit[1:] * spread / examples.spread[columns]
            intercept = centre + fit[0] * spread - slopes @ examples.centre
            formula = examples.linear(slopes, intercept, max(spread, abs(centre) * 1e-10))
            formulas.append(formula)
            slopes[:], at_centre = 0.0, formula.intercept
            for term in formula.terms:
                column, origin = self._source(term.feature)
                slopes[column] += term.coefficient
                at_centre += term.coefficient * (examples.centre[column] - origin)
            printed[index, 0] = at_centre - centre
            printed[index, 1:] = (slopes * examples.spread)[columns]
            printed[index] /= spread or 1.0
        errors = np.sqrt(squared_errors(printed, gram) / gram[0, 0]) * self._targets.spread
        return Leaf(tuple(formulas), support, tuple(float(f"{error:.3g}") for error in errors))

    def _source(self, feature: Expr) -> tuple[int, float]:
        """The column behind a term, and the origin that `Examples.linear` measured it from."""
        match feature:
            case Call("sub", (inner, float() as origin)) if feature not in self._columns:
                return self._columns[inner], origin
        return self._columns[feature], 0.0


@kernel
def _part(values: Array, rows: Indices, cut: float, under: Indices, over: Indices) -> int:
    count = 0
    for at in range(len(rows)):  # writing to both sides spares a branch that cannot be predicted
        under[np.uint64(count)] = over[np.uint64(at - count)] = rows[at]
        count += values[np.uint64(rows[at])] <= cut
    return count


def squared_errors(coefficients: Array, gram: Array) -> Array:
    """Each target's squared error on the rows behind `gram`, for fits as (target, input)."""
    width = coefficients.shape[1]
    cross = coefficients @ gram[:width, :width] - 2 * gram[width:, :width]
    return np.maximum((cross * coefficients).sum(axis=1) + gram.diagonal()[width:], 0.0)
