"""The levels at which every run dwells on its way: a soak, a height over a wall, a creep."""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.variables import Hold, Variable

_AT_A_LEVEL = 0.05  # of the range
_DWELLS, _LINGERS = 0.1, 2.5  # of a run; and times as long as at the levels on either side
_FINAL = 9  # rows, whose median is where a run ends
_CREEPING = 0.5  # of the top speed; how long a faster one is held only follows from the distance


def find_holds(logs: Demonstrations, variable: Variable, *, speed: bool) -> tuple[Hold, ...]:
    if variable.role != "state" or variable.angle or logs.usual_length > len(logs) / 2:
        return ()
    name, band = variable.name, _AT_A_LEVEL * variable.span
    errors = logs.error(name) if variable.goal is not None else logs.table[name] - variable.rest
    found = [Hold(level, band, rows, False) for level, rows in _dwellings(logs, errors, band)]
    if isinstance(variable.goal, str) and not found:
        found = [Hold(at, band, n, True) for at, n in _dwellings(logs, logs.table[name], band)]
    return tuple(
        each for each in found if not speed or abs(each.level) < _CREEPING * variable.reach
    )


def _dwellings(logs: Demonstrations, values: Array, band: float) -> list[tuple[float, int]]:
    """Each level, and the fewest rows that any run spends at it."""
    firsts, lasts = logs.edges[:-1], logs.edges[1:] - 1
    finals = np.median(values[np.maximum(lasts - np.arange(_FINAL)[:, None], firsts)], axis=0)
    ends, underway = [*values[firsts], *finals], np.abs(values - finals[logs.stretch_of_row]) > band

    def rows_at(level: float) -> Indices:
        return np.add.reduceat((np.abs(values - level) < band) & underway, firsts)

    found: list[tuple[float, int]] = []
    for guess in np.quantile(values, np.arange(_DWELLS / 2, 1, _DWELLS), method="nearest"):
        level = float(np.median(values[np.abs(values - guess) < band]))
        least = int(rows_at(level).min())
        passing = max(np.median(rows_at(level + side * 2 * band)) for side in (-1, 1))
        apart = np.abs([*ends, *(each for each, _ in found)] - np.array(level)).min()
        if least > max(_DWELLS * logs.usual_length, _LINGERS * passing) and apart > 2 * band:
            found.append((level, least))
    return found
