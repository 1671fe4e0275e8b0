"""The threshold on each feature whose first crossing best matches when a stage was left.

What a log shows after a switch is the next stage's doing: a gripper's opening shrinks *because* the
grasp began, and a machine that waited for that would wait for ever. So a visit is read only up to
its switch, and a threshold that lies beyond is reached at the pace that the feature then had.
"""

from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel

_PACE_ROWS = 3  # over which a feature's last pace is taken
_MOST_THRESHOLDS = 48


@dataclass(frozen=True)
class Regrets:
    """What it costs to take one exit at the wrong time, in each visit to a stage.

    Attributes:
        edges: Where each visit's rows begin, and then the number of rows. A visit's last row is
            the first of the next stage.
        early: For each row, the cost of leaving there.
        late_edges: Where each visit's part of `late` begins. It is empty unless the visit ended
            by this exit.
        late: The cost of leaving 1, 2, ... rows late. The last is that of never leaving.
    """

    edges: Indices
    early: Array
    late_edges: Indices
    late: Array

    @property
    def never(self) -> Array:
        """For each visit, the cost of doing without the exit."""
        return np.where(np.diff(self.late_edges) > 0, self.late[self.late_edges[1:] - 1], 0.0)

    def softened(self, scale: float) -> "Regrets":
        """With costs that grow only as a logarithm beyond `scale`, lest one visit decide."""
        early, late = (scale * np.log1p(costs / scale) for costs in (self.early, self.late))
        return replace(self, early=early, late=late)

    def scan(self, features: Array) -> Array:
        """For each row of `features`: the least cost of `feature > t`, and the gap that holds t."""
        return _scan(features, self.edges, self.early, self.late_edges, self.late)

    def costs(self, feature: Array, threshold: float) -> Array:
        """For each visit, the cost of `feature > threshold`."""
        thresholds = np.array([threshold])
        return _costs(feature, thresholds, self.edges, self.early, self.late_edges, self.late)[:, 0]


@kernel
def _scan(features: Array, edges: Indices, early: Array, late_edges: Indices, late: Array) -> Array:
    found = np.full((len(features), 3), np.inf)
    for index, feature in enumerate(features):
        marks = _marks(feature, edges, late_edges)
        if len(marks) > 1:
            thresholds = (marks[1:] + marks[:-1]) / 2
            costs = _costs(feature, thresholds, edges, early, late_edges, late).sum(axis=0)
            first = last = costs.argmin()
            while last + 1 < len(costs) and costs[last + 1] <= costs[first] + 1e-9:
                last += 1
            found[index, 0] = costs[first]
            found[index, 1], found[index, 2] = marks[first], marks[last + 1]
    return found


@kernel
def _marks(feature: Array, edges: Indices, late_edges: Indices) -> Array:
    """The values between which thresholds are tried: each visit's last, and its earlier peak."""
    values, count = np.empty(2 * len(edges)), 0
    for visit in range(len(edges) - 1):
        end = edges[visit + 1]
        if late_edges[visit + 1] > late_edges[visit]:
            end -= 1
            values[count] = feature[end]
            count += np.isfinite(values[count])
        if end > edges[visit]:
            values[count] = feature[edges[visit] : end].max()
            count += np.isfinite(values[count])
    marks = np.unique(values[:count])
    return marks[:: len(marks) // _MOST_THRESHOLDS + 1].copy()


@kernel
def _costs(
    feature: Array,
    thresholds: Array,
    edges: Indices,
    early: Array,
    late_edges: Indices,
    late: Array,
) -> Array:
    """The regret of `feature > t` as (visit, threshold). The `thresholds` ascend."""
    costs = np.zeros((len(edges) - 1, len(thresholds)))
    for visit in range(len(edges) - 1):
        row, last = edges[visit], edges[visit + 1] - 1
        horizon, back = late_edges[visit + 1] - late_edges[visit], min(_PACE_ROWS, last - row)
        pace = (feature[last] - feature[last - back]) / back if back > 0 else 0.0
        for index, threshold in enumerate(thresholds):
            while row <= last and feature[row] <= threshold:
                row += 1
            if row <= last:
                costs[visit, index] = early[row]
            elif horizon:
                delay = (threshold - feature[last]) / pace if 0 < pace < np.inf else np.inf
                costs[visit, index] = late[late_edges[visit] + int(min(delay, horizon - 1))]
    return costs
