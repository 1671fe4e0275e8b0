"""The crane and the acrobot, after the 2000 paper: how many direct and indirect clones work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skillclone.errors import LogError
from skillclone.evaluation.closed_loop import evaluate
from skillclone.learning.learn import learn
from skillclone.papers.results import Finding, Reproduction
from skillclone.plants.builtin.acrobot import Acrobot
from skillclone.plants.builtin.crane import Crane
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.plants.plant import Plant, Settings

_LOGS, _EPISODES = 3, 10
_WORKS = 0.9  # the share of its episodes in which a clone must succeed
_DIRECT, _INDIRECT = "direct, model tree", "indirect, local dynamics"
_CLONES: dict[str, dict[str, Any]] = {
    _DIRECT: {"method": "direct", "model": "tree", "refine": False},
    _INDIRECT: {"method": "indirect", "dynamics": "local", "refine": False},
    "indirect, plant equations": {"method": "indirect", "refine": False},
}
_REFINED = {"the same, refined": {"method": "indirect"}}


def crane(sets: int = 20) -> Reproduction:
    tasks = {f"goal at {goal} m": {"position_goal": goal, "rope_goal": 32.0} for goal in (60, 80)}
    table, working = _yields(Crane(), _CLONES, tasks, sets)
    findings = [
        Finding(
            "Indirect clones work at least as often as direct ones.",
            working[_INDIRECT][0] >= working[_DIRECT][0],
        ),
        Finding(
            "Most indirect clones reach a goal moved from 60 to 80 m.",
            working[_INDIRECT][1] > sets / 2,
        ),
    ]
    return Reproduction("Crane, after the 2000 paper", table, findings, _notes(sets))


def acrobot(sets: int = 20) -> Reproduction:
    """The paper gives neither figures nor an operator for this, so it is measured, not judged."""
    table, working = _yields(Acrobot(), _CLONES | _REFINED, {"swing up": {}}, sets)
    agrees = working[_INDIRECT] > working[_DIRECT]
    outcome = (
        f"This {'agrees with' if agrees else 'does NOT bear out'} the paper. It is not judged."
    )
    return Reproduction("Acrobot, after the 2000 paper", table, [], (*_notes(sets), outcome))


def _yields(
    plant: Plant, clones: Mapping[str, Mapping[str, Any]], tasks: Mapping[str, Settings], sets: int
) -> tuple[list[list[str]], dict[str, list[int]]]:
    """A table, and how many clones of each kind work on each task. The logs show the first."""
    logged = next(iter(tasks.values()))
    shares = np.zeros((len(clones), len(tasks), sets))
    refused = dict.fromkeys(clones, 0)
    for seed in range(sets):
        logs = demonstrate(plant, _LOGS, settings=logged, seed=seed)
        for row, (name, options) in zip(shares, clones.items(), strict=True):
            try:
                clone = learn(logs, **options, **learn_options(plant))
            except LogError:
                refused[name] += 1
                continue
            row[:, seed] = [
                evaluate(clone, plant, episodes=_EPISODES, settings=task, seed=sets + seed).success
                for task in tasks.values()
            ]
    working = dict(zip(clones, (shares >= _WORKS).sum(axis=2).tolist(), strict=True))
    papers = {_DIRECT: "well under half work", _INDIRECT: "work more often"}
    table = [["Clone", "Paper", *(f"Ours, {task}" for task in tasks), "Refused"]]
    for (name, counts), means in zip(working.items(), shares.mean(axis=2), strict=True):
        cells = (f"{n} of {sets} ({mean:.0%})" for n, mean in zip(counts, means, strict=True))
        table.append([name, papers.get(name, "-"), *cells, str(refused[name])])
    return table, working


def _notes(sets: int) -> tuple[str, ...]:
    return (
        f"Each of {sets} sets holds {_LOGS} logs of a simulated operator.",
        f"A clone works if {_WORKS:.0%} of {_EPISODES} episodes succeed. A refused one fails.",
        "In brackets is the share of all episodes that succeeded.",
    )
