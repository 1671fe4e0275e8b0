"""`learn`: from logs to the controller that did best."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Unpack

from threadpoolctl import threadpool_limits

from skillclone.cloning.assembly import assemble
from skillclone.cloning.choice import choose
from skillclone.cloning.imitation.vocabulary import Vocabulary, knowledge, parse_features
from skillclone.cloning.settings import (
    Dynamics,
    Formulation,
    Method,
    ModelKind,
    Pace,
    Progress,
    Settings,
)
from skillclone.cloning.simulator.tuning import check_simulator, try_in_simulator
from skillclone.cloning.survey.episodes import good_episodes
from skillclone.cloning.survey.study import Study, study
from skillclone.controllers.controller import Controller
from skillclone.controllers.verdict import Verdict
from skillclone.errors import OptionError, unknown
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import FLAGS, LogOptions, LogSource
from skillclone.logs.reading import read_logs
from skillclone.plants.catalogue import open_plant
from skillclone.program.builder import Names
from skillclone.stages import learn_procedure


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
    dynamics: Dynamics = "global",
    max_rules: int = 32,
    m: float | None = None,
    ordered: bool = True,
    refine: bool = True,
    pace: Pace = "operator",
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
        dependent: The states that an indirect controller steers; one for each action.
        dynamics: What an indirect controller inverts: equations, or a locally weighted model.
        max_rules: The most rules that a law may have.
        m: How hard to prune an imitating tree. By default it is chosen on held-out episodes.
        ordered: Whether a rule list's first match decides, or all its matches vote.
        refine: Whether to tune the candidates' numbers in rehearsal.
        pace: Whether refinement should make the clone faster or gentler than usual.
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
    if settings.simulator is None:
        return _finalists(logs, settings, progress)[0][1]
    plant = open_plant(settings.simulator, sample_time=logs.sample_time)
    check_simulator(plant, logs, settings)
    finalists = _finalists(logs, settings, lambda doing, done: progress(doing, done / 2))
    return try_in_simulator(
        finalists, plant, logs, settings, lambda doing, done: progress(doing, (1 + done) / 2)
    )


def _finalists(
    logs: Demonstrations, settings: Settings, progress: Progress
) -> list[tuple[str, Controller]]:
    """The best few candidates by name, best first. All carry the verdict on the first."""
    features = parse_features(logs, settings)
    names = Names([*logs.table, *settings.features])
    progress("Identifying the plant", 0.1)
    seen = study(logs, names, insist=settings.needs_plant)
    progress("Fitting the candidates", 0.25)
    if settings.method == "stages":
        return [("stages", _staged(logs, seen, knowledge(logs, features, settings, names), names))]
    chosen = choose(seen, features, settings, names, progress)
    return [
        (each.name, assemble(logs, seen, each.method, each.steps, chosen.verdict))
        for each in chosen.finalists[: 1 if settings.simulator is None else None]
    ]


def _staged(logs: Demonstrations, seen: Study, known: Vocabulary, names: Names) -> Controller:
    found = learn_procedure(
        good_episodes(known.logs)[0], names, features=known.features, insist=True
    )
    assert found
    verdict = Verdict(
        reasons=(f"It explains {max(1 - found.error, 0):.0%} of the logged actions.",)
    )
    return assemble(logs, seen, "stages", [*known.signals, *found.steps], verdict)
