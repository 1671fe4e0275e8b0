"""Why an episode failed, in words."""

import math
from collections.abc import Iterator, Sequence

from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Ending, Plant, units_of
from skillclone.plants.success import Target
from skillclone.wording import counted, joined

_MOSTLY = 0.9  # the share of steps at a limit for an actuator to count as held there
_MISHAPS = {
    Ending.DIVERGED: "the simulation diverged",
    Ending.UNDEFINED: "the rules gave no finite action",
}


def cause_of_failure(plant: Plant, targets: Sequence[Target], episode: Episode) -> str:
    """A clause on an `episode` that did not succeed, such as "the simulation diverged"."""
    pinned = joined([*_pinned(plant, episode)])
    return _event(plant, targets, episode) + f", with {pinned}" * bool(pinned)


def _event(plant: Plant, targets: Sequence[Target], episode: Episode) -> str:
    after = f"after {counted(len(episode.actions), 'step')}"
    if episode.ending in _MISHAPS:
        return f"{_MISHAPS[episode.ending]} {after}"
    if episode.ending == Ending.LOST:
        return f"{joined([*_unsafe(plant, episode)]) or 'the plant declared failure'} {after}"
    if plant.finish and episode.ending != Ending.WON:
        return f"it ended {after}, short of the finish"
    return "; ".join(_misses(plant, targets, episode)) or f"it ended {after} without success"


def _pinned(plant: Plant, episode: Episode) -> Iterator[str]:
    """Each continuous actuator that had no more to give in the second half of the episode."""
    late = episode.actions[len(episode.actions) // 2 :]
    for actuator, values in zip(plant.actuators, late.T, strict=True):
        for limit, held in (
            (actuator.low, values <= actuator.low),
            (actuator.high, values >= actuator.high),
        ):
            if not actuator.levels and held.sum() > _MOSTLY * len(values):
                yield f"{actuator.name} held at its limit of {_amount(limit, actuator.unit)}"


def _unsafe(plant: Plant, episode: Episode) -> Iterator[str]:
    for state, value in zip(plant.states, episode.states[-1], strict=True):
        low, high = state.safe
        if not low <= value <= high:
            side, limit = ("below", low) if value < low else ("above", high)
            yield f"{state.name} went {side} its safe limit of {_amount(limit, state.unit)}"


def _misses(plant: Plant, targets: Sequence[Target], episode: Episode) -> Iterator[str]:
    """Each target that was missed in the last part of the episode, where all must hold."""
    rows = math.floor(plant.hold * len(episode.actions)) + 1
    for target in targets:
        errors = target.errors(plant, episode.states, episode.conditions)
        band = target.band(errors, target.goal_range(episode.conditions))
        if (worst := abs(errors[-rows:]).max()) > band:
            off = _amount(worst, units_of(plant)[target.state])
            yield f"{target.state} ended up to {off} from its goal, where {band:.3g} is allowed"


def _amount(value: float, unit: str) -> str:
    return f"{value:.3g} {unit}".strip()
