"""The ice cube of Dzeroski, Todorovski and Urbancic (1995): one rule, learned in three settings."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from skillclone.arrays import Array
from skillclone.evaluation.closed_loop import evaluate
from skillclone.learning.learn import learn
from skillclone.papers.results import Finding, Reproduction
from skillclone.plants.builtin.ice_cube import IceCube
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.plants.operator import Operator, Readings
from skillclone.settings import Formulation

_STARTS = (-2.0, 5.0)
_TOP_SPEED = 1.45
_ANYWHERE = (-10.0, 10.0)
_RARELY = 0.1  # a goal drawn at random may happen to lie beside a logged one
# The goals in the logs, and the paper's number of rules.
_SETTINGS: dict[Formulation, tuple[str, list[float], int]] = {
    "state": ("f(X, V)", [3.0], 4),
    "goal": ("f(X, V, G)", [-5.0, 3.0], 6),
    "background": ("f(X, V, G) with leq", [-5.0, 3.0], 4),
}


def _push(seen: Readings) -> Sequence[Array]:
    """1, which is right, or 0: towards the goal, unless the cube is too fast."""
    return (np.where(abs(seen["v"]) > _TOP_SPEED, seen["v"] < 0, seen["x"] <= seen["x_goal"]),)


def run(episodes: int = 100) -> Reproduction:
    plant, operator = IceCube(), Operator(_push)
    table = [["Setting", "Rules: paper", "ours", "Works for: paper", "logged goals", "any goal"]]
    findings = []
    for formulation, (setting, goals, count) in _SETTINGS.items():
        tasks = ({"x": start, "x_goal": goal} for goal, start in product(goals, _STARTS))
        logs = [demonstrate(plant, 1, operator=operator, settings=t, steps=500)[0] for t in tasks]
        general = formulation == "background"
        clone = learn(
            logs,
            model="rules",
            ordered=False,
            formulation=formulation,
            background=["leq"] if general else [],
            **learn_options(plant),
        )
        anywhere = {"x": _ANYWHERE}
        logged = evaluate(
            clone, plant, episodes=episodes, settings=anywhere, sweep={"x_goal": goals}
        ).success
        unseen = evaluate(
            clone, plant, episodes=episodes, settings=anywhere | {"x_goal": _ANYWHERE}
        ).success
        assert logged is not None and unseen is not None
        scope = "any goal" if general else "logged goals only"
        table.append(
            [setting, str(count), str(clone.rule_count), scope, f"{logged:.0%}", f"{unseen:.0%}"]
        )
        as_told = logged == 1 and (unseen == 1 if general else unseen < _RARELY)
        claim = f"{setting} needs at most {count} rules, and works from any start for {scope}."
        findings.append(Finding(claim, as_told and clone.rule_count <= count))
    note = f"Success is over {episodes} random starts, or starts and goals, from -10 to 10 m."
    return Reproduction("Ice cube (1995): CN2 with and without the goal", table, findings, (note,))
