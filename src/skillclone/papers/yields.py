"""The crane and the acrobot, after the 2000 paper: how many direct and indirect clones work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skillclone.arrays import Array
from skillclone.errors import LogError
from skillclone.evaluation.closed_loop import evaluate
from skillclone.learning.learn import learn
from skillclone.papers.results import Finding, Reproduction
from skillclone.papers.steered_acrobot import SteeredAcrobot
from skillclone.plants.builtin.acrobot import Acrobot
from skillclone.plants.builtin.crane import Crane
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.plants.plant import Plant, Settings

_LOGS, _EPISODES = 3, 10
_WORKS = 0.9  # the share of its episodes in which a clone must succeed
DIRECT, INDIRECT = "direct, model tree", "indirect, local dynamics"
CLONES: dict[str, dict[str, Any]] = {
    DIRECT: {"method": "direct", "model": "tree", "refine": False},
    INDIRECT: {"method": "indirect", "dynamics": "local", "refine": False},
    "indirect, plant equations": {"method": "indirect", "refine": False},
}
_REFINED = {"the same, refined": {"method": "indirect"}}


@dataclass(frozen=True)
class Yield:
    """For each kind of clone and set of logs, its share of successes on a task; NaN if refused."""

    task: str
    shares: Mapping[str, Array]

    def working(self, clone: str) -> int:
        return int((self.shares[clone] >= _WORKS).sum())

    def cell(self, clone: str) -> str:
        shares = self.shares[clone]
        text = f"{self.working(clone)} of {len(shares)} ({np.nansum(shares) / len(shares):.0%})"
        refused = np.isnan(shares).sum()
        return f"{text}, {refused} refused" if refused else text


def crane(sets: int = 20) -> Reproduction:
    tasks = {f"goal at {goal} m": {"position_goal": goal, "rope_goal": 32.0} for goal in (60, 80)}
    logged, moved = measure(Crane(), CLONES, tasks, sets)
    findings = [
        Finding(
            "Indirect clones work at least as often as direct ones.",
            logged.working(INDIRECT) >= logged.working(DIRECT),
        ),
        Finding(
            "Most indirect clones reach a goal moved from 60 to 80 m.",
            moved.working(INDIRECT) > sets / 2,
        ),
    ]
    table = _table([logged, moved])
    return Reproduction("Crane, after the 2000 paper", table, findings, _notes(sets))


def acrobot(sets: int = 20) -> Reproduction:
    """Judged where the operator follows a trajectory, as the paper assumes; measured where not."""
    clones = CLONES | _REFINED
    (steered,) = measure(SteeredAcrobot(), clones, {"steering operator": {}}, sets)
    (kicked,) = measure(Acrobot(), clones, {"kicking operator": {}}, sets)
    finding = Finding(
        "With the steering operator, indirect clones work more often than direct ones.",
        steered.working(INDIRECT) > steered.working(DIRECT),
    )
    agrees = kicked.working(INDIRECT) > kicked.working(DIRECT)
    aside = (
        "The kicking operator follows no trajectory, so that case is not judged. "
        f"It {'agrees with' if agrees else 'does NOT bear out'} the paper."
    )
    table = _table([steered, kicked])
    return Reproduction("Acrobot, after the 2000 paper", table, [finding], (*_notes(sets), aside))


def measure(
    plant: Plant, clones: Mapping[str, Mapping[str, Any]], tasks: Mapping[str, Settings], sets: int
) -> list[Yield]:
    """How the clones of each kind do on each task. The logs show the first."""
    yields = [Yield(task, {name: np.full(sets, np.nan) for name in clones}) for task in tasks]
    for seed in range(sets):
        logs = demonstrate(plant, _LOGS, settings=next(iter(tasks.values())), seed=seed)
        for name, options in clones.items():
            try:
                clone = learn(logs, **options, **learn_options(plant))
            except LogError:
                continue
            for each, task in zip(yields, tasks.values(), strict=True):
                result = evaluate(clone, plant, episodes=_EPISODES, settings=task, seed=sets + seed)
                each.shares[name][seed] = result.success
    return yields


def _table(yields: Sequence[Yield]) -> list[list[str]]:
    papers = {DIRECT: "well under half work", INDIRECT: "work more often"}
    table = [["Clone", "Paper", *(f"Ours, {each.task}" for each in yields)]]
    for name in yields[0].shares:
        table.append([name, papers.get(name, "-"), *(each.cell(name) for each in yields)])
    return table


def _notes(sets: int) -> tuple[str, ...]:
    return (
        f"Each of {sets} sets holds {_LOGS} logs of a simulated operator.",
        f"A clone works if {_WORKS:.0%} of {_EPISODES} episodes succeed. A refused one fails.",
        "In brackets is the share of all episodes that succeeded.",
    )
