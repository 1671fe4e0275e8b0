"""Choosing among the finalists in the user's simulator, and tuning the best one there."""

from dataclasses import replace

from skillclone.assessment.evidence import Evidence, assess
from skillclone.assessment.verdict import judge_measured
from skillclone.controllers.controller import Controller
from skillclone.controllers.verdict import Verdict
from skillclone.evaluation.closed_loop import prepare
from skillclone.evaluation.results import Trajectory
from skillclone.evaluation.trials import Trials, sample_of
from skillclone.evaluation.wiring import match
from skillclone.learning.assembly import assemble
from skillclone.learning.choice import Choice
from skillclone.logs.demonstrations import Demonstrations
from skillclone.plants.plant import Plant, Range
from skillclone.problem.dynamics import CHOOSING, REPORTING
from skillclone.problem.parameters import parameters_in
from skillclone.problem.study import Study
from skillclone.rehearsal.simulated import Episodes, SimulatedPlant
from skillclone.settings import Progress, Settings
from skillclone.synthesis.machines import with_free_numbers
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.halving import UNTUNED, Schedule, successive_halving

_FINALISTS = 4
_CHOOSING, _REPORTING = 0.3, 0.1  # shares of the episodes; tuning takes what these leave
_POPULATION = 12
_GENERATIONS = 12  # once the budget allows this many, each takes more episodes
_MOST_PARAMETERS = 150  # a few hundred episodes cannot tune more


def try_in_simulator(
    choice: Choice,
    study: Study,
    plant: Plant,
    logs: Demonstrations,
    settings: Settings,
    progress: Progress,
) -> tuple[Candidate, Verdict, tuple[Trajectory, ...]]:
    """The best of the finalists, a verdict measured on `plant`, and some of its episodes."""
    finalists, budget = choice.finalists[:_FINALISTS], settings.simulator_episodes
    first = assemble(logs, study, finalists[0])
    job, notes = prepare(first, plant, settings=_conditions(plant, logs, settings))
    staged = finalists[0].method == "stages"
    trials_to_choose = len(finalists) + 1 + staged
    choosing, reporting = int(_CHOOSING * budget) // trials_to_choose, int(_REPORTING * budget)
    left = (budget - choosing * trials_to_choose - reporting) // _POPULATION
    episodes = Episodes(max(1, left // _GENERATIONS), choosing, reporting)
    trials = Trials(job, settings.seed, lambda run: progress("Running the simulator", run / budget))
    simulated = SimulatedPlant(
        study,
        trials,
        lambda steps: assemble(logs, study, Candidate("", "", tuple(steps))),
        episodes,
    )
    schedule = Schedule(((1, left // episodes.tuning),), population=_POPULATION, prune=False)
    # Tuning a procedure that never fails would only clutter it.
    may_stand = staged and settings.pace == "operator"
    if may_stand and _never_fails(assess(finalists[0], simulated, CHOOSING), simulated):
        chosen = finalists[0]
    else:
        chosen = successive_halving(
            [_tunable(each, study) if settings.refine else each for each in finalists],
            simulated,
            schedule if settings.refine else UNTUNED,
            seed=settings.seed,
            workers=1,
        )[0].result()
    verdict = judge_measured(assess(chosen, simulated, REPORTING), simulated)
    (before,) = (each for each in finalists if each.name == chosen.name)
    tuned = "tuned it" if before.steps != chosen.steps else "left its numbers as they were"
    reasons = [f"Chose '{chosen.name}' from {len(finalists)} in the simulator, and {tuned}."]
    if len(choice.contenders) > 1:
        reasons.append("The candidates' figures are from before the simulator was used.")
    contenders = sorted(choice.contenders, key=lambda each: each.name != chosen.name)
    verdict = Verdict(
        verdict.trust,
        (*verdict.reasons, *reasons, *notes),
        tuple(contenders),
        figures=verdict.figures,
        outcomes=verdict.outcomes,
    )
    return chosen, verdict, sample_of(job, simulated.latest)


def _never_fails(evidence: Evidence, simulated: SimulatedPlant) -> bool:
    return simulated.trials.has_test(simulated.latest) and bool(evidence.jobs_done.all())


def _tunable(candidate: Candidate, study: Study) -> Candidate:
    """A PI law keeps the gains that it states."""
    steps = with_free_numbers(candidate.steps, study.logs)
    fixed = candidate.name == "incremental" or len(parameters_in(steps)) > _MOST_PARAMETERS
    return candidate if fixed else replace(candidate, steps=steps)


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
