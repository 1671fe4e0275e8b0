"""Simulated logs after the 1995 paper's two experiments, and a way to run a bare model."""

import numpy as np

from skillclone.fitting.examples import Examples
from skillclone.models.model import lower_model
from skillclone.program.builder import Builder
from skillclone.program.tables import evaluate, run_rows

PENDULUM_TASKS = [(0.5, -0.5), (0.5, 0.3), (-0.7, -0.5), (-0.7, 0.3)]


def examples_of(table, features=None, episodes=None, weights=None):
    features = tuple(features or table)
    values = evaluate(features, table)
    rows = len(values)
    return Examples(
        features,
        values,
        np.ones(rows) if weights is None else weights,
        np.zeros(rows, np.int64) if episodes is None else episodes,
    )


def predictor(model, names, targets=1):
    """A function from a table to the model's outputs, (row, target)."""
    builder = Builder(names)
    outputs = lower_model(model, tuple(f"out{at}" for at in range(targets)), builder)
    program = builder.finish([builder.let("out", each) for each in outputs])
    return lambda table: run_rows(program, table)


def predict(model, table, targets=1):
    return predictor(model, list(table), targets)(table)


def pendulum_force(s):
    d = s["x"] - s["g"]
    gain = np.where(d > 0.1, 1.25, np.where(s["phi"] > 2, 1.0, 0.75))
    return gain * (1.09 * d + 2.18 * s["v"] + 0.46 * s["phi"] + 0.12 * s["omega"])


def _logged(rows):
    """Steps of parallel runs as one table, run after run, and each row's run."""
    table = {name: np.array([row[name] for row in rows]).T.ravel() for name in rows[0]}
    return table, np.arange(len(rows[0]["x"])).repeat(len(rows))


def pendulum_logs(tasks=PENDULUM_TASKS, force=pendulum_force, steps=250):
    """The cart-pole from each (start, goal), with angles logged in degrees."""
    x, g = np.array(tasks, float).T
    v = phi = omega = np.zeros(len(x))
    rows = []
    for _ in range(steps):
        rows.append({"x": x, "v": v, "phi": np.degrees(phi), "omega": np.degrees(omega), "g": g})
        push = (force(rows[-1]) + 0.05 * omega**2 * np.sin(phi)) / 1.1
        turn = (9.8 * np.sin(phi) - np.cos(phi) * push) / (2 / 3 - 0.05 * np.cos(phi) ** 2 / 1.1)
        x, v = x + 0.02 * v, v + 0.02 * (push - 0.05 * turn * np.cos(phi) / 1.1)
        phi, omega = phi + 0.02 * omega, omega + 0.02 * turn
    return _logged(rows)


def cube_push(s):
    wish = np.where(s["x"] <= s["g"], 1.0, -1.0)
    return np.where(s["v"] > 1.45, -1.0, np.where(s["v"] < -1.45, 1.0, wish))


def cube_logs(tasks, push=cube_push, steps=500):
    x, g = np.array(tasks, float).T
    v, rows = np.zeros(len(x)), []
    for _ in range(steps):
        rows.append({"x": x, "v": v, "g": g})
        change = 0.2 * push(rows[-1])
        x, v = x + 0.02 * (v + change / 2), v + change
    return _logged(rows)
