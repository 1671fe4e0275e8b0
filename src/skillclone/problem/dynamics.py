"""What controllers are tried in. A learned plant and a user's simulator both offer this."""

from collections.abc import Sequence
from typing import Protocol

from skillclone.arrays import Array
from skillclone.controllers.steps import Step
from skillclone.expr.nodes import Parameter
from skillclone.problem.problem import Problem
from skillclone.problem.trajectories import Trajectories

# A batch is a set of scenarios. Those numbered from 0 are for tuning, which never sees these:
CHOOSING = -1
REPORTING = -2  # and choosing never sees this one


class ClosedLoop(Protocol):
    """One controller joined to the plant. Its parameters may change from run to run."""

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    @property
    def effort(self) -> float:
        """The time that a batch takes, where a typical one takes 1."""

    def run(self, values: Array, batch: int) -> Trajectories:
        """One member for each row of `values`, which is (member, parameter)."""


class Dynamics(Protocol):
    @property
    def problem(self) -> Problem: ...

    @property
    def kinds(self) -> tuple[str, ...]:
        """The name of each kind of scenario. The first is as logged."""

    def close(self, steps: Sequence[Step]) -> ClosedLoop: ...
