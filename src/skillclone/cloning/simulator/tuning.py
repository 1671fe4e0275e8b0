"""Choosing among the finalists in the user's simulator, and tuning the best one there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.cloning.candidates.tunable import tunable
from skillclone.cloning.predictions import run_steps
from skillclone.cloning.settings import Progress, Settings
from skillclone.cloning.simulator.trials import Score, Trials
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Law, Step
from skillclone.controllers.verdict import Trust, Verdict
from skillclone.evaluation.closed_loop import criterion_of, prepare
from skillclone.evaluation.wiring import match
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations
from skillclone.plants.plant import Plant, Range
from skillclone.rehearsal.knobs import knobs_in, settled
from skillclone.rehearsal.search import Search

# Shares of the episodes. Tuning takes what these leave.
_CHOOSING, _CONFIRMING, _MEASURING = 0.15, 0.15, 0.1
_POPULATION = 12
_GENERATIONS = 12  # once the budget allows this many, each takes more episodes
_MOST_KNOBS = 150  # a few hundred episodes cannot tune more


@dataclass(frozen=True)
class _Trier:
    trials: Trials
    logs: Demonstrations
    settings: Settings
    progress: Callable[[], None]

    def scores(self, controllers: Sequence[Controller], share: float) -> list[Score]:
        """On the same new episodes, which take `share` of the budget in all."""
        episodes = max(1, int(share * self.settings.simulator_episodes) // len(controllers))
        self.progress()
        return self.trials.run(controllers, episodes)

    def tuned(self, controller: Controller) -> tuple[Controller, str]:
        """The better of `controller` and its tuned form, and a sentence on that."""
        if controller.method == "incremental":
            return controller, "The gains are those of the logs. They have not been tuned."
        steps = _with_knobs(controller, self.logs)
        knobs = knobs_in(steps)
        if not 0 < len(knobs) <= _MOST_KNOBS:
            return controller, f"It was not tuned there, as its laws hold {len(knobs):,} numbers."

        def at(point: Array) -> Controller:
            pairs = zip(knobs, search.values(point), strict=True)
            numbers = {knob: rounded(value, 0.01 * knob.spread) for knob, value in pairs}
            return replace(controller, steps=settled(steps, controller.actions, numbers))

        search = Search(knobs, _POPULATION, np.random.default_rng(self.settings.seed))
        budget = self.settings.simulator_episodes
        left = int(budget * (1 - _CONFIRMING - _MEASURING)) - self.trials.episodes_run
        episodes = max(1, left // (_POPULATION * _GENERATIONS))
        for _ in range(left // (_POPULATION * episodes)):
            self.progress()
            scores = self.trials.run([at(point) for point in search.sample()], episodes)
            search.update(np.array([-score.merit for score in scores]))
        before, after = self.scores([controller, tuned := at(search.centre)], _CONFIRMING)
        if after.merit > before.merit:
            return tuned, f"Tuning its numbers there took it from {before.brief} to {after.brief}."
        return controller, "Tuning its numbers there did not help, so they are as they were."


def try_in_simulator(
    finalists: Sequence[tuple[str, Controller]],
    plant: Plant,
    logs: Demonstrations,
    settings: Settings,
    progress: Progress,
) -> Controller:
    """The best of the named `finalists`, with a verdict that was measured on `plant`."""
    first = finalists[0][1]
    job, notes = prepare(first, plant, settings=_conditions(plant, logs, settings))
    trials = Trials(job, settings.seed)

    def report() -> None:
        progress("Running the simulator", trials.episodes_run / settings.simulator_episodes)

    trier = _Trier(trials, logs, settings, report)
    (name, chosen), reasons = finalists[0], []
    if len(finalists) > 1:
        scores = trier.scores([each for _, each in finalists], _CHOOSING)
        ranked = sorted(zip(scores, finalists, strict=True), key=lambda pair: -pair[0].merit)
        name, chosen = ranked[0][1]
        listed = "; ".join(f"'{each}' had {score.brief}" for score, (each, _) in ranked)
        reasons.append(f"Chose the first of these in the simulator: {listed}.")
    if settings.refine:
        chosen, sentence = trier.tuned(chosen)
        reasons.append(sentence)
    (score,) = trier.scores([chosen], _MEASURING)
    trust, measured = _judged(score, trials, logs)
    contenders = sorted(first.verdict.contenders, key=lambda each: each.name != name)
    if len(contenders) > 1:
        reasons.append("The candidates' figures are from before the simulator was used.")
    verdict = Verdict(trust, (*measured, *reasons, *notes), tuple(contenders), first.verdict.notes)
    return replace(chosen, verdict=verdict)


def check_simulator(plant: Plant, logs: Demonstrations, settings: Settings) -> None:
    """Refuse a plant that does not fit the logs, or a bad setting, before anything is learned."""
    idle = Controller(
        method="direct",
        sample_time=logs.sample_time,
        sensors=(),
        actuators=logs.actuators,
        steps=(),
        columns=tuple(name for name in logs.table if name in (*logs.states, *logs.goal_columns)),
        goals=tuple(logs.goals.items()),
    )
    prepare(idle, plant, settings=_conditions(plant, logs, settings))


def _conditions(plant: Plant, logs: Demonstrations, settings: Settings) -> dict[str, float | Range]:
    """The user's settings, and the logged range of each set-point that the plant lacks."""
    shown = not plant.named and len(plant.states) >= len(logs.states) + len(logs.goal_columns)
    logged = {
        goal: (float(logs.table[goal].min()), float(logs.table[goal].max()))
        for state, goal in logs.goals.items()
        if isinstance(goal, str)
        and not (shown or match(state, plant.goals) or match(goal, [*plant.columns, *plant.ranges]))
    }
    return {**logged, **settings.simulator_settings}


def _with_knobs(controller: Controller, logs: Demonstrations) -> list[Step]:
    """The steps, with each law's numbers as knobs whose spreads suit the logs."""
    inner = [step for step in controller.steps if step.targets[0] not in controller.actions]
    table = {**logs.table, **(run_steps(inner, logs.table, logs.edges) if inner else {})}
    return [
        replace(step, model=tunable(step.model, table, [table[n].std() for n in step.targets]))
        if isinstance(step, Law)
        else step
        for step in controller.steps
    ]


def _judged(score: Score, trials: Trials, logs: Demonstrations) -> tuple[Trust, list[str]]:
    reasons = [
        f"Measured on {len(score.episodes)} new episodes of {trials.job.plant.name}, with 95% "
        f"confidence intervals: {score}. In all, {trials.episodes_run} episodes were run."
    ]
    usual = None
    if score.reward and logs.rewards is not None:
        usual = float(logs.rewards.sum()) / logs.episode_count
        reasons.append(f"The operator's mean return in the logs is {usual:.4g}.")
    if score.success:
        reasons.append(f"Success means: {criterion_of(trials.job)}.")
    elif usual is None:
        return "unchecked", [*reasons, "The logs hold no rewards to compare that return with."]
    return "trustworthy" if score.is_sound(usual) else "doubtful", reasons
