"""Which kept runs to learn from, and what to play next."""

from collections.abc import Collection, Sequence

from skillclone.controllers.controller import Controller
from skillclone.plants.plant import Plant
from skillclone.recording.logbook import KeptRun
from skillclone.recording.outcomes import Outcome
from skillclone.wording import joined

_FEWEST_STEPS = 100  # in all the runs, for a plant whose episodes are twice as long or more
_SHORTEST_TRY = 0.1  # the share of an episode that one run should last, unless it succeeds
_GOOD_RUN_COUNT = 3


def usable(runs: Sequence[KeptRun], left_out: Collection[str]) -> list[KeptRun]:
    """The runs to learn from.

    Where each step costs, a run that was finished early would outrank every whole one.
    """
    chosen = [run for run in runs if run.path.name not in left_out]
    whole = [run for run in chosen if run.outcome != Outcome.CUT_SHORT or (run.reward or 0) >= 0]
    return whole or chosen


def obstacle(plant: Plant, runs: Sequence[KeptRun]) -> str:
    """What to do before any clone of `runs` could make sense; nothing if they will serve."""
    if not runs:
        return "Play a run and keep it first."
    if unreadable := [run.path.name for run in runs if not run.steps]:
        return f"{unreadable[0]} is not a run of {plant.name}. Leave it out, or move it away."
    if any(run.outcome and run.outcome.good for run in runs):
        return ""
    steps = [run.steps for run in runs]
    if sum(steps) < min(_FEWEST_STEPS, plant.steps / 2) or max(steps) < _SHORTEST_TRY * plant.steps:
        return "These runs are too short to learn from. Play a longer one, more slowly if need be."
    if idle := [a.name for a in plant.actuators if all(a.name not in run.moved for run in runs)]:
        return f"No run moves {joined(idle)}. Play one in which you use every control."
    return ""


def advice(runs: Sequence[KeptRun], clone: Controller | None) -> str:
    """What would make a better clone of `runs`, which will serve."""
    judged = [run.outcome.good for run in runs if run.outcome and run.outcome.good is not None]
    if judged and not any(judged):
        return "None of these runs succeeds. Play one that does, at a lower speed if that helps."
    if len({run.reward is None for run in runs}) > 1:
        return "Some runs hold no rewards, so none are used. Leave those runs out."
    if clone and clone.verdict.trust != "trustworthy":
        return (
            "Play another good run, with a few deliberate moves of each control, and clone again."
        )
    if len(runs) < _GOOD_RUN_COUNT:
        return "One run is enough to try. A few give it more to go on."
    return ""
