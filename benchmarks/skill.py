"""What a skill is, and how clones of its simulated operator are learned and scored."""

import argparse
import sys
import time
import zlib
from collections import deque

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from network import fit_network

import skillclone

LEARNERS = ("skillclone", "imitation", "network", "operator")
WORKS = 0.8  # the share of the runs of the logged task that a working clone passes


class Skill:
    """An instance is one run. A subclass gives the plant, the operator and the test of success.

    `start()` gives the first readings, `move(state, **actions)` changes them, `law(**seen)`
    is what the operator means to do, and `passes(log)` judges the true states and the actions.
    `changes` holds the attributes that differ in each trial other than the logged task.
    """

    rows, logs, step = 300, 4, 1.0
    goals, angles, hidden, changes = {}, (), (), {}
    noise, tremor, delay = {}, {}, 0

    def __init__(self, seed, **changes):
        self.rng, self.row, self.phase, self.done = np.random.default_rng(seed), 0, 0, False
        vars(self).update(changes)
        self.state = self.start()

    def operator(self):
        meant = deque(maxlen=1 + self.delay)

        def act(seen):
            meant.append(self.law(**seen))
            return {k: v + self.tremor.get(k, 0) * self.rng.normal() for k, v in meant[0].items()}

        return act

    def run(self, policy):
        """The log, and whether the run passed."""
        log, truth = [], []
        while self.row < self.rows and not self.done:
            seen = {
                name: value + self.noise.get(name, 0) * self.rng.normal()
                for name, value in self.state.items()
                if name not in self.hidden
            }
            wanted = policy(seen)
            actions = {k: min(max(wanted[k], low), high) for k, (low, high) in self.limits.items()}
            log.append({"t": self.row * self.step} | seen | actions)
            truth.append(self.state | actions)
            self.move(self.state, **actions)
            self.row += 1
        return pd.DataFrame(log), bool(self.passes(pd.DataFrame(truth)))

    @classmethod
    def draw(cls, trial, seed, number):
        key = zlib.crc32(f"{cls.name} {trial}".encode())
        return cls([key, seed, number], **cls.changes.get(trial, {}))

    @classmethod
    def demonstrations(cls, seed):
        runs = (cls.draw("log", seed, number) for number in range(cls.logs))
        return [each.run(each.operator())[0] for each in runs]

    @classmethod
    def roles(cls):
        """All that a learner is told."""
        actions = {"actions": list(cls.limits), "limits": cls.limits}
        return {"time": "t", "goals": cls.goals, "angles": cls.angles, **actions}


def learned(learner, skill, logs):
    """A function from a run to its policy, and the controller if there is one."""
    if learner == "operator":
        return lambda run: run.operator(), None
    if learner == "network":
        begin = fit_network(logs, list(skill.limits), skill.goals)
        return lambda run: begin(), None
    clone = skillclone.learn(logs, **skill.roles(), refine=learner == "skillclone", workers=1)
    return lambda run: clone.start().act, clone


def trial(learner, skill, seed, runs, show):
    logs, began = skill.demonstrations(seed), time.process_time()
    policy, clone = learned(learner, skill, logs)
    seconds, shares = time.process_time() - began, []
    for name in ("logged", *skill.changes):
        drawn = (skill.draw(name, seed, number) for number in range(runs))
        shares.append(np.mean([each.run(policy(each))[1] for each in drawn]))
    if show and clone:
        print(clone.describe(), dict(zip(("logged", *skill.changes), shares, strict=True)))
    verdict = clone.verdict.trust if clone else ""
    scores = {"success": np.mean(shares), "works": shares[0] >= WORKS, "seconds": seconds}
    return {"skill": skill.name, "learner": learner, "verdict": verdict, **scores}


def main(skills, summary, seeds):
    names = [each.name for each in skills]
    parser = argparse.ArgumentParser(description=summary)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=LEARNERS)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    parser.add_argument("--seeds", type=int, default=seeds)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--runs", type=int, default=10, help="in each trial")
    parser.add_argument("--show", action="store_true", help="print each clone")
    parser.add_argument("--at-least", type=float, help="fail below this, or on a false trust")
    options = parser.parse_args()
    results = pd.DataFrame(
        Parallel(-1)(
            delayed(trial)(learner, skill, options.first_seed + seed, options.runs, options.show)
            for skill in skills
            if skill.name in options.only
            for seed in range(options.seeds)
            for learner in options.learners
        )
    )
    table = results.pivot_table("success", "skill", "learner", margins=True, sort=False)
    print(table[list(options.learners)].to_string(float_format="{:.0%}".format))
    seconds = results.groupby("learner").seconds.mean().drop("operator", errors="ignore")
    print("CPU seconds to learn:", ", ".join(f"{k} {v:.1f}" for k, v in seconds.items()))
    ours = results[results.learner == "skillclone"]
    print(pd.crosstab(ours.verdict, ours.works.map({True: "work", False: "fail"})).to_string())
    betrayed = ours.skill[(ours.verdict == "trustworthy") & ~ours.works].tolist()
    if options.at_least is not None and (betrayed or ours.success.mean() < options.at_least):
        sys.exit(f"Success is {ours.success.mean():.0%}. Trusted, and failed: {betrayed}.")
