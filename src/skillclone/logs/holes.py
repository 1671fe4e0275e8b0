"""Cells that hold no reading, and which columns are worth the rows that those cost."""

import re
from collections.abc import Mapping

import numpy as np

from skillclone.arrays import Array, Mask

_HUGE = 1e30
# The digits of a no-data code, scaled or not: a repeated digit, or an end of an integer type.
_CODE = re.compile(r"9{2,}(25)?|8{4,}|7{4,}|3276[78]|6553[45]|214748364[78]|4294967295")
_NO_CODES = (-99, 327)  # between these, such digits are ordinary values, as for a valve at 99
_SMALLEST_STRAY = 999
# A code lies further than all of these from the other values:
_CODE_GAP = 4  # times the widest gap among them
_CODE_REACH = 0.1  # of their range
_CODE_APART = 0.25  # of its own size
_CHOICE_SHARE = 0.1  # of the rows; beside one other value, a code so common is a choice
_STRAY_REACH = 100  # times their range, for a value that is no known code
_STRAY_SHARE = 0.02  # of the rows, at most
_MANY_VALUES = 20

_FEW_CELLS = 2  # that any column may lack
_CHEAP = 0.02  # of the rows: what all the columns with no role may cost unexamined
_MOST_BAD = 0.3  # of one such column
_MOST_LOST = 0.5  # of the rows, to all of them
_LEAST_GAIN = 0.1  # of the variance that the other columns leave
_MOST_OF_A_CHOICE = 0.9  # the share of an action's value that a column may cost
_CHOICES = 10
_FEWEST_FITTED = 20
_ROWS_FITTED = 2_000
_COLUMNS_FITTED = 30


def is_reading(numbers: Array, allowed: tuple[float, float] | None = None) -> Mask:
    """Which cells hold readings, rather than NaN or a logger's code for none.

    A code lies apart from the other values. A value within `allowed` is never one.
    """
    good = np.abs(numbers) < _HUGE
    finite = numbers if good.all() else numbers[good]
    if not len(finite) or not any(_is_suspect(end, finite) for end in (finite.min(), finite.max())):
        return good
    values = np.unique(finite)
    low, high = 0, len(values) - 1
    while low < high and _is_suspect(values[low], finite):
        low += 1
    while low < high and _is_suspect(values[high], finite):
        high -= 1
    rest = values[low : high + 1]
    reach = max(_CODE_GAP * np.diff(rest).max(initial=0), _CODE_REACH * np.ptp(rest))
    if len(rest) == 1:
        often = np.mean(finite != rest[0]) > _CHOICE_SHARE
        if often or (rest[0] == 0 and values[-1] > 0):
            return good  # the positions of a switch
    for value in (*values[:low], *values[high + 1 :]):
        apart = max(rest[0] - value, value - rest[-1]) > max(reach, _CODE_APART * abs(value))
        if apart and not (allowed and allowed[0] <= value <= allowed[1]):
            good &= numbers != value
    return good


def _is_suspect(value: float, numbers: Array) -> bool:
    """Whether a value is spelt like a code, or is a rare stray far beyond all the others."""
    digits = f"{abs(value):.10g}".replace(".", "")
    if not _NO_CODES[0] < value < _NO_CODES[1] and _CODE.fullmatch(digits):
        return True
    if abs(value) < _SMALLEST_STRAY:
        return False
    others = numbers[numbers != value]
    if len(others) < (1 - _STRAY_SHARE) * len(numbers):
        return False
    low, high = others.min(), others.max()
    far = max(low - value, value - high) > _STRAY_REACH * (high - low)
    return far and len(np.unique(others)) >= _MANY_VALUES


def affordable(
    optional: Mapping[str, Array],
    good: Mapping[str, Mask],
    states: list[Array],
    actions: list[Array],
    keep: Mask,
) -> list[str]:
    """The `optional` columns that are worth the rows in which they are not `good`.

    A few rows are given freely. Past those, a column must help to explain an action or the next
    value of one of the `states`. No column may cost an action one of its values.
    """
    rows = np.count_nonzero(keep)
    bad = {name: np.count_nonzero(keep & ~good[name]) for name in optional}
    kept: list[str] = []
    left = keep
    for name in sorted(optional, key=bad.__getitem__):
        if bad[name]:
            after = left & good[name]
            lost = rows - np.count_nonzero(after)
            if bad[name] > max(_FEW_CELLS, _MOST_BAD * rows) or lost > _MOST_LOST * rows:
                continue
            if lost > _FEW_CELLS and any(_loses_a_choice(each, keep, after) for each in actions):
                continue
            cheap = lost <= max(_FEW_CELLS, _CHEAP * rows) or np.array_equal(after, left)
            known = [*states, *(optional[each] for each in kept[:_COLUMNS_FITTED])]
            if not (cheap or _explains(optional[name], known, states, actions, after)):
                continue
            left = after
        kept.append(name)
    return kept


def _loses_a_choice(action: Array, before: Mask, after: Mask) -> bool:
    """Whether nearly all rows go of one value of an action, or of one tenth of its values."""
    values = action[before]
    edges = np.unique(values)
    if len(edges) > _CHOICES:
        edges = np.quantile(values, np.arange(_CHOICES) / _CHOICES)
    choices = np.searchsorted(edges, values, side="right")
    had, lost = np.bincount(choices), np.bincount(choices, weights=~after[before])
    return bool(((lost > _FEW_CELLS) & (lost > _MOST_OF_A_CHOICE * had)).any())


def _explains(
    column: Array, known: list[Array], states: list[Array], actions: list[Array], usable: Mask
) -> bool:
    """Whether adding `column` to the `known` ones improves a linear fit of an action or a step."""
    rows = np.flatnonzero(usable[:-1] & usable[1:])
    rows = rows[:: len(rows) // _ROWS_FITTED + 1]
    if len(rows) < _FEWEST_FITTED:
        return True  # too few to show that it is idle
    targets = [each[rows] for each in actions] + [each[rows + 1] - each[rows] for each in states]
    data = np.column_stack([*(each[rows] for each in known), *targets, column[rows]])
    data -= data.mean(axis=0)
    data /= np.where(np.ptp(data, axis=0) > 0, data.std(axis=0), np.inf)
    inputs, outputs = np.hsplit(data, [len(known)])
    left = outputs - inputs @ np.linalg.lstsq(inputs, outputs)[0]
    squares = (left**2).sum(axis=0) + 1e-9 * len(rows)
    return bool(
        ((left[:, -1] @ left[:, :-1]) ** 2 > _LEAST_GAIN * squares[-1] * squares[:-1]).any()
    )
