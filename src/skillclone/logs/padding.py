"""The rows that fill out short episodes in an array of (episode, step, column)."""

import numpy as np

from skillclone.arrays import Mask
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.notes import Notes
from skillclone.logs.table import changes

_MANY_VALUES = 50  # a state with fewer is a flag or a count, and may rest at its extreme


def without_padding(logs: Demonstrations, actions: list[str], notes: Notes) -> Demonstrations:
    """Without the zeros, the repeated rows, or the run into an end stop, that close an episode."""
    opens = changes(logs.episode_of_row)
    columns = [logs.table[name] for name in logs.states]
    idle = np.all([~changes(logs.table[name]) for name in actions], axis=0) & ~opens
    zeros = np.all([logs.table[name] == 0 for name in (*logs.states, *actions)], axis=0)
    repeats = np.all([~changes(column) for column in columns], axis=0) & ~opens
    padding = _closing(zeros, opens) | _closing(repeats & idle, opens)
    for name, column in zip(logs.states, columns, strict=True):
        if name not in logs.goals and len(np.unique(column)) >= _MANY_VALUES:
            for extreme in (column.min(), column.max()):
                stopped = _closing((column == extreme) & idle, opens)
                if 2 * len(np.unique(logs.episode_of_row[stopped])) > max(logs.episode_count, 2):
                    padding |= stopped
    if padding.all() or not padding.any():
        return logs
    notes.count("Left out", padding.sum(), "row", "that only pad an episode to the array's length")
    return logs.select(~padding)


def _closing(marked: Mask, opens: Mask) -> Mask:
    """The marked rows after which their episode has only marked rows."""
    unmarked = np.cumsum(~marked)
    lasts = np.append(np.flatnonzero(opens)[1:], len(opens)) - 1
    return marked & (unmarked == unmarked[lasts][np.cumsum(opens) - 1])
