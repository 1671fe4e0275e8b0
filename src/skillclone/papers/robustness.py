"""Table 1 of Suc and Bratko (2000): direct and indirect clones under a learning error.

The plant is x+ = x + v, then v+ = x+ + u (1 + x+**2). It starts at rest at 0, and should reach 0.5.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.batch import Runs
from skillclone.controllers.controller import Controller
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.dynamics.local import Axis, Lever, LocalModel, Outcome
from skillclone.dynamics.model import Response
from skillclone.papers.results import Finding, Reproduction
from skillclone.synthesis.local_model import seeded

_Policy = Callable[[Array, Array, Array], Array]  # from x, v and the error to u, in each run

_GOAL, _STEPS, _WORST = 0.5, 30, 100.0
_NEIGHBOURS, _RIDGE = 10, 1e-6
_PAPER_RUNS = 20
_COLUMNS = list(product(("direct", "indirect"), (False, True)))  # and whether the error is biased
_PAPER = {
    0.0: ("1.005", "1.005", "1.005", "1.005"),
    0.001: ("1.08", "1.22", "1.08", "1.17"),
    0.01: ("1.6", "3.3", "1.6", "3.1"),
    0.1: ("9.5", "58.2", "8.7", "18.3"),
    0.2: ("18.9", ">100", "20.0", "39.8"),
    0.5: ("86.5", ">100", "83.5", ">100"),
}


def _wanted_speed(x: Array, v: Array) -> Array:
    return np.where(x == 0, _GOAL - x - v, 0.09 * (_GOAL - x))


def _direct(x: Array, v: Array, error: Array) -> Array:
    """The action that gives the wanted speed in the true plant, and then the error."""
    return (_wanted_speed(x, v) - (x + v)) / (1 + (x + v) ** 2) + error


def _simulate(policy: _Policy, errors: Array) -> dict[str, Array]:
    """x, v and u, each as (step, run), for errors of that shape."""
    x = v = np.zeros(errors.shape[1])
    rows = []
    with np.errstate(all="ignore"):
        for error in errors:
            u = policy(x, v, error)
            rows.append((x, v, u))
            x = x + v
            v = x + u * (1 + x**2)
    return dict(zip("xvu", np.transpose(rows, (1, 0, 2)), strict=True))


def follower() -> Controller:
    """Brings v to `wanted` by a local model, which starts from one log of the operator."""
    log = {
        name: values[:, 0] for name, values in _simulate(_direct, np.zeros((_STEPS + 2, 1))).items()
    }
    model = LocalModel(
        axes=(Axis("x"), Axis("v")),
        levers=(Lever(Response("u")),),
        outcomes=(Outcome(observed="v", drift=0.0, gains=(1.0,)),),
        points=(),
        capacity=_STEPS,
        neighbours=_NEIGHBOURS,
        ridge=_RIDGE,
        reach=_WORST,
    )
    return Controller(
        method="indirect",
        sample_time=1.0,
        sensors=tuple(Sensor(name, -_WORST, _WORST) for name in ("x", "v", "wanted")),
        actuators=(Actuator("u", -_WORST, _WORST),),
        steps=(LocalInverse(("u",), ("wanted",), seeded(model, log, np.arange(1, _STEPS + 2))),),
    )


def _indirect(controller: Controller, runs: int) -> _Policy:
    """The error falls on the wanted speed, and the local model finds the action."""
    episodes = Runs(controller, runs)
    return lambda x, v, error: episodes.act(np.array([x, v, _wanted_speed(x, v) + error]))[0]


def _costs(policy: _Policy, errors: Array) -> Array:
    return np.fmin(np.abs(_simulate(policy, errors)["x"] - _GOAL).sum(axis=0), _WORST)


def run(runs: int = 2000) -> Reproduction:
    chance, controller = np.random.default_rng(0), follower()
    noise = chance.standard_normal((_STEPS, runs))
    shapes = {False: noise, True: np.abs(noise) * chance.choice([-1, 1], runs)}
    table = [["sigma", *(name + ", biased" * biased for name, biased in _COLUMNS)]]
    means, agreeing = {}, 0
    for sigma, figures in _PAPER.items():
        table.append([f"{sigma:g}"])
        for (name, biased), figure in zip(_COLUMNS, figures, strict=True):
            policy = _direct if name == "direct" else _indirect(controller, runs)
            costs = _costs(policy, sigma * shapes[biased])
            mean = means[sigma, name, biased] = costs.mean()
            band = 1.96 * costs.std() / np.sqrt(_PAPER_RUNS)
            agreeing += abs(float(figure.lstrip(">")) - mean) <= band
            table[-1].append(f"{figure} / {mean:.4g} ({np.mean(costs == _WORST):.0%})")
    findings = [
        Finding(
            f"Under biased error of {sigma}, the indirect clone costs under half of the direct.",
            bool(means[sigma, "indirect", True] < means[sigma, "direct", True] / 2),
        )
        for sigma in (0.1, 0.2)
    ]
    indirect = _indirect(controller, runs)
    same = _costs(lambda x, v, error: indirect(x, v, 0 * error) + error, 0.1 * shapes[True]).mean()
    notes = (
        f"Each cell: the paper's mean cost / ours over {runs:,} runs (the share that diverged).",
        f"{agreeing} of the paper's figures lie in our 95% band for a mean of {_PAPER_RUNS} runs.",
        f"With the biased error of 0.1 on its action instead, the indirect clone costs {same:.3g}.",
    )
    return Reproduction("Table 1 (2000): robustness to learning error", table, findings, notes)
