"""The peer in closed loop: a 64 x 64 network, fitted to the operator's actions."""

import warnings
from collections import deque

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

LAG = 2  # rows, over which each column's change is taken


def fit_network(logs, actions, goals):
    """A function that begins a run. The run maps readings, or arrays of them, to the actions.

    The network is given each column, less its goal if it has one, and each one's latest change.
    """
    names = [name for name in logs[0] if name not in ("t", *actions)]

    def features(now, before):
        aims = {n: now[goal] if isinstance(goal, str) else goal for n, goal in goals.items()}
        levels = [now[n] - aims.get(n, 0) for n in names if n not in goals.values()]
        return np.column_stack([*levels, *(now[n] - before[n] for n in names)])

    inputs = np.vstack([features(log, log.shift(LAG).bfill()) for log in logs])
    outputs = pd.concat(logs)[actions].to_numpy()
    given, wanted = StandardScaler().fit(inputs), StandardScaler().fit(outputs)
    model = MLPRegressor(hidden_layer_sizes=(64, 64), tol=1e-5, max_iter=300, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        model.fit(given.transform(inputs), wanted.transform(outputs).squeeze())

    def begin():
        recent = deque(maxlen=1 + LAG)

        def act(seen):
            recent.append(seen)
            values = (features(seen, recent[0]) - given.mean_) / given.scale_
            # By hand, since `predict` spends far longer on its checks than a plant on its step.
            for layer, weights in enumerate(model.coefs_):
                values = (values.clip(0) if layer else values) @ weights + model.intercepts_[layer]
            values = (values * wanted.scale_ + wanted.mean_).T
            return dict(zip(actions, values if len(values.T) > 1 else values[:, 0], strict=True))

        return act

    return begin
