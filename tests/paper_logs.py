"""Examples for the bare learners, and a way to run the models that they give."""

import numpy as np
import pandas as pd

from skillclone.fitting.examples import Examples
from skillclone.fitting.predictions import predictions
from skillclone.papers.pendulum import paper_logs
from skillclone.program.tables import evaluate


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


def predict(model, table, targets=1):
    """The model's outputs, as (row, target)."""
    return predictions(model, [f"out{at}" for at in range(targets)], table)


def pendulum_logs():
    """The 1995 paper's logs as one table under short names, each row's episode, and the force."""
    logs = pd.concat(paper_logs(), keys=range(4))
    names = {"x": "x", "v": "v", "phi": "tilt", "omega": "tilt_rate", "g": "x_goal"}
    table = {short: logs[name].to_numpy() for short, name in names.items()}
    return table, logs.index.get_level_values(0).to_numpy(), logs["force"].to_numpy()
