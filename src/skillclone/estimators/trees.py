"""Model trees as a scikit-learn regressor."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from skillclone.arrays import Array
from skillclone.estimators.base import ReadableEstimator, target_names
from skillclone.fitting.trees.fitting import fit_tree
from skillclone.models.text import model_lines


class ModelTreeRegressor(MultiOutputMixin, RegressorMixin, ReadableEstimator):  # type: ignore[misc]
    """A tree with a short linear formula in each leaf, after RETIS. `print` it to read it.

    Args:
        max_leaves: The size of the tree before pruning.
        min_leaf: The fewest rows in a leaf; by default a few more than it has coefficients.
        m: How hard to prune, from 0 up. By default it is chosen on held-out rows.

    Attributes:
        model_: The fitted tree. Several targets share its tests.
    """

    def __init__(self, *, max_leaves: int = 8, min_leaf: int | None = None, m: float | None = None):
        self.max_leaves = max_leaves
        self.min_leaf = min_leaf
        self.m = m

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Rows that share a value of `groups`, such as an episode, are held out together."""
        values, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        examples = self._examples(values, sample_weight, groups)
        self.model_ = fit_tree(examples, targets, **self.get_params())
        self.target_names_ = target_names(y, targets.size // len(targets))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """One value for each row, or (row, target) if there are several targets."""
        outputs = self._outputs(X)
        return outputs[:, 0] if len(self.target_names_) == 1 else outputs

    def _lines(self) -> Iterator[str]:
        return model_lines(self.model_, self.target_names_)
