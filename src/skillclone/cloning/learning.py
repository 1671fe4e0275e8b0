"""`learn`: from logs to the controller that did best."""

import os
from collections.abc import Mapping, Sequence
from typing import Unpack

from threadpoolctl import threadpool_limits

from skillclone.cloning.assembly import assemble
from skillclone.cloning.choice import choose
from skillclone.cloning.settings import (
    Dynamics,
    Formulation,
    Method,
    ModelKind,
    Pace,
    Progress,
    Settings,
)
from skillclone.cloning.study import study
from skillclone.cloning.vocabulary import (
    parse_features,
)
from skillclone.controllers.controller import Controller
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.options import LogOptions, LogSource
from skillclone.logs.reading import read_logs
from skillclone.program.builder import Names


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
    seed: int = 0,
    workers: int = -1,
    progress: Progress | None = None,
    **log_options: Unpack[LogOptions],
) -> Controller:
    """Learn a controller from logs of an operator. The same logs and seed give the same result.

    Args:
        logs: A path or pattern, a DataFrame, an array, or a list of those.
        method: "direct" laws give the actions. "indirect" ones give what the operator aims for,
            and invert the plant model. "subgoals" chains LQ controllers.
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
        seed: For the scenarios and the search.
        workers: The number of threads; -1 for all cores. It does not change the result.
        progress: Called with what is being done, and the share of the work that is done.
        **log_options: The columns' roles, as `LogOptions` describes. `actions` is required.
    """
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
        seed=seed,
        workers=workers,
    )
    report = progress or (lambda doing, done: None)
    report("Reading the logs", 0.0)
    demonstrations = read_logs(logs, **log_options)
    # The matrices are small, and sums split across threads would round differently on each machine.
    with threadpool_limits(1):
        return clone(demonstrations, settings, report)


def clone(logs: Demonstrations, settings: Settings, progress: Progress) -> Controller:
    features = parse_features(logs, settings)
    names = Names([*logs.table, *settings.features])
    progress("Identifying the plant", 0.1)
    seen = study(logs, names)
    progress("Fitting the candidates", 0.25)
    chosen = choose(seen, features, settings, names, progress)
    return assemble(logs, seen, chosen.method, chosen.steps, chosen.verdict)
