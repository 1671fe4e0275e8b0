"""What the estimators share: named examples in, and predictions from the one kernel out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from skillclone.arrays import Array
from skillclone.errors import OptionError
from skillclone.fitting.examples import Examples
from skillclone.models.model import Model, lower_model
from skillclone.program.builder import Builder
from skillclone.program.tables import run_rows


class ReadableEstimator(BaseEstimator, ABC):  # type: ignore[misc]
    """Once fitted, it prints as its rules."""

    model_: Model
    target_names_: tuple[str, ...]

    def __str__(self) -> str:
        return "\n".join(self._lines()) if hasattr(self, "model_") else repr(self)

    @abstractmethod
    def _lines(self) -> Iterator[str]: ...

    @property
    def _names(self) -> list[str]:
        numbered = (f"x{index}" for index in range(self.n_features_in_))
        return [str(name) for name in getattr(self, "feature_names_in_", numbered)]

    def _examples(self, X: Array, weights: ArrayLike | None, groups: ArrayLike | None) -> Examples:
        check_consistent_length(X, groups)
        if len(set(self._names)) < len(self._names):
            raise OptionError("Two columns of X have the same name. Rename one.")
        episodes = np.zeros(len(X), np.int64)
        if groups is not None:
            episodes = np.unique(np.ravel(groups), return_inverse=True)[1]
        return Examples(tuple(self._names), X, _checked_weights(weights, len(X)), episodes)

    def _outputs(self, X: ArrayLike) -> Array:
        """The model on each row, as (row, target)."""
        check_is_fitted(self, "model_")
        values = validate_data(self, X, reset=False, dtype=np.float64)
        builder = Builder(self._names)
        exprs = lower_model(self.model_, self.target_names_, builder)
        program = builder.finish([builder.let("prediction", expr) for expr in exprs])
        return run_rows(program, dict(zip(self._names, values.T, strict=True)))


def target_names(y: Any, count: int) -> tuple[str, ...]:
    """The names that a Series or DataFrame gives its columns; otherwise y, or y0, y1, ..."""
    names: Sequence[object] = list(getattr(y, "columns", [getattr(y, "name", None)]))
    if all(isinstance(name, str) for name in names):
        return tuple(map(str, names))
    return ("y",) if count == 1 else tuple(f"y{index}" for index in range(count))


def _checked_weights(weights: ArrayLike | None, rows: int) -> Array:
    if weights is None:
        return np.ones(rows)
    checked = check_array(weights, ensure_2d=False, dtype=np.float64, ensure_non_negative=True)
    if checked.shape != (rows,):
        raise OptionError(f"sample_weight must have the shape ({rows},), not {checked.shape}.")
    if not checked.any():
        raise OptionError("Every sample weight is zero. At least one must be positive.")
    # Weights count rows, unless they are shares of a whole, as boosting gives them.
    return checked / min(checked[checked > 0].mean(), 1.0)
