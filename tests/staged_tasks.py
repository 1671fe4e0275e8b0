"""Small skills with stages, each with a simulated operator. An instance is one episode."""

import numpy as np
import pandas as pd

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Sensor
from skillclone.controllers.steps import reads_of
from skillclone.logs.reading import read_logs
from skillclone.program.builder import Names
from skillclone.stages import learn_procedure


class Skill:
    """`state` is what the log shows, `law` what the operator means, and `move` the plant."""

    steps, tremor, goals, angles = 150, 0.03, None, ()

    def __init__(self, seed, **changes):
        self.rng, self.phase, self.count = np.random.default_rng(seed), 0, 0
        self.state = self.start()
        self.__dict__.update(changes)

    def operator(self, seen):
        return {
            name: value if isinstance(value, int) else self.rng.normal(value, self.tremor)
            for name, value in self.law(**seen).items()
        }

    def run(self, policy=None, steps=None):
        rows = []
        for row in range(steps or self.steps):
            self.row = row
            wanted = (policy or self.operator)(dict(self.state))
            action = {name: np.clip(wanted[name], *span) for name, span in self.limits.items()}
            rows.append(self.state | action)
            self.move(self.state, **action)
        return pd.DataFrame(rows)

    @classmethod
    def read(cls, frames):
        roles = {"limits": cls.limits, "goals": cls.goals or {}, "angles": cls.angles}
        return read_logs(frames, actions=list(cls.limits), **roles)

    @classmethod
    def logs(cls, count=6):
        return cls.read([cls(seed).run() for seed in range(count)])


def clone(logs, **options):
    """The procedure learned from `logs`, and a controller that runs it."""
    found = learn_procedure(logs, Names(logs.table), **options)
    read = [name for name in reads_of(found.steps) if name in (*logs.states, *logs.goal_columns)]
    return found, Controller(
        method="stages",
        sample_time=1.0,
        sensors=tuple(Sensor(name, -1e3, 1e3) for name in read),
        actuators=logs.actuators,
        steps=found.steps,
    )


class Fetch(Skill):
    """Go to a box, close the jaws on it, and carry it to a shelf. It may drop at row `slip`."""

    limits, slip = {"vx": (-1, 1), "vy": (-1, 1), "grip": (0, 1)}, None

    def start(self):
        (x, y), (box_x, box_y), (shelf_x, shelf_y) = self.rng.uniform(-0.3, 0.3, (3, 2))
        places = {"x": x, "y": y, "box_x": box_x + 1, "box_y": box_y + 1}
        return places | {"shelf_x": shelf_x - 1, "shelf_y": shelf_y + 2, "jaws": 1.0}

    def law(self, x, y, box_x, box_y, shelf_x, shelf_y, jaws):
        self.phase = max(self.phase, int(np.hypot(box_x - x, box_y - y) < 0.05))
        to_x, to_y = (shelf_x, shelf_y) if jaws < 0.3 else (box_x, box_y)
        vx, vy = np.clip([3 * (to_x - x), 3 * (to_y - y)], -1, 1)
        return {"vx": vx, "vy": vy, "grip": self.phase}

    def move(self, s, vx, vy, grip):
        s["box_y"] -= 0.6 * (self.row == self.slip)
        held = s["jaws"] < 0.4 and np.hypot(s["box_x"] - s["x"], s["box_y"] - s["y"]) < 0.08
        for axis, speed in (("x", vx), ("y", vy)):
            s[axis] += 0.05 * speed
            s[f"box_{axis}"] += 0.05 * speed * held
        s["jaws"] += 0.15 * (1 - grip - s["jaws"])

    @staticmethod
    def miss(log):
        end = log.iloc[-1]
        return np.hypot(end.box_x - end.shelf_x, end.box_y - end.shelf_y)


class Sump(Skill):
    """A pump goes on when the level passes 8, and off when it is under 3."""

    steps, limits = 400, {"pump": (0, 1)}

    def start(self):
        return {"level": self.rng.uniform(1, 7)}

    def law(self, level):
        self.phase = int(level > 8 or (self.phase and level >= 3))
        return {"pump": self.phase}

    def move(self, s, pump):
        s["level"] += self.rng.uniform(0.1, 0.2) - 0.4 * pump


class Kiln(Skill):
    """A PI loop ramps to 300, holds for 120 rows, and ramps down to 200."""

    steps, tremor, limits, gain = 500, 0.4, {"gas": (0, 100)}, 5.0

    def start(self):
        self.aim = self.rng.uniform(90, 110)
        self.bias = self.aim / 5
        return {"heat": self.aim}

    def law(self, heat):
        self.count += self.aim >= 300
        self.aim += np.clip((200 if self.count > 120 else 300) - self.aim, -1.5, 1.5)
        self.bias += 0.5 * (self.aim - heat) / 15
        return {"gas": self.bias + 0.5 * (self.aim - heat)}

    def move(self, s, gas):
        s["heat"] += (self.gain * gas - s["heat"]) / 15


class Buoys(Skill):
    """A boat rounds a buoy at (0, 8), and stops at (-7, 5)."""

    steps, angles, goals, drift = 220, ("course",), {"east": -7.0, "north": 5.0}, 0.0
    tremor, limits = 0.03, {"thrust": (0, 1), "helm": (-1, 1)}

    def start(self):
        return dict(zip(("east", "north", "course"), self.rng.normal([0, 0, 1], 0.6), strict=True))

    def law(self, east, north, course):
        way = (8j, -7 + 5j)[self.phase] - complex(east, north)
        self.phase = max(self.phase, int(abs(way) < 1))
        bearing = np.angle(way / np.exp(1j * course))
        ahead = abs(way) * np.cos(bearing) if self.phase else 9
        return {"thrust": min(ahead / 2, 1.0), "helm": 1.5 * bearing * (abs(way) > 0.4)}

    def move(self, s, thrust, helm):
        s["course"] = np.angle(np.exp(1j * (s["course"] + 0.15 * (helm + self.drift))))
        s["east"] += 0.15 * thrust * np.cos(s["course"])
        s["north"] += 0.15 * thrust * np.sin(s["course"])


class Pen(Skill):
    """A point whose velocity is set. It may be pushed at row `push`."""

    limits, push = {"vx": (-9, 9), "vy": (-9, 9)}, None

    def move(self, s, vx, vy):
        s["x"] += 0.05 * vx + 0.3 * (self.row == self.push)
        s["y"] += 0.05 * vy


class Loop(Pen):
    """Write a loop that crosses itself and ends on the goal, a little differently each time."""

    tremor, goals = 0.0, {"x": "goal_x", "y": "goal_y"}

    def start(self):
        time = np.linspace(0, 1, self.rng.integers(100, 140))
        way = time**2 * (3 - 2 * time)
        wobble = self.rng.normal(0, 0.04, 3) @ np.exp(1j * np.outer([2, 5, 8], way)) * (1 - way)
        goal = complex(*self.rng.normal(0, 0.1, 2))
        self.path = self.shape(way) + wobble + goal * way
        x, y = self.path[0].real, self.path[0].imag
        return {"x": x, "y": y, "goal_x": goal.real, "goal_y": goal.imag}

    @staticmethod
    def shape(way):
        return 3 * (way - 1) + 1j * (1 - np.exp(2j * np.pi * way))

    def law(self, x, y, **_):
        velocity = (self.path[min(self.row + 1, len(self.path) - 1)] - complex(x, y)) / 0.05
        return {"vx": velocity.real, "vy": velocity.imag}


class Eight(Pen):
    """Polish in a figure of eight, once every 100 rows."""

    steps = 500

    def start(self):
        self.angle = self.rng.uniform(0, 1)
        return {"x": np.sin(self.angle), "y": 0.5 * np.sin(2 * self.angle)}

    def law(self, x, y):
        self.angle += 2 * np.pi / 100
        return {"vx": 20 * (np.sin(self.angle) - x), "vy": 10 * np.sin(2 * self.angle) - 20 * y}


class Crossing(Skill):
    """Speed up to a stop line at 0, wait for a light, and two rows later drive on at 2."""

    steps, tremor, limits = 260, 0.05, {"push": (-2, 2)}

    def start(self):
        self.green = self.rng.integers(130, 190)
        return {"place": self.rng.uniform(-12, -8), "speed": 0.0, "light": 0.0}

    def law(self, place, speed, light):
        wanted = 2 if self.row > self.green + 2 else min(-0.6 * place, 1.5)
        return {"push": 2 * (wanted - speed)}

    def move(self, s, push):
        s["speed"] += 0.1 * push
        s["place"] += 0.1 * s["speed"]
        s["light"] = float(self.row >= self.green)


class Filler(Skill):
    """Open a valve steadily up to 6, and shut it when the jar holds 40."""

    tremor, limits = 0.05, {"valve": (0, 10)}

    def start(self):
        return {"weight": self.rng.uniform(0, 15)}

    def law(self, weight):
        return {"valve": min(0.2 * self.row, 6.0) if weight < 40 else -1.0}

    def move(self, s, valve):
        s["weight"] += 0.1 * valve


class Soak(Skill):
    """Heat to 72 from any start, stay there for 80 rows, and then let it cool."""

    steps, tremor, limits, power = 330, 1.0, {"steam": (0, 100)}, 1.0

    def start(self):
        return {"heat": self.rng.uniform(10, 50)}

    def law(self, heat):
        self.count += self.count > 0 or heat > 70
        return {"steam": -5.0 if self.count > 80 else 26 + 12 * (72 - heat)}

    def move(self, s, steam):
        s["heat"] += 0.012 * self.power * steam - 0.006 * (s["heat"] - 20)
