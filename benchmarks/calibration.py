"""Is the verdict true? Clone many generated operators, good and bad, and run each clone for real.

python benchmarks/calibration.py [--cases N] [--first N]

Each case draws a plant, a flaw in the plant, a simulated operator and a flaw in the logs. A clone
works if 8 of its 10 runs in the true plant end within 5% of the journey from their goals.
"""

import argparse
from collections import Counter, deque
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import skillclone

PLANTS = ("lag", "two lags", "integrator", "mass", "spring", "unstable")
PLANT_FLAWS = ("none", "none", "dead time", "stiction", "backlash", "curved", "load", "unlogged")
OPERATORS = ("good", "good", "sluggish", "wild", "wrong aim", "steady", "careless")
LOG_FLAWS = ("none", "none", "noisy", "one log", "short", "coarse", "no goal")
STEP, ROWS, LIMIT, JOURNEY = 0.1, 300, 10.0, 4.0


@dataclass(frozen=True)
class Case:
    seed: int
    plant: str
    plant_flaw: str
    operator: str
    log_flaw: str
    gain: float
    slowness: float

    @classmethod
    def draw(cls, seed):
        rng = np.random.default_rng(seed)
        kinds = (str(rng.choice(each)) for each in (PLANTS, PLANT_FLAWS, OPERATORS, LOG_FLAWS))
        return cls(seed, *kinds, rng.uniform(0.7, 2), rng.uniform(1, 3))

    @property
    def aim(self):
        """How far past the goal the operator aims. With no goal stated, that is the job."""
        return 0.8 * (self.operator == "wrong aim")

    @property
    def coefficients(self):
        """(a, b) of x'' = a x + b x' + gain u; or of x' = a x + gain u, where b is None."""
        rate = 1 / self.slowness
        return {
            "lag": (-rate, None),
            "integrator": (0.0, None),
            "two lags": (-rate, -1 - rate),
            "mass": (0.0, -0.1 * rate),
            "spring": (-rate, -0.2 * rate),
            "unstable": (0.6 * rate, -0.2),
        }[self.plant]

    def run(self, begin, rng, rows=ROWS):
        """One log, and its worst error over the last tenth."""
        (a, b), flaw = self.coefficients, self.plant_flaw
        goal = 2.0 if self.log_flaw == "no goal" else rng.uniform(1, 3)
        x, v, valve, load, table, errors = goal - JOURNEY, 0.0, 0.0, 0.0, [], []
        decide, pipe = begin(rng), deque([0.0] * (4 if flaw == "dead time" else 0))
        for row in range(rows):
            noise = 0.06 if self.log_flaw == "noisy" else 0.004
            seen = {"x": rng.normal(x, noise), "goal": goal}
            if b is not None and flaw != "unlogged":
                seen["v"] = rng.normal(v, noise)
            if self.log_flaw == "coarse":
                seen = {name: round(value * 8) / 8 for name, value in seen.items()} | {"goal": goal}
            pipe.append(float(np.clip(decide(seen, x, v), -LIMIT, LIMIT)))
            table.append({"t": row * STEP, **seen, "u": pipe[-1]})
            errors.append(abs(x - goal - (self.aim if self.log_flaw == "no goal" else 0)))
            valve = self._valve(valve, pipe.popleft())
            load = 0.98 * load + 0.03 * rng.normal() * (flaw == "load")
            push = valve + load - 0.25 * valve * abs(valve) / 3 * (flaw == "curved")
            for _ in range(4):
                v = (
                    a * x + self.gain * push
                    if b is None
                    else v + STEP / 4 * (a * x + b * v + self.gain * push)
                )
                x = float(np.clip(x + STEP / 4 * v, -1e3, 1e3))
        log = pd.DataFrame(table)
        return log.drop(columns="goal") if self.log_flaw == "no goal" else log, max(
            errors[-rows // 10 :]
        )

    def _valve(self, valve, command):
        if self.plant_flaw == "stiction":
            return command if abs(command - valve) > 0.5 else valve
        if self.plant_flaw == "backlash":
            return float(np.clip(valve, command - 0.3, command + 0.3))
        return command

    def person(self, rng):
        """The simulated operator, who places the closed loop's poles."""
        (a, b), hand, waiting = self.coefficients, 0.0, deque(maxlen=2)
        speed = {"sluggish": 0.12, "wild": 1.6}.get(self.operator, 0.8)
        damping = 0.05 if self.operator == "wild" else 0.9
        tremor = {"steady": 0.002, "careless": 1.0}.get(self.operator, 0.1)

        def decide(seen, x, v):
            nonlocal hand
            error = x - seen["goal"] - self.aim
            wanted = (
                -speed * error if b is None else -(speed**2) * error - (2 * damping * speed + b) * v
            )
            hand = 0.7 * hand + tremor * rng.normal()
            waiting.append((wanted - a * x) / self.gain + hand)
            return waiting[0]

        return decide


def trial(seed):
    """The case, the verdict, and whether the clone works."""
    case, rng = Case.draw(seed), np.random.default_rng([seed, 1])
    count, rows = 1 if case.log_flaw == "one log" else 3, 40 if case.log_flaw == "short" else ROWS
    logs = [case.run(case.person, rng, rows)[0] for _ in range(count)]
    goals = {} if case.log_flaw == "no goal" else {"x": "goal"}
    roles = {"time": "t", "actions": "u", "goals": goals, "limits": {"u": (-LIMIT, LIMIT)}}
    clone = skillclone.learn(logs, **roles, workers=1)

    def begin(rng):
        run = clone.start()
        return lambda seen, x, v: run.act(seen)["u"]

    misses = [case.run(begin, rng)[1] for _ in range(10)]
    return case, clone.verdict.trust, np.sort(misses)[7] < 0.05 * JOURNEY, float(np.median(misses))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--first", type=int, default=2000, help="the first seed")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.cases)
    results = Parallel(-1)(delayed(trial)(seed) for seed in seeds)
    for case, trust, works, miss in results:
        if works != (trust == "trustworthy"):
            print(f"{trust:12} {'works' if works else 'FAILS'} {miss:8.2f}  {case}")
    counts = Counter((trust, bool(works)) for _, trust, works, _ in results)
    print(f"\n{'Verdict':12} {'Work':>5} {'Fail':>5}")
    for trust in ("trustworthy", "unchecked", "doubtful"):
        print(f"{trust:12} {counts[trust, True]:5} {counts[trust, False]:5}")


if __name__ == "__main__":
    main()
