"""`distil`: run the clone, have the teacher label the states that it visits, and refit.

This is dataset aggregation (Ross, Gordon and Bagnell, 2011), with a tree that grows as it goes.
"""

import math
from copy import copy
from dataclasses import dataclass, replace
from numbers import Integral

from msgspec import structs
from threadpoolctl import threadpool_limits

from skillclone import settings as learning
from skillclone.controllers.controller import Controller
from skillclone.controllers.verdict import Contender, Verdict
from skillclone.distilling.pupil import EXACT, Pupil
from skillclone.distilling.scores import Score, scores
from skillclone.distilling.teachers import Teacher
from skillclone.errors import OptionError, PlantError, unknown
from skillclone.evaluation.closed_loop import criterion_of, prepare
from skillclone.evaluation.trials import Trials, keeps_up
from skillclone.plants.catalogue import open_plant
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Plant, Settings, draw

_MOST_ROUNDS = 100
_MOST_EPISODES = 1_000
_FINALISTS = 4
_PRICE_OF_DOUBLING = 0.004  # the number of rules, as a share of the merit


@dataclass(frozen=True)
class _Round:
    number: int
    clone: Controller
    merit: float
    missed: float

    @property
    def worth(self) -> float:
        """Of clones that do nearly as well, the smaller is worth more."""
        return self.merit - _PRICE_OF_DOUBLING * abs(self.merit) * math.log2(self.clone.rule_count)


def distil(
    teacher: object,
    plant: object,
    *,
    max_rules: int = 8,
    rounds: int = 12,
    episodes: int = 10,
    goals: Settings | None = None,
    settings: Settings | None = None,
    steps: int | None = None,
    sample_time: float | None = None,
    seed: int = 0,
    progress: learning.Progress | None = None,
) -> Controller:
    """Clone a teacher that can be asked. The verdict holds what was measured on the plant.

    Args:
        teacher: A function from an observation to an action; an object with `predict`, such as a
            loaded Stable-Baselines3 policy; or "file.py:object" or "module:object". A function
            gets a Gymnasium environment's own observation, and a dict of names from other plants.
        plant: Anything that `open_plant` takes. It must give rewards or have a goal.
        max_rules: The most rules that the clone may have.
        rounds: How many times to refit. It stops sooner if the clone matches the teacher exactly.
        episodes: How many to run in each round. The rest of the work takes up to 15 times that.
        goals: For a plant that states none, such as an FMU: a set-point, or a (low, high) range
            of them, for states by name. The teacher is told each as `<state>_goal`.
        settings: A number, or a (low, high) range, for starts, set-points or parameters by name.
        steps: The length of an episode, if not the plant's own.
        sample_time: How often to step an FMU. Other plants state their own.
        seed: The same teacher, plant and seed give the same result.
        progress: Called with what is being done, and the share of the work that is done.
    """
    learning.Settings(max_rules=max_rules, seed=seed)  # checks them
    for name, value, most in (
        ("rounds", rounds, _MOST_ROUNDS),
        ("episodes", episodes, _MOST_EPISODES),
    ):
        if not (isinstance(value, Integral) and 1 <= value <= most):
            raise OptionError(f"{name} must be from 1 to {most:,}, not {value!r}.")
    report = progress or (lambda doing, done: None)
    asked, opened = Teacher(teacher), open_plant(plant, sample_time=sample_time or 1.0)
    if sample_time not in (None, opened.sample_time):
        raise PlantError(f"{opened.name} steps every {opened.sample_time:g}. Leave out the time.")
    opened = _with_goals(opened, goals) if goals else opened
    nobody = Operator(lambda readings: ())  # trials bring their own drivers
    trials = Trials(prepare(nobody, opened, settings=settings, steps=steps)[0], seed)

    with threadpool_limits(1):  # sums split across threads would round differently on each machine
        report("Watching the teacher", 0.0)
        pupil = Pupil(asked, opened, scores(trials, [asked.policy], episodes)[0].episodes, seed)
        history: list[_Round] = []
        for number in range(1, rounds + 1):
            report(f"Round {number} of {rounds}", 0.7 * number / (rounds + 1))
            # The first third of the rounds grow the tree, so that a small one gets its chance.
            clone = pupil.fit(round(max_rules ** min(1, (number - (rounds > 1)) / (rounds / 3))))
            (score,) = scores(trials, [clone], episodes)
            history.append(_Round(number, clone, score.merit, pupil.correct(clone, score.episodes)))
            if history[-1].missed < EXACT:
                history = history[-1:]
                break
        report("Choosing among the best", 0.7)
        ranked = _ranked(history, trials, episodes)
        report("Measuring the clone against the teacher", 0.85)
        ours, theirs = scores(trials, [ranked[0].clone, asked.policy], 3 * episodes)
    verdict = _verdict(ranked, ours, theirs, trials, pupil.states_labelled)
    return structs.replace(ranked[0].clone, verdict=verdict)


def _with_goals(plant: Plant, goals: Settings) -> Plant:
    if not plant.named:
        raise OptionError(f"{plant.name} is judged by its reward. Leave out the goals.")
    states = {state.name: state for state in plant.states}
    for name, goal in goals.items():
        if name not in states:
            raise OptionError(unknown("state", name, states))
        low, high = goal if isinstance(goal, tuple | list) else (goal, goal)
        draw({name: (0.0, 0.0)}, {name: (low, high)}, 0)  # refuses a bad range
        states[name] = replace(states[name], goal=(low, high))
    aimed = copy(plant)
    aimed.states = tuple(states.values())
    return aimed


def _ranked(history: list[_Round], trials: Trials, episodes: int) -> list[_Round]:
    """The best few meet the same new episodes, as each round's own were few and unlike."""
    if len(history) == 1:
        return history
    best = sorted(history, key=lambda each: -each.worth)[: _FINALISTS - 1]
    finalists = [each for each in history if each in best or each is history[-1]]
    rescored = scores(trials, [each.clone for each in finalists], 2 * episodes)
    rerun = [replace(each, merit=s.merit) for each, s in zip(finalists, rescored, strict=True)]
    return sorted(rerun, key=lambda each: -each.worth)


def _verdict(
    ranked: list[_Round], ours: Score, theirs: Score, trials: Trials, labelled: int
) -> Verdict:
    reasons = [
        f"Measured on {len(ours.episodes)} new episodes of {trials.job.plant.name}, with 95% "
        f"confidence intervals: the clone has {ours}, and the teacher {theirs}.",
        *([f"Success means: {criterion_of(trials.job)}."] if ours.success else []),
        f"The teacher labelled {labelled:,} states. The clone of round {ranked[0].number} was "
        "kept. Trust is judged against the teacher, on this plant's starts and goals.",
    ]
    contenders = tuple(
        Contender(f"round {each.number}", each.clone.rule_count, round(max(1 - each.missed, 0), 4))
        for each in ranked
    )
    sound = keeps_up(ours.success, ours.reward, theirs.reward.mean if theirs.reward else None)
    return Verdict("trustworthy" if sound else "doubtful", tuple(reasons), contenders)
