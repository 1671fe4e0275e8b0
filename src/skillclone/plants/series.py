"""Set-points, parameters and outside inputs that change from step to step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skillclone.arrays import Array
from skillclone.errors import OptionError

Signals = Mapping[str, ArrayLike | Callable[[float], float]]  # by step, or as a function of time
Series = Mapping[str, Array]  # a value at each of an episode's states: one more than its steps

MOST_STEPS = 1_000_000  # in one episode


def check_steps(steps: int) -> None:
    if not 1 <= steps <= MOST_STEPS:
        raise OptionError(f"An episode must have from 1 to {MOST_STEPS:,} steps, not {steps:,}.")


def steps_of(series: Series) -> int:
    return len(next(iter(series.values()))) - 1


def sampled(signals: Signals, sample_time: float, steps: int | None, usual_steps: int) -> Series:
    """Each signal at times 0, `sample_time`, ... A sequence that runs out holds its last value.

    Without `steps`, the longest sequence gives the length; if all are functions, `usual_steps`.
    """
    sequences = {name: _numbers(name, each) for name, each in signals.items() if not callable(each)}
    if steps is None:
        steps = max((len(each) - 1 for each in sequences.values()), default=usual_steps)
    check_steps(steps)
    rows = np.arange(steps + 1)
    return {
        name: _values_at(name, each, rows.astype(float) * sample_time)
        if callable(each)
        else sequences[name].take(rows, mode="clip")
        for name, each in signals.items()
    }


def _values_at(name: str, function: Callable[[float], float], times: Array) -> Array:
    try:
        # Rounded, so that a test such as `t >= 0.3` turns at the step where it reads as turning.
        values = [function(time) for time in times.round(12).tolist()]
    except Exception as error:  # whatever the user's function raises
        raise OptionError(
            f"The series {name!r}, a function of the time, failed: {type(error).__name__}: {error}"
        ) from error
    return _numbers(name, values)


def _numbers(name: str, values: Any) -> Array:
    try:
        numbers = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or not len(numbers):
        raise OptionError(
            f"The series {name!r} must be a sequence of numbers, or a function from the time to a "
            "number. A constant is a setting."
        )
    for step in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise OptionError(f"The series {name!r} is {numbers[step]} at step {step}. Give a number.")
    return numbers
