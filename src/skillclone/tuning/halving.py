"""Successive halving: rounds of refinement, after each of which the worse candidates drop out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from skillclone.problem.dynamics import Dynamics
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.tuner import Tuner

_OUT_OF_REACH = 1.0  # in cost, behind the leader, once two rounds have passed
_EXTRA = 0.6, 1.3  # times the generations, for a closed loop that is slow to run or quick


@dataclass(frozen=True)
class Schedule:
    """The amount of work is fixed in advance, so that no result depends on a machine's speed.

    Attributes:
        rounds: How many candidates each keeps, and the generations for which each is refined.
        prior: The price of moving parameters from their fitted values.
        prune: Whether to leave out the parameters that hardly help.
    """

    rounds: tuple[tuple[int, int], ...] = ((7, 5), (3, 12), (2, 16), (1, 40))
    prior: float = 0.5
    population: int = 16
    prune: bool = True


UNTUNED = Schedule(rounds=(), prune=False)


def successive_halving(
    candidates: Sequence[Candidate],
    dynamics: Dynamics,
    schedule: Schedule,
    *,
    seed: int,
    workers: int,
    progress: Callable[[float], None] = lambda done: None,
) -> list[Tuner]:
    """A tuner for each candidate, best first. The result is the same for any number of workers."""
    tuners = running = [
        Tuner(each, dynamics, prior=schedule.prior, population=schedule.population, seed=[seed, at])
        for at, each in enumerate(candidates)
    ]
    with Parallel(workers, prefer="threads", require="sharedmem") as parallel:
        for number, (keep, generations) in enumerate(schedule.rounds, 1):
            running = _ranked(running)[:keep]
            if number > 2:
                running = [each for each in running if each.rank < running[0].rank + _OUT_OF_REACH]
            if schedule.prune and number == len(schedule.rounds):  # so that what remains can adapt
                parallel(delayed(each.prune)() for each in running)
            turns = (generations * np.clip(1 / each.loop.effort, *_EXTRA) for each in running)
            parallel(delayed(t.refine)(round(n)) for t, n in zip(running, turns, strict=True))
            progress(number / len(schedule.rounds))
    tuners = _ranked(tuners)
    if schedule.prune and tuners:
        tuners[0].prune()
    return tuners


def _ranked(tuners: list[Tuner]) -> list[Tuner]:
    return sorted(tuners, key=lambda tuner: tuner.rank)
