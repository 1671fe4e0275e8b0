"""Clone Meta-World's scripted experts, made shaky, from ten runs of each and with no goal stated.

pip install metaworld==3.1.2
python benchmarks/robots.py [--only SCENE ...] [--seeds N] [--show]
"""

import warnings
from functools import cache

import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS_GOAL_OBSERVABLE as ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP as EXPERTS
from skill import Skill, main

SCENES = """assembly bin-picking button-press button-press-topdown-wall coffee-button coffee-push
disassemble door-lock door-unlock faucet-open hand-insert handle-press-side handle-pull-side
peg-insert-side pick-out-of-hole pick-place pick-place-wall plate-slide-back plate-slide-side
push-back reach shelf-place stick-pull sweep window-close"""
# Where Meta-World puts each in an observation. The objects' orientations are left out.
THINGS = {"hand": 0, "item": 4, "other": 11, "target": 36}
COLUMNS = {f"{k}_{axis}": at + i for k, at in THINGS.items() for i, axis in enumerate("xyz")}
COLUMNS["opening"] = 3
AFTERMATH = 10  # rows that a run goes on for, once it has succeeded


@cache
def environment(name):
    warnings.filterwarnings("ignore", module="metaworld")
    made = ENVIRONMENTS[f"{name}-v3-goal-observable"](seed=0)
    made._freeze_rand_vec, made.seeded_rand_vec = False, True  # a new layout at each reset
    return made


class Scene(Skill):
    """A run passes if Meta-World calls any of its steps a success."""

    logs, step = 10, 0.0125
    limits = dict.fromkeys(("move_x", "move_y", "move_z", "grab"), (-1, 1))
    tremor = dict.fromkeys(("move_x", "move_y", "move_z"), 0.1)

    def start(self):
        self.world, self.expert = environment(self.name), EXPERTS[f"{self.name}-v3"]()
        self.world.seed(int(self.rng.integers(2**31)))
        self.observation, self.won = self.world.reset()[0], False
        return {name: self.observation[at] for name, at in COLUMNS.items()}

    def law(self, **seen):
        wanted = self.expert.get_action(self.observation.copy()).clip(-1, 1)
        return dict(zip(self.limits, wanted.tolist(), strict=True))

    def move(self, s, **actions):
        self.observation, *_, info = self.world.step(np.array([*actions.values()]))
        s.update({name: self.observation[at] for name, at in COLUMNS.items()})
        if info["success"] and not self.won:
            self.won, self.rows = True, self.row + AFTERMATH

    def passes(self, log):
        return self.won


if __name__ == "__main__":
    import robots  # under which name the workers find the scenes' base

    scenes = [type(name, (robots.Scene,), {"name": name}) for name in SCENES.split()]
    main(scenes, __doc__.splitlines()[0], seeds=2)
