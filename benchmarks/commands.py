"""Whole commands, start-up included, on all cores. Peak memory needs a Unix."""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row

import skillclone
from skillclone.plants.catalogue import BUILT_IN

CRANE = ["crane.json", "--plant", "crane"]
TEACHER = """
from math import tanh

def act(s):
    return [1.5 * tanh(s["x"] - s["x_goal"]) + 2.5 * s["v"] + 30 * s["tilt"] + 7 * s["tilt_rate"]]
"""


# A child inherits its parent's peak memory, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, "-m", "skillclone", *sys.argv[1:]], check=True, stdout=sys.stderr)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(name, *arguments, repeats=2, environment=None):
    """The quickest of a few runs of one command."""
    runs = []
    for _ in range(repeats):
        command = [sys.executable, "-c", LAUNCHER, *arguments]
        done = subprocess.run(command, capture_output=True, env=os.environ | (environment or {}))
        if done.returncode:
            sys.exit(done.stderr.decode())
        runs.append([*map(float, done.stdout.split())])
    seconds, kilobytes = min(runs)
    return Row(name, seconds, f"{kilobytes / 1024:.0f} MB")


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        yield


def learning(name):
    """Write a built-in plant's logs, and give the command that learns from them."""
    plant = skillclone.open_plant(name)
    for number, log in enumerate(skillclone.demonstrate(plant)):
        log.to_csv(f"{name}{number}.csv", index=False)
    roles = skillclone.learn_options(plant)
    words = [f"--action={each}" for each in roles["actions"]]
    words += [f"--angle={each}" for each in roles["angles"]]
    words += [f"--goal={state}={goal}" for state, goal in roles["goals"].items()]
    return ["learn", f"{name}?.csv", "--time=t", *words, "-o", f"{name}.json"]


def success(name):
    return (
        f"{skillclone.evaluate(skillclone.load(f'{name}.json'), name, seed=7).success:.0%} success"
    )


def start_up():
    """Commands that should feel instant."""
    with scratch():
        timed("", *learning("crane"), repeats=1)
        yield timed("--help", "--help", repeats=5)
        yield timed("show", "show", "crane.json", repeats=5)


def whole_commands():
    """Each command on three logs of a simulated operator."""
    with scratch():
        variants = [(name, []) for name in BUILT_IN]
        variants += [("ice-cube", ["--model=rules"]), ("cart-pole", ["--dynamics=local"])]
        variants += [
            ("cart-pole", [f"--method={each}"]) for each in ("direct", "indirect", "subgoals")
        ]
        variants += [("cart-pole", [f"--model={each}"]) for each in ("linear", "tree", "equation")]
        for name, options in variants:
            row = timed(" ".join(["learn", name, *options]), *learning(name), *options)
            yield Row(row.name, row.seconds, f"{row.quality}, {success(name)}")
        yield timed("learn crane --report", *learning("crane"), "--report", "crane.html")
        yield timed("inspect", "inspect", "crane?.csv")
        yield timed("evaluate, 50 episodes", "evaluate", *CRANE)
        yield timed(
            "export --to c --verify", "export", "crane.json", "--to=c", "-o", "c", "--verify"
        )
        yield timed("export --to python", "export", "crane.json", "--to=python", "-o", "python")
        Path("teacher.py").write_text(TEACHER)
        yield timed("distil, on the cart-pole", "distil", "teacher.py:act", "--plant=cart-pole")
        yield timed("demo", "demo")


def large_logs():
    """`learn` on one long log of 20 columns: a cart, a moving set-point and 15 bystanders."""
    with scratch():
        for rows in (100_000, 1_000_000):
            long_log(rows).to_csv("long.csv", index=False, float_format="%.8g")
            yield timed(
                f"{rows:,} rows", "learn", "long.csv", "--time=t", "--action=u", "--goal=x=goal"
            )


def long_log(rows):
    rng = np.random.default_rng(0)
    goals = np.repeat(rng.uniform(-5, 5, rows // 200), 200)
    x, v, hand, table = 0.0, 0.0, 0.0, []
    for goal, jolt in zip(goals.tolist(), rng.normal(0, 0.2, rows).tolist(), strict=True):
        hand = 0.8 * hand + jolt
        u = 1.2 * max(-2, min(goal - x, 2)) - 2 * v + hand
        table.append((x, v, goal, u))
        x, v = x + 0.1 * v + 0.005 * u, v + 0.1 * u
    log = pd.DataFrame(table, columns=["x", "v", "goal", "u"]).assign(t=np.arange(rows) / 10)
    return log.assign(**{f"other{index}": rng.normal(size=rows).cumsum() for index in range(15)})


def first_run():
    """`learn` with an empty kernel cache, and then with it filled."""
    with scratch():
        cache = {"NUMBA_CACHE_DIR": str(Path("cache").resolve())}
        for name in ("first run", "second run"):
            yield timed(name, *learning("ice-cube"), repeats=1, environment=cache)
