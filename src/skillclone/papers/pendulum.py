"""The inverted pendulum of the 1995 paper: a model tree over the distance to the goal."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Law
from skillclone.evaluation.closed_loop import evaluate
from skillclone.expr.nodes import Call
from skillclone.expr.printing import format_expr
from skillclone.learning.learn import learn
from skillclone.models.formulas import Linear
from skillclone.models.rules import RuleList
from skillclone.models.trees import Path, branches
from skillclone.papers.results import Finding, Reproduction
from skillclone.plants.builtin.cart_pole import CartPole
from skillclone.plants.demonstrations import demonstrate, learn_options
from skillclone.plants.operator import Operator, Readings
from skillclone.plants.plant import Settings

_PLANT = CartPole(degrees=True)
_DISTANCE = "diff_x_x_goal"  # the name that `diff` gives to x - x_goal
_GAINS = {_DISTANCE: 1.09, "v": 2.18, "tilt": 0.46, "tilt_rate": 0.12}
_SPLITS = {_DISTANCE: 0.1, "tilt": 2.0}
_FACTORS = (1.25, 1.0, 0.75)  # beyond the first split; else beyond the second; else
_PAPER = (
    "1.4 D + 2.7 v + 0.58 tilt + 0.15 tilt_rate",
    "0.83 D + 2.7 v + 0.47 tilt + 0.13 tilt_rate - 0.54 G - 0.23",
    "0.82 D + 1.6 v + 0.35 tilt + 0.09 tilt_rate",
)
_UNSEEN: Settings = {"x": (-0.7, 0.7), "x_goal": (-0.7, 0.7), "tilt": 0.0}
_M = 8


def _force(seen: Readings) -> Sequence[Array]:
    """The controller to recover. The paper's own figure is lost, so this is read off its leaves."""
    inputs = {**seen, _DISTANCE: seen["x"] - seen["x_goal"]}
    beyond = [inputs[name] > bound for name, bound in _SPLITS.items()]
    factor = np.select(beyond, _FACTORS[:2], _FACTORS[2])
    return (factor * sum(gain * inputs[name] for name, gain in _GAINS.items()),)


def _logs(settings: Settings, episodes: int = 1) -> list[pd.DataFrame]:
    return demonstrate(_PLANT, episodes, operator=Operator(_force), settings=settings, steps=250)


def paper_logs() -> list[pd.DataFrame]:
    """Five seconds from each of two starts to each of two goals."""
    tasks = [(start, goal) for start in (0.5, -0.7) for goal in (-0.5, 0.3)]
    return [_logs({"x": start, "x_goal": goal, "tilt": 0.0})[0] for start, goal in tasks]


def run(episodes: int = 100) -> Reproduction:
    logs, unseen = paper_logs(), pd.concat(_logs(_UNSEEN, episodes))
    clones = {
        "with diff": _clone(logs, diff=True),
        "without diff": _clone(logs, diff=False),
        "with diff, rounded logs": _clone([log.round(3) for log in logs], diff=True),
    }
    sizes = [clone.rule_count for clone in clones.values()]
    successes = [
        evaluate(clone, _PLANT, episodes=episodes, settings=_UNSEEN).success or 0.0
        for clone in clones.values()
    ]
    errors = [
        float(np.sqrt(np.mean((clone.replay(unseen)["force"] - unseen["force"]) ** 2)))
        for clone in clones.values()
    ]
    leaves = _leaves(clones["with diff"])
    papers = ("3 leaves; works on other tasks", "larger and less reliable", "-")
    table = [["", "Paper", "Ours"]]
    for name, paper, size, success, error in zip(
        clones, papers, sizes, successes, errors, strict=True
    ):
        ours = f"{size} leaves; {success:.0%} of unseen tasks; force off by {error:.2g} N"
        table.append([name, paper, ours])
    tests = " and ".join(_short(format_expr(test)) for test, _ in leaves[-1][0])
    table.append(["splits", "D > 0.1 and tilt > 2.04", tests])
    for number, (paper, (_, law)) in enumerate(zip(_PAPER, leaves, strict=False), 1):
        table.append([f"leaf {number}", paper, _short(format_expr(law.expr()))])
    findings = [
        Finding(
            "Three leaves, split on D near 0.1 and tilt near 2, with coefficients within 2%.",
            _is_recovered(leaves),
        ),
        Finding("The clone works on every unseen start and goal.", successes[0] == 1),
        Finding(
            "It has fewer leaves and less force error than the clone without diff.",
            sizes[0] < sizes[1] and errors[0] < errors[1],
        ),
        Finding(
            "From logs rounded to three decimals, at most four leaves remain, and they work.",
            sizes[2] <= 4 and successes[2] == 1,
        ),
    ]
    note = "D is x - x_goal. Coefficients are judged against the controller that made our logs."
    return Reproduction(f"Inverted pendulum (1995): RETIS with m = {_M}", table, findings, (note,))


def _clone(logs: list[pd.DataFrame], *, diff: bool) -> Controller:
    return learn(
        logs,
        model="tree",
        m=_M,
        formulation="background" if diff else "goal",
        background=["diff"] if diff else [],
        **learn_options(_PLANT),
    )


def _leaves(clone: Controller) -> list[tuple[Path, Linear]]:
    law = clone.steps[-1]
    assert isinstance(law, Law) and not isinstance(law.model, RuleList)
    pairs = ((path, leaf.formulas[0]) for path, leaf in branches(law.model))
    return [(path, formula) for path, formula in pairs if isinstance(formula, Linear)]


def _is_recovered(leaves: list[tuple[Path, Linear]]) -> bool:
    splits = [test.arguments for test, _ in leaves[-1][0] if isinstance(test, Call)]
    if len(leaves) != len(_FACTORS) or [subject for subject, _ in splits] != list(_SPLITS):
        return False
    found = [{term.feature: term.coefficient for term in law.terms} for _, law in leaves]
    if any(each.keys() != _GAINS.keys() for each in found):
        return False
    slopes = [[each[name] for name in _GAINS] for each in found]
    bounds = np.array([bound for _, bound in splits], dtype=float)
    return np.allclose(bounds, list(_SPLITS.values()), rtol=0.05) and np.allclose(
        slopes, np.outer(_FACTORS, list(_GAINS.values())), rtol=0.02
    )


def _short(text: str) -> str:
    return text.replace(_DISTANCE, "D").replace("*", " ")
