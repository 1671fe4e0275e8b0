"""Sparse regression: the few columns that are worth their price."""

from collections.abc import Iterable, Sequence

import numpy as np

from skillclone.arrays import Array, Indices, Mask

_INDEPENDENT = 1e-9  # a column must bring this share of its own length to the chosen ones


def select_columns(
    columns: Array,
    target: Array,
    prices: Array,
    *,
    most: int,
    floor: float = 1e-5,
    starts: Iterable[Sequence[int]] = ((),),
) -> list[int]:
    """The columns that minimise log(unexplained share + floor) + their prices.

    From each of the `starts`, the search adds, drops or swaps one column at a time.
    """
    search = _Search(columns, target, prices + 1e-9 * np.arange(len(prices)), most, floor)
    return sorted(min((search.descend(start) for start in starts), key=lambda end: end[0])[1])


def least_squares(columns: Array, target: Array, ridge: float = 1e-11) -> Array:
    """Coefficients for `columns`, whatever their units, and finite if they are collinear."""
    gram = columns.T @ columns
    lengths = np.sqrt(np.diag(gram))
    scale = 1 / np.where(lengths > 0, lengths, 1)
    scaled = gram * scale * scale[:, None] + ridge * np.eye(len(gram))
    return (np.linalg.solve(scaled, ((columns.T @ target).T * scale).T).T * scale).T


def residuals(
    columns: Array, target: Array, fitted: Mask | slice = slice(None), ridge: float = 1e-11
) -> Array:
    """What least squares on the `fitted` rows leaves of `target`, on every row."""
    return target - columns @ least_squares(columns[fitted], target[fitted], ridge)


def held_out_residuals(
    columns: Array, target: Array, fold: Indices, usable: Mask | bool = True
) -> Array:
    """Each row's residual under a fit to the `usable` rows of the other folds."""
    left = np.empty_like(target)
    for held in (fold == each for each in np.unique(fold)):
        left[held] = residuals(columns, target, usable & ~held)[held]
    return left


class _Search:
    def __init__(self, columns: Array, target: Array, prices: Array, most: int, floor: float):
        lengths = np.sqrt(np.einsum("ij,ij->j", columns, columns))
        self._columns, self._prices, self._most, self._floor = columns, prices, most, floor
        self._scale = 1 / np.where(lengths > 0, lengths, np.inf)
        self._moments = target @ columns * self._scale / (np.linalg.norm(target) or 1.0)
        self._products: dict[int, Array] = {}

    def descend(self, start: Sequence[int]) -> tuple[float, list[int]]:
        chosen: list[int] = []
        for column in start:
            if self._novelty(chosen, column) > 1e3 * _INDEPENDENT:
                chosen.append(column)
        for _ in range(8 * (self._most + len(chosen)) + 1):
            cost, better = self._best_move(chosen)
            if better is None:
                break
            chosen = better
        return cost, chosen

    def _cross(self, chosen: list[int]) -> Array:
        """Cosines between the chosen columns and all, as (chosen, column)."""
        for index in chosen:
            if index not in self._products:
                product = self._columns[:, index] @ self._columns
                self._products[index] = product * self._scale * self._scale[index]
        return np.array([self._products[index] for index in chosen]).reshape(-1, len(self._scale))

    def _novelty(self, chosen: list[int], column: int) -> float:
        cross = self._cross(chosen)
        explained = cross[:, column] @ np.linalg.solve(cross[:, chosen], cross[:, column])
        return float((self._scale[column] > 0) - explained)

    def _best_move(self, chosen: list[int]) -> tuple[float, list[int] | None]:
        """The present cost, and a cheaper choice one move away if there is one."""
        cross = self._cross(chosen)
        inverse = np.linalg.inv(cross[:, chosen] + 1e-14 * np.eye(len(chosen)))
        slopes, loadings = inverse @ self._moments[chosen], inverse @ cross
        # Row j describes the fit without the j-th chosen column; the last row, with all of them.
        freed = np.append(1 / np.diag(inverse), 0.0)[:, None]
        slope = np.append(slopes, 0.0)[:, None]
        loading = np.vstack([loadings, np.zeros(cross.shape[1])])
        left = np.maximum(1 - slopes @ self._moments[chosen] + slope**2 * freed, 0)
        moment = self._moments - slopes @ cross + slope * loading * freed
        novelty = 1 - (cross * loadings).sum(axis=0) + loading**2 * freed
        price = self._prices[chosen].sum() - np.append(self._prices[chosen], 0.0)[:, None]

        kept = (np.log(left + self._floor) + price)[:, 0]
        after = np.maximum(left - moment**2 / np.maximum(novelty, _INDEPENDENT), 0)
        added = np.log(after + self._floor) + price + self._prices
        added[novelty < _INDEPENDENT] = added[:, chosen] = np.inf
        if len(chosen) >= self._most:
            added[-1] = np.inf
        drop = int(np.argmin(kept[:-1])) if chosen else 0
        swap, column = divmod(int(np.argmin(added)), added.shape[1])
        if chosen and (len(chosen) > self._most or kept[drop] < min(kept[-1], added[swap, column])):
            return kept[-1], chosen[:drop] + chosen[drop + 1 :]
        if added[swap, column] < kept[-1] - 1e-10:
            return kept[-1], [*chosen[:swap], *chosen[swap + 1 :], column]
        return kept[-1], None
