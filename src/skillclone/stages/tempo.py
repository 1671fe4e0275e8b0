"""Evens out runs made at different speeds, which would otherwise pass for different stages."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.drives import Drive, speeds

_CRUISING = 0.15  # the least share of a run that is spent at its top speed
_UNEVEN = 0.07  # the relative spread of top speeds that is worth evening out
_CALLED_FOR = 0.9  # the correlation with a column past which a speed is no accident


def at_one_tempo(
    logs: Demonstrations, actions: Actions, drives: Mapping[str, Drive]
) -> Demonstrations:
    """The logs with each run's actions scaled to the median cruising speed.

    They are left alone unless the actions set speeds, and each run cruises at one of its own.
    """
    free, names = ~np.array(actions.discrete), speeds(logs, drives, actions.discrete)
    if not names:
        return logs
    noise = actions.noise[free].max()
    runs = np.split(np.abs(actions.values[free]).max(axis=0), actions.edges[1:-1])
    tops = np.array([np.quantile(run, 1 - _CRUISING) for run in runs])
    peaks = np.array([run.max() for run in runs])
    if np.any(peaks > tops + 4 * noise) or tops.min() < 4 * noise or np.log(tops).std() < _UNEVEN:
        return logs
    starts = logs.columns([*logs.states, *logs.goal_columns])[actions.edges[:-1]]
    varied = starts[:, np.ptp(starts, axis=0) > 0].T
    if any(abs(np.corrcoef(column, tops)[0, 1]) > _CALLED_FOR for column in varied):
        return logs
    scales = (np.median(tops) / tops)[actions.run_of_row]
    return replace(logs, table={**logs.table, **{n: logs.table[n] * scales for n in names}})
