"""`learn`: from logs to the controller that did best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Unpack

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from skillclone.assessment.evidence import assess
from skillclone.assessment.verdict import judge
from skillclone.controllers.controller import Controller
from skillclone.errors import OptionError, unknown
from skillclone.imitation.vocabulary import parse_features
from skillclone.learning import accounts
from skillclone.learning.assembly import assemble
from skillclone.learning.choice import choose
from skillclone.learning.imitations import Imitations
from skillclone.learning.judged import Judged, remember
from skillclone.learning.simulator import check_simulator, try_in_simulator
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import FLAGS, LogOptions, LogSource
from skillclone.logs.reading import read_logs
from skillclone.plants.catalogue import open_plant
from skillclone.problem.conditions import read_specification
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.study import study_logs
from skillclone.program.builder import Names
from skillclone.rehearsal.learned import LearnedPlant
from skillclone.settings import (
    DynamicsKind,
    Formulation,
    Method,
    ModelKind,
    Pace,
    Progress,
    Settings,
)
from skillclone.strategy.sentences import strategy


def learn(
    logs: LogSource,
    *,
    method: Method = "auto",
    model: ModelKind = "auto",
    features: Mapping[str, str] | None = None,
    background: Sequence[str | os.PathLike[str]] = (),
    depth: int = 1,
    formulation: Formulation = "auto",
    dependent: Sequence[str] = (),
    dynamics: DynamicsKind = "global",
    max_rules: int = 32,
    m: float | None = None,
    ordered: bool = True,
    refine: bool = True,
    pace: Pace = "operator",
    requirements: Sequence[str] = (),
    tolerances: Mapping[str, float] | None = None,
    until: str | None = None,
    simulator: object = None,
    simulator_episodes: int = 600,
    simulator_settings: Mapping[str, float | tuple[float, float]] | None = None,
    seed: int = 0,
    workers: int = -1,
    progress: Progress | None = None,
    **log_options: Unpack[LogOptions],
) -> Controller:
    """Learn a controller from logs of an operator. The same logs and seed give the same result.

    Args:
        logs: A path or pattern, a DataFrame, an array, or a list of those.
        method: "direct" laws give the actions. "indirect" ones give what the operator aims for,
            and invert the plant model. "subgoals" chains LQ controllers. "stages" learns a state
            machine.
        model: The form of the laws.
        features: Background knowledge, as {"energy": "omega**2/2 + 9.81*cos(theta)"}.
        background: Predicates to apply to the columns: "leq", "diff", definitions such as
            "near(A, B) = abs(A - B) < 0.1", or files of them.
        depth: How many times predicates may be applied to what they introduce.
        formulation: Imitate from exactly the states, the states and goals, or those and the
            background knowledge, as in the 1995 paper.
        dependent: The states that an indirect controller steers; one for each action. With
            "stages", each stage's law is then indirect.
        dynamics: What an indirect controller inverts: equations, or a locally weighted model.
        max_rules: The most rules that a law may have.
        m: How hard to prune an imitating tree. By default it is chosen on held-out episodes.
        ordered: Whether a rule list's first match decides, or all its matches vote.
        refine: Whether to tune the candidates' numbers in rehearsal.
        pace: Whether refinement should make the clone faster or gentler than the operator.
        requirements: Tests that must hold at every step, such as "abs(swing) < 0.1". A bound on an
            action or on its change holds by construction. Any other is tuned for and checked.
        tolerances: For some states, how near its goal counts as there.
        until: A test that holds once the job is done.
        simulator: Any plant that `evaluate` takes. The best few candidates are tried in it, the
            winner is tuned there, and the verdict gives what was measured.
        simulator_episodes: The most episodes to run in it.
        simulator_settings: A number, or a (low, high) range, for its starts, goals or parameters.
        seed: For the scenarios and the search.
        workers: The number of threads; -1 for all cores. It does not change the result.
        progress: Called with what is being done, and the share of the work that is done.
        **log_options: The columns' roles, as `LogOptions` describes. `actions` is required.
    """
    if stray := set(log_options) - set(FLAGS):
        options = [*(each.name for each in fields(Settings)), *FLAGS]
        raise OptionError(unknown("option", min(stray), options))
    settings = Settings(
        method=method,
        model=model,
        features=features or {},
        background=[background] if isinstance(background, str | os.PathLike) else background,
        depth=depth,
        formulation=formulation,
        dependent=[dependent] if isinstance(dependent, str) else dependent,
        dynamics=dynamics,
        max_rules=max_rules,
        m=m,
        ordered=ordered,
        refine=refine,
        pace=pace,
        requirements=[requirements] if isinstance(requirements, str) else requirements,
        tolerances=tolerances or {},
        until=until,
        simulator=simulator,
        simulator_episodes=simulator_episodes,
        simulator_settings=simulator_settings or {},
        seed=seed,
        workers=workers,
    )
    report = progress or (lambda doing, done: None)
    report("Reading the logs", 0.0)
    # The matrices are small, and sums split across threads would round differently on each machine.
    with threadpool_limits(1):
        return clone(read_logs(logs, **log_options), settings, report)


def clone(logs: Demonstrations, settings: Settings, progress: Progress) -> Controller:
    """The whole pipeline."""
    features = parse_features(logs, settings)
    stated = read_specification(
        logs,
        settings.requirements,
        {**logs.tolerances, **settings.tolerances},
        settings.until,
        features,
    )
    names, simulator = Names([*logs.table, *settings.features]), None
    if settings.simulator is not None:
        simulator = open_plant(settings.simulator, sample_time=logs.sample_time)
        check_simulator(simulator, logs, settings)
    share = 0.5 if simulator else 1.0

    progress("Identifying the plant", 0.1 * share)
    study = study_logs(logs, names, stated, settings.pace)
    plant = None if study.obstacle else LearnedPlant(study, settings.seed)

    progress("Fitting the candidates", 0.25 * share)
    fits = Imitations(study, features, settings, names)
    choice = choose(fits, plant, lambda doing, done: progress(doing, done * share))

    if simulator:
        chosen, verdict, measured = try_in_simulator(
            choice,
            study,
            simulator,
            logs,
            settings,
            lambda doing, done: progress(doing, (1 + done) / 2),
        )
    else:
        chosen, measured = choice.finalists[0], ()
        verdict = judge(study, chosen.steps, assess(chosen, plant, REPORTING) if plant else None)
        verdict = replace(
            verdict, reasons=(*verdict.reasons, *choice.reasons), contenders=choice.contenders
        )
    notes = (*logs.notes, *study.notes(chosen.steps), *accounts.of_delay(choice.delay, logs))
    if chosen.method == "stages" and fits.procedure:
        sentences = fits.procedure.sentences
    else:
        sentences = strategy(study, fits.delay, by_steps=chosen.method == "incremental")
    controller = replace(
        assemble(logs, study, chosen), verdict=replace(verdict, notes=notes), strategy=sentences
    )
    return remember(controller, logs, Judged(study, settings.seed, chosen.steps, measured))
