"""A control problem as a value: what a run costs, and what it must do to count as a success."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from skillclone.angles import distance
from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import Expr
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.finish import Finish
from skillclone.problem.measures import Measures
from skillclone.problem.trajectories import Trajectories
from skillclone.problem.variables import Role, Variable, endings_in, ends_vary

_MOVED = 0.5  # of its range
_PRICE_OF_FAILURE = 0.5
_WORST = 1e7  # a runaway's sum of squares


class Residual(NamedTuple):
    """(measure - allowed) / scale, if positive. `allowed` grows with a course's slack."""

    measure: str
    subject: str
    scale: float
    allowed: float = 0.0


@dataclass(frozen=True)
class CostTerm:
    """weight * log(1 + the sum of the squared residuals).

    The logarithm keeps one hopeless scenario from outweighing the others. It also lets a term pull
    hardest where it can nearly be met: an erratic operator's path hardly binds a clone.
    """

    name: str
    weight: float
    residuals: tuple[Residual, ...]


class Requirement(NamedTuple):
    """measure <= limit. It is of the `job`, or else of the operator's manner.

    A limit on manner grows with a course's slack.
    """

    measure: str
    subject: str
    limit: float
    job: bool = False


@dataclass(frozen=True)
class Problem:
    """The job that the logs show, and the operator's way of doing it.

    Attributes:
        logs: The good episodes, with every state of the plant and without sensor noise.
        noise: What each reading held beyond that.
        windows: The pieces of them that are replayed, as (window, first and last-plus-one row).
        steps: The length of a run.
        stride: The steps from one moment at which a run is seen to the next.
        guessed: Whether the goals were read from the logs, as the user stated none.
        conditions: The user's requirements, by their text.
        enforced: Those of them that bound an action, and so can hold by construction.
        thrift: The factor on the price of a controller's complexity.
        novice: Whether the operator never did the job, so that there is no path to keep.
    """

    variables: dict[str, Variable]
    finish: Finish | None
    logs: Demonstrations
    noise: dict[str, Array]
    windows: Indices
    steps: int
    stride: int
    guessed: bool
    conditions: dict[str, Expr]
    enforced: frozenset[str]
    novice: bool = False
    thrift: float = 1.0
    terms: tuple[CostTerm, ...] = ()
    requirements: tuple[Requirement, ...] = ()

    @cached_property
    def goals(self) -> dict[str, str | float]:
        return {name: each.goal for name, each in self.variables.items() if each.goal is not None}

    @property
    def steered(self) -> list[Variable]:
        """The variables that have goals."""
        return [self.variables[name] for name in self.goals]

    @property
    def has_aim(self) -> bool:
        """Whether there is more to do than to move as the operator did."""
        return bool(self.goals or self.finish)

    @cached_property
    def left_out(self) -> list[str]:
        """The states that the runs leave far from where they began, and a guessed aim ignores."""
        firsts, ends = self.windows.T
        moved = []
        for name in self.named("state") if self.guessed and not self.finish else ():
            state, values = self.variables[name], self.logs.table[name]
            way = distance(values[ends - 1], values[firsts], angle=state.angle)
            moved += [name] * bool(state.goal is None and np.median(abs(way)) > _MOVED * state.span)
        return moved

    @property
    def is_vague(self) -> bool:
        """Whether the aim is unknown, or known only in part."""
        return bool(self.left_out) or not self.has_aim

    @cached_property
    def attempt_steps(self) -> float:
        """The steps of a run that fall to one attempt at a goal."""
        return self.steps * len(self.windows) / len(endings_in(self.logs, self.windows))

    @property
    def cut_short(self) -> bool:
        """Whether something other than the clock ended the episodes."""
        return ends_vary(self.logs)

    def named(self, *roles: Role) -> list[str]:
        return [name for name, each in self.variables.items() if each.role in roles]

    def measures(self, runs: Trajectories) -> Measures:
        return Measures(runs, self.variables)

    def cost(self, runs: Trajectories) -> Array:
        """The sum of the terms, and a price for failing any requirement, as (member, scenario)."""
        failed = ~self.successes(runs)
        return sum(self.term_costs(runs).values(), np.where(failed, _PRICE_OF_FAILURE, 0.0))

    def successes(self, runs: Trajectories, *, only_the_job: bool = False) -> Mask:
        shape = next(iter(runs.totals.values())).shape
        checks = [met for each, met in self.checks(runs).items() if each.job or not only_the_job]
        return np.all([np.ones(shape, dtype=bool), *checks], axis=0)

    def term_costs(self, runs: Trajectories) -> dict[str, Array]:
        """Each term's cost, as (member, scenario)."""
        residuals = [each for term in self.terms for each in term.residuals]
        measure, slack = self.measures(runs), runs.course.slack
        figures = np.array([measure(*each[:2]) for each in residuals])
        scales, allowed = np.array([each[2:] for each in residuals]).T[..., None, None]
        firsts = np.cumsum([0, *(len(term.residuals) for term in self.terms[:-1])])
        with np.errstate(all="ignore"):
            squares = np.add.reduceat(
                (np.maximum(figures - allowed * slack, 0) / scales) ** 2, firsts
            )
        costs = np.log1p(np.fmin(squares, _WORST))
        return {term.name: term.weight * c for term, c in zip(self.terms, costs, strict=True)}

    def checks(self, runs: Trajectories) -> dict[Requirement, Mask]:
        """Whether each requirement is met, as (member, scenario)."""
        measure, slack = self.measures(runs), runs.course.slack
        return {
            each: measure(each.measure, each.subject) <= each.limit * (1 if each.job else slack)
            for each in self.requirements
        }
