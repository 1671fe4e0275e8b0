"""How a run went, and how much longer it must stay at the goal."""

import math
from enum import StrEnum

import numpy as np

from skillclone.arrays import Array
from skillclone.plants.causes import cause_of_failure
from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Ending, Plant
from skillclone.plants.success import on_target, succeeded, targets_of
from skillclone.wording import counted

_BONUS = 2.0  # times the best earlier reward, for the last one to count as a prize


class Outcome(StrEnum):
    """The words are those that a log's last row holds."""

    WON = "goal reached"
    MISSED = "goal not reached"
    LOST = "lost control"
    ENDED_WELL = "ended well"  # by the plant, to judge by its rewards
    ENDED_BADLY = "ended badly"
    TIME_UP = "time up"
    CUT_SHORT = "finished early"  # by the person

    @property
    def good(self) -> bool | None:
        """None where the plant gives no way to tell."""
        if self in (Outcome.TIME_UP, Outcome.CUT_SHORT):
            return None
        return self in (Outcome.WON, Outcome.ENDED_WELL)


def outcome_of(plant: Plant, episode: Episode, rewards: Array | None, *, by_hand: bool) -> Outcome:
    """`rewards` has one for each step. With `by_hand`, the person ended the episode."""
    if succeeded(plant, episode):
        return Outcome.WON
    if episode.ending in (Ending.LOST, Ending.DIVERGED, Ending.UNDEFINED):
        return Outcome.LOST
    if plant.finish or targets_of(plant):
        return Outcome.MISSED
    if by_hand:
        return Outcome.CUT_SHORT
    if episode.ending == Ending.TIME_UP or rewards is None:
        return Outcome.TIME_UP
    return Outcome.ENDED_WELL if _is_welcome(rewards) else Outcome.ENDED_BADLY


def _is_welcome(rewards: Array) -> bool:
    """Whether the last step brought a prize, or put an end to steps that all cost something."""
    earlier, last = rewards[:-1], rewards[-1]
    if last > _BONUS * earlier.max(initial=0):
        return True
    return bool(len(earlier) and earlier.max() < 0 and last >= np.median(earlier))


def explanation(plant: Plant, episode: Episode, outcome: Outcome) -> str:
    """A sentence on why the episode had that outcome, if there is more to say."""
    if outcome == Outcome.MISSED and (hold := holding(plant, episode)) and hold[0] is not None:
        held, needed = (f"{(each or 0) * plant.step_seconds:.1f} s" for each in hold)
        return f"It was at the goal for the last {held}, and had to stay there for {needed}."
    if outcome in (Outcome.MISSED, Outcome.LOST):
        return f"Cause: {cause_of_failure(plant, targets_of(plant), episode)}."
    steps = counted(len(episode.actions), "step")
    earned = "" if episode.reward is None else f", with a return of {episode.reward:.4g}"
    if outcome in (Outcome.ENDED_WELL, Outcome.ENDED_BADLY):
        kind = "success" if outcome.good else "failure"
        return f"The plant ended it after {steps}{earned}. Its rewards mark that as a {kind}."
    return "" if outcome == Outcome.WON else f"It lasted {steps}{earned}."


def holding(plant: Plant, episode: Episode) -> tuple[int | None, int] | None:
    """The steps for which every target has now been met, and those that success needs.

    The first is None while a target is missed. The whole is None if nothing has to be held.
    """
    targets, steps = targets_of(plant), len(episode.actions)
    if plant.finish or not targets:
        return None
    missed = np.flatnonzero(~on_target(plant, targets, episode.states, episode.conditions))
    settled = int(missed[-1]) + 1 if len(missed) else 0
    # The hold is a share of the whole episode, of which it is itself a part.
    needed = next(
        (n for n in range(plant.steps) if n >= math.floor(plant.hold * (settled + n))), plant.steps
    )
    return (steps - settled if settled <= steps else None), needed
