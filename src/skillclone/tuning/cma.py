"""The covariance matrix adaptation evolution strategy (after Hansen)."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Array
from skillclone.expr.nodes import Parameter

_LONGEST_STEP = 3.0  # spreads; the other constants are Hansen's defaults, or near them


class CmaEs:
    """Moves in units of each parameter's spread, starting from the parameters' own values.

    Ask for `sample`, cost it, and `update`; `centre` is the best guess so far.
    """

    def __init__(
        self, parameters: Sequence[Parameter], population: int, rng: np.random.Generator
    ) -> None:
        size = len(parameters)
        self._rng, self._population = rng, population
        table = np.reshape([(p, p.spread, p.low, p.high) for p in parameters], (size, 4))
        self._origin, self._spread, self._low, self._high = table.T
        self.centre = np.zeros(size)
        self._step, self._covariance = 1.0, np.eye(size)
        self._step_path, self._shape_path = np.zeros(size), np.zeros(size)
        weights = np.log((population + 1) / 2) - np.log(np.arange(1, population // 2 + 1))
        self._weights = weights / weights.sum()
        self._mass = mass = 1 / (self._weights**2).sum()
        self._step_rate = (mass + 2) / (size + mass + 5)
        self._shape_rate = (4 + mass / max(size, 1)) / (size + 4 + 2 * mass / max(size, 1))
        self._rank_one = 2 / ((size + 1.3) ** 2 + mass)
        self._rank_many = min(0.5, 3 * (mass - 2 + 1 / mass) / ((size + 2) ** 2 + mass))

    def values(self, points: Array) -> Array:
        """The parameters' values at `points`."""
        by_factor = self._low > 0
        moves = points * self._spread
        growth = np.clip(moves / np.where(by_factor, self._origin, np.inf), -30, 30)
        values = np.where(by_factor, self._origin * np.exp(growth), self._origin + moves)
        return np.clip(values, self._low, self._high)

    def sample(self) -> Array:
        """(member, parameter), in mirrored pairs."""
        sizes, axes = np.linalg.eigh(self._covariance)
        half = self._rng.standard_normal((self._population // 2, len(self.centre)))
        self._draws = np.vstack([half, -half])
        self._moves = self._draws @ (axes * np.sqrt(np.maximum(sizes, 1e-12))) @ axes.T
        return self.centre + self._step * self._moves

    def update(self, costs: Array) -> None:
        best = np.argsort(costs, kind="stable")[: len(self._weights)]
        moves = self._moves[best]
        move, draw = self._weights @ moves, self._weights @ self._draws[best]
        self.centre = self.centre + self._step * move
        self._step_path = self._travelled(self._step_path, draw, self._step_rate)
        self._shape_path = self._travelled(self._shape_path, move, self._shape_rate)
        self._covariance = (
            (1 - self._rank_one - self._rank_many) * self._covariance
            + self._rank_one * np.outer(self._shape_path, self._shape_path)
            + self._rank_many * (moves.T * self._weights) @ moves
        )
        length = np.linalg.norm(self._step_path) / np.sqrt(len(move) - 0.4)
        growth = np.exp(self._step_rate / (1 + self._step_rate) * (length - 1))
        self._step = min(self._step * growth, _LONGEST_STEP)

    def _travelled(self, path: Array, move: Array, rate: float) -> Array:
        return (1 - rate) * path + np.sqrt(rate * (2 - rate) * self._mass) * move
