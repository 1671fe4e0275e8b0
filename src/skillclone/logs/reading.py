"""From a user's files and tables to demonstrations."""

import glob
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from skillclone.controllers.schema import Actuator
from skillclone.errors import LogError, unknown
from skillclone.expr.numbers import significant
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import LogOptions, LogSource


def read_logs(source: LogSource, **options: Unpack[LogOptions]) -> Demonstrations:
    """Read clean CSV files or DataFrames."""
    if isinstance(source, Demonstrations):
        return source
    frames: list[pd.DataFrame] = []
    for each in source if isinstance(source, list | tuple) else [source]:
        if isinstance(each, pd.DataFrame):
            frames.append(each)
            continue
        paths = [each] if Path(each).exists() else sorted(glob.glob(str(each)))  # noqa: PTH207
        if not paths:
            raise LogError(f"There is no file {each}.")
        frames += map(pd.read_csv, paths)
    log = pd.concat(frames, keys=range(len(frames)))

    def listed(key: str) -> tuple[str, ...]:
        value: Any = options.get(key) or ()
        return (value,) if isinstance(value, str) else tuple(value)

    goals = dict(options.get("goals") or {})
    set_points = tuple(goal for goal in goals.values() if isinstance(goal, str))
    roles = sum(map(listed, ("actions", "time", "episode", "reward", "ignore")), set_points)
    for name in (*roles, *goals, *listed("states"), *listed("angles")):
        if name not in log:
            raise LogError(unknown("column", name, log.columns))
    states = listed("states") or tuple(c for c in log.select_dtypes("number") if c not in roles)
    opens = np.diff(log.index.get_level_values(0), prepend=-1) != 0
    for name in listed("episode"):
        opens |= (log[name] != log[name].shift()).to_numpy()
    sample_time = 1.0
    for name in listed("time"):
        steps = np.diff(log[name].to_numpy(float), prepend=np.nan)
        sample_time = significant(np.median(steps[~opens]), 6)
        opens |= (steps <= 0) | (steps > 5 * sample_time)
    table = {name: log[name].to_numpy(float, copy=True) for name in states + set_points}
    actuators = []
    for name in listed("actions"):
        values = table[name] = log[name].to_numpy(float, copy=True)
        low, high = (options.get("limits") or {}).get(name, (values.min(), values.max()))
        levels = np.unique(values)
        start = np.sort(values[opens])[opens.sum() // 2]
        discrete = tuple(levels.tolist()) if 1 < len(levels) <= 8 else ()
        actuators.append(Actuator(name, float(low), float(high), float(start), discrete))
    reward = options.get("reward")
    return Demonstrations(
        table=table,
        edges=np.append(np.flatnonzero(opens), len(log)),
        episodes=np.arange(opens.sum()),
        states=states,
        goals={k: v if isinstance(v, str) else float(v) for k, v in goals.items()},
        actuators=tuple(actuators),
        angles=listed("angles"),
        sample_time=sample_time,
        rewards=log[reward].to_numpy(float) if reward else None,
        states_named=bool(listed("states")),
    )
