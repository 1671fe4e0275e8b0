"""Evens out runs made at different speeds, which would otherwise pass for different stages."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive, speeds

_CRUISING = 0.15  # the least share of a run that is spent at its top speed
_TREMOR = 4.0  # deviations of the noise
_UNEVEN = 0.07  # the relative spread of top speeds that is worth evening out
_CALLED_FOR = 0.9  # the correlation with a column past which a speed is no accident


def at_one_tempo(
    logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]
) -> Demonstrations:
    """The logs with each run's actions scaled to the median cruising speed.

    They are left alone unless the actions set speeds, and each run cruises at one of its own.
    """
    names = speeds(logs, drives, actions.discrete)
    starts = logs.columns([*logs.states, *logs.goal_columns])[actions.edges[:-1]]
    varied = starts[:, np.ptp(starts, axis=0) > 0].T
    for name in names:
        tops = _cruising_speeds(actions, logs.actions.index(name))
        if tops is None or np.log(tops).std() < _UNEVEN:
            continue
        if all(abs(np.corrcoef(column, tops)[0, 1]) < _CALLED_FOR for column in varied):
            scales = (np.median(tops) / tops)[actions.run_of_row]
            return replace(logs, table={**logs.table, **{n: logs.table[n] * scales for n in names}})
    return logs


def _cruising_speeds(actions: Actions, action: int) -> Array | None:
    """The top speed of each run, if every run keeps it up for a while."""
    runs = np.split(np.abs(actions.values[action]), actions.edges[1:-1])
    tops, peaks = np.array([np.quantile(run, [1 - _CRUISING, 1]) for run in runs]).T
    tremor = _TREMOR * actions.noise[action]
    return tops if np.all(peaks < tops + tremor) and tops.min() > tremor else None
