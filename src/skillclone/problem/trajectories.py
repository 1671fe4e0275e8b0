"""Runs in the one form that is measured, whether rehearsed, simulated or logged."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from skillclone.arrays import Array, Indices, Mask


@dataclass(frozen=True)
class Course:
    """What was asked of some runs, seen at evenly spaced moments.

    Arrays are (moment, scenario), or have one entry for each scenario.

    Attributes:
        goals: Each goal's value.
        origins: For each state, its distance from its goal as the present attempt began; or its
            first value, if it has no goal.
        settling: The moments at which the goals should be met.
        elapsed: The steps since the present attempt began.
        logged: The operator's own states and actions, where a scenario replays a log; else NaN.
        extents: How far from its start the operator had taken each state, by each moment.
        slack: How many times the operator's peaks and effort a scenario may call for.
        kinds: 0 for a scenario that is as logged; other numbers for other kinds.
        stride: The steps from one moment to the next.
    """

    goals: Mapping[str, Array]
    origins: Mapping[str, Array]
    settling: Mask
    elapsed: Indices
    logged: Mapping[str, Array]
    extents: Mapping[str, Array]
    slack: Array
    kinds: Indices
    stride: int


@dataclass(frozen=True)
class Trajectories:
    """The runs of several controllers, the *members*, in the same scenarios.

    Attributes:
        values: Each state and action, as (member, moment, scenario). A run that has finished
            keeps its last values.
        totals: Figures that take in every step, as (member, scenario), by measure and subject.
        figures: The other measures, kept as they are taken.
    """

    course: Course
    values: Mapping[str, Array]
    totals: Mapping[tuple[str, str], Array]
    figures: dict[tuple[str, str], Array] = field(default_factory=dict, init=False)


def moments(steps: int, stride: int) -> Indices:
    """The steps after which a run is seen."""
    return np.arange(stride, steps + 1, stride)
