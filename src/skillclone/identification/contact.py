"""Telling from the logs that the machine pushes or picks up something."""

import numpy as np

from skillclone.fitting.selection import residuals
from skillclone.identification.traces import Traces

_IDLE = 0.2  # of the travel that the actions should have given it
_STILL, _WITHHELD = 0.05, 0.5  # of the farthest that a state moves from its start


def shows_contact(traces: Traces) -> bool:
    """Whether, in most runs, some state lies still under actions that later move it.

    So does a thing that is pushed or picked up, and no smooth equation tells when it will move.
    """
    logs, firsts, stretch = traces.logs, traces.logs.edges[:-1], traces.logs.stretch_of_row
    # A run's first reading may be from before things were put in place.
    inside = (logs.rows_before > 0) & (logs.rows_after > 0)
    seconds = firsts + (logs.rows_after[firsts] > 0)
    # A vehicle's thrust moves it only along its heading.
    ways = [turn(logs.table[name])[:, None] for name in logs.angles for turn in (np.cos, np.sin)]
    actions = logs.columns(logs.actions)
    known = np.column_stack([actions, *(way * actions for way in ways), np.ones(len(logs))])
    # An angle that ends up spinning dwarfs its own first swings.
    for signal in (
        logs.table[n] for n in traces.signals if n not in logs.angles and len(firsts) > 1
    ):
        moved, steps = np.abs(signal - signal[seconds][stretch]) * inside, np.diff(signal, append=0)
        farthest = np.maximum.reduceat(moved, firsts)
        stirred = np.cumsum(moved > _STILL * farthest[stretch])
        waiting = (stirred == stirred[firsts][stretch]) & inside
        expected = steps - residuals(known, steps, ~waiting & inside)
        due, made = (np.add.reduceat(np.abs(each) * waiting, firsts) for each in (expected, steps))
        if np.mean((due > _WITHHELD * farthest) & (made < _IDLE * due) & (farthest > 0)) > 0.5:
            return True
    return False
