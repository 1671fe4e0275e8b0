"""Running a controller and reading logs, through the Python API."""

import tempfile
import tracemalloc
from functools import partial
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from motion_skills import Sorter
from scipy.spatial import cKDTree
from timing import Row, best_of

import skillclone


def cloned(name, **options):
    plant = skillclone.open_plant(name)
    logs = skillclone.demonstrate(plant)
    return skillclone.learn(logs, **skillclone.learn_options(plant), **options), logs[0]


def acting():
    """One step of the crane's clone."""
    yield from stepping(*cloned("crane"))


def stepping(controller, log):
    ours, _ = best_of(partial(controller.start().act, log.iloc[50].to_dict()), 5, 20_000)
    yield Row("act, with a mapping", ours)
    row = log[list(controller.columns)].to_numpy()[50:51]
    yield Row(
        "predict, as for Stable-Baselines3", best_of(partial(controller.predict, row), 5, 1000)[0]
    )
    yield Row("replay, for each row", best_of(partial(controller.replay, log))[0] / len(log))
    if find_spec("lightgbm"):
        from lightgbm import Dataset, train

        examples = Dataset(log[list(controller.columns)].to_numpy(), log[controller.actions[0]])
        booster = train({"num_leaves": 4, "verbose": -1, "num_threads": 1}, examples, 5)
        seconds, _ = best_of(partial(booster.predict, row, num_threads=1), 5, 2000)
        yield Row("LightGBM, 5 trees of 4 leaves, one row", seconds, ours=ours)


def sorting(logs, finer=1):
    """Logs of a simulated operator who sorts parts, with `finer` times the usual rows in each."""
    slower = {"logs": logs, "rows": finer * Sorter.rows, "speed": 1 / finer}
    return type("Slower", (Sorter,), slower).demonstrations(0)


def staging():
    """`learn` with stages on ten times the logs and the rows, and a step of what it gives."""
    learn = partial(skillclone.learn, **Sorter.roles(), method="stages", workers=1)
    controller = learn(usual := sorting(12))
    for name, logs in (("", usual), ("logs", sorting(120)), ("rows", sorting(12, 10))):
        seconds, clone = best_of(partial(learn, logs), 2)
        tracemalloc.start()
        learn(logs)
        peak, stages = tracemalloc.get_traced_memory()[1], clone.verdict.contenders[0].rules
        tracemalloc.stop()
        title = f"ten times the {name}" if name else f"12 logs of {Sorter.rows} rows"
        yield Row(title, seconds, f"{peak / 2**20:.0f} MB, {stages} stages")
    yield from stepping(controller, usual[0])


def local_step():
    """One step of a cart-pole clone with locally weighted dynamics, against only its regression."""
    controller, log = cloned("cart-pole", dynamics="local")
    run, rows = controller.start(), cycle(log.to_dict("records"))
    ours, _ = best_of(lambda: run.act(next(rows)), 5, 2000)
    yield Row("act, which also stores the step", ours)
    states = log[controller.plant.states].to_numpy()
    columns = np.column_stack([states, log[controller.actions], np.ones(len(log))])[:-1]
    tree, changes, points = cKDTree(states[:-1]), np.diff(states[:, 1]), cycle(states)

    def by_libraries():
        near = tree.query(next(points), 10)[1]
        return np.linalg.lstsq(columns[near], changes[near])

    yield Row("cKDTree, built once, and lstsq", best_of(by_libraries, 5, 1000)[0], ours=ours)


def reading():
    """A clean log of 8 columns in each format."""
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(size=(1_000_000, 7)).round(5), columns=[*"abcdefu"])
    log.insert(0, "t", np.arange(len(log)) / 10)
    formats = {
        "csv": (1_000_000, partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
        "parquet": (1_000_000, pd.DataFrame.to_parquet, pd.read_parquet),
        "jsonl": (
            100_000,
            partial(pd.DataFrame.to_json, orient="records", lines=True),
            partial(pd.read_json, lines=True),
        ),
        "xlsx": (
            20_000,
            partial(pd.DataFrame.to_excel, index=False),
            partial(pd.read_excel, engine="calamine"),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for suffix, (rows, write, read) in formats.items():
            write(log[:rows], path := Path(folder) / f"log.{suffix}")
            ours, logs = best_of(partial(skillclone.read_logs, path, time="t", actions="u"))
            yield Row(f"{suffix}, {rows:,} rows: skillclone", ours, f"{len(logs):,} rows kept")
            yield Row(
                f"{suffix}, {rows:,} rows: pandas alone", best_of(partial(read, path))[0], ours=ours
            )
