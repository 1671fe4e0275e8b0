"""Rule lists as a scikit-learn classifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from skillclone.estimators.base import ReadableEstimator, target_names
from skillclone.fitting.rules.fitting import fit_rules
from skillclone.models.text import model_lines


class RuleListClassifier(ClassifierMixin, ReadableEstimator):  # type: ignore[misc]
    """A short list of if-then rules, after CN2. `print` it to read it.

    Args:
        ordered: Whether the first rule that holds decides. Otherwise all that hold vote.
        max_rules: The most rules, not counting the default.
        beam_width: How many unfinished rules the search keeps.
        significance: How likely it may be that chance alone gives some feature so good a bound.

    Attributes:
        classes_: The labels, in order.
        model_: The fitted list, whose levels are positions in `classes_`.
    """

    def __init__(
        self,
        *,
        ordered: bool = True,
        max_rules: int = 32,
        beam_width: int = 3,
        significance: float = 0.01,
    ):
        self.ordered = ordered
        self.max_rules = max_rules
        self.beam_width = beam_width
        self.significance = significance

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Rows that share a value of `groups`, such as an episode, are held out together."""
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        examples = self._examples(values, sample_weight, groups)
        self.model_ = fit_rules(
            examples, numbers.astype(float), range(len(classes)), **self.get_params()
        )
        self.classes_, self.target_names_ = classes, target_names(y, 1)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        numbers = self._outputs(X)[:, 0].astype(np.int64)
        return self.classes_[numbers]

    def _lines(self) -> Iterator[str]:
        labels = self.classes_.tolist()
        return model_lines(self.model_, self.target_names_, lambda _, at: repr(labels[int(at)]))
