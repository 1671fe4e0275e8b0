"""Clone simulated operators from flawed logs, and score the clones in closed loop beside a peer.

python benchmarks/closed_loop.py [--seeds N] [--grades clean late ...]
"""

import argparse
from collections import defaultdict, deque
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from network import fit_network
from set_point_plants import PLANTS

import skillclone
from skillclone.controllers.batch import Runs
from skillclone.plants.episodes import episode_seeds, run_episodes
from skillclone.plants.operator import nearest_setting
from skillclone.plants.success import settling_steps, targets_of

GRADES = ("clean", "single", "noisy", "late", "hidden", "cluttered")
EPISODES = 20  # in each condition


def sensors(plant, grade, count, rng):
    """A function from the true readings to what a log of this grade holds."""
    walks = rng.normal(20, 5, (2, count))

    def sense(truth):
        shown = [s.name for s in plant.states if grade != "hidden" or s.name not in plant.inner]
        size = 8 if grade == "noisy" else 1
        seen = {n: truth[n] + rng.normal(0, size * plant.noise[n], count) for n in shown}
        if grade == "cluttered":
            walks[:] += rng.normal(0, 0.3, walks.shape)
            echo = 2 * truth[shown[0]] + rng.normal(7, 10 * plant.noise[shown[0]], count)
            seen |= {"tide": walks[0].copy(), "fuel": walks[1].copy(), "echo": echo}
            seen |= {"hiss": rng.normal(size=count), "spare": np.ones(count)}
        return seen | {name: truth[name] for name in plant.goals.values()}

    return sense


def run(plant, grade, begin, settings, seed):
    """Whether each episode succeeded, and every step's readings and commands.

    `begin(seeds)` gives a function from the true and the sensed readings to the commands.
    """
    seeds, rows = episode_seeds(seed, EPISODES), []
    decide = begin(seeds)
    sense = sensors(plant, grade, EPISODES, np.random.default_rng(seed))
    on_their_way = deque(maxlen=1 + (plant.operator.delay if grade == "late" else 0))

    def policy(truth):
        seen = sense(truth)
        on_their_way.append(np.array([*map(nearest_setting, plant.actuators, decide(truth, seen))]))
        rows.append(
            seen | dict(zip((a.name for a in plant.actuators), on_their_way[-1], strict=True))
        )
        return on_their_way[0]

    conditions = [plant.draw(settings, seed=each) for each in seeds]
    episodes = run_episodes(plant, lambda *_: policy, conditions, seeds, plant.steps)
    return [settling_steps(plant, targets_of(plant), each) is not None for each in episodes], rows


def operator(plant, grade):
    """In the late grade the plant takes over the operator's delay."""
    person = replace(plant.operator, delay=0) if grade == "late" else plant.operator

    def begin(seeds):
        policy = person.policy(plant, seeds)
        return lambda truth, seen: policy(truth)

    return begin


def product(plant, logs, **options):
    controller = skillclone.learn(logs, **skillclone.learn_options(plant), **options, workers=1)

    def begin(seeds):
        runs = Runs(controller, len(seeds))
        return lambda truth, seen: runs.act(np.array([seen[name] for name in controller.inputs]))

    return begin, controller.verdict.trust


def network(plant, logs):
    start = fit_network(logs, [each.name for each in plant.actuators], plant.goals)

    def begin(seeds):
        act = start()
        return lambda truth, seen: [*act(seen).values()]

    return begin


def trial(plant, grade, seed):
    """Each driver's success in each condition, and skillclone's verdict on its own clone."""
    successes, rows = run(plant, grade, operator(plant, grade), {}, seed)
    logs = [
        pd.DataFrame([{name: values[episode] for name, values in row.items()} for row in rows])
        for episode in np.flatnonzero(successes)[: 1 if grade == "single" else 3]
    ]
    logs = [log.assign(t=np.arange(len(log)) * plant.sample_time) for log in logs]
    clone, trust = product(plant, logs)
    drivers = {
        "operator": operator(plant, grade),
        "network": network(plant, logs),
        "imitation": product(plant, logs, refine=False)[0],
        "skillclone": clone,
    }
    conditions = [{}, *plant.trials.values()]
    scores = {
        name: [np.mean(run(plant, grade, begin, each, 1000 + seed)[0]) for each in conditions]
        for name, begin in drivers.items()
    }
    return scores, trust


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--grades", nargs="+", choices=GRADES, default=GRADES)
    options = parser.parse_args()
    cases = [(p, g, s) for g in options.grades for p in PLANTS for s in range(options.seeds)]
    results = Parallel(-1)(delayed(trial)(*case) for case in cases)
    table = defaultdict(lambda: defaultdict(list))
    for (plant, grade, _), (scores, _) in zip(cases, results, strict=True):
        table[grade][plant.name] += scores["skillclone"]
        for driver, shares in scores.items():
            table[grade][f"all: {driver}"] += shares
    means = {g: {k: np.mean(row[k]) for k in sorted(row)} for g, row in table.items()}
    print(pd.DataFrame(means).to_string(float_format="{:.0%}".format))
    good = [(scores["skillclone"][0] >= 0.9, trust == "trustworthy") for scores, trust in results]
    print(
        f"{sum(trusted for _, trusted in good)} clones were called trustworthy, and "
        f"{sum(map(all, good))} of those pass 90% of the logged task. "
        f"{sum(passes for passes, _ in good)} of all {len(good)} pass it."
    )


if __name__ == "__main__":
    main()
