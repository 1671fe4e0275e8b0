"""Skills of moving things, each with a simulated operator."""

import numpy as np
from skill import Skill


def towards(way, gain, fastest):
    """A velocity along `way`, which is a complex number."""
    return way * min(gain, fastest / (abs(way) + 1e-9))


class Puck(Skill):
    """Thrust a hovering puck round a pillar that no column shows, and stop it on its mark."""

    name, rows, logs, step, goals = "path", 260, 5, 0.1, {"x": "mark_x", "y": "mark_y"}
    limits, delay = {"fx": (-3, 3), "fy": (-3, 3)}, 1
    noise, tremor = dict.fromkeys(("x", "y", "vx", "vy"), 0.004), {"fx": 0.1, "fy": 0.1}
    mark, mass = 8 + 0j, 1.0
    changes = {"new goal": {"mark": 9.5 - 1j}, "changed plant": {"mass": 1.4}}

    def start(self):
        x, y, right, up = self.rng.uniform(-0.4, 0.4, 4)
        marks = {"mark_x": self.mark.real + right, "mark_y": self.mark.imag + up}
        return {"x": x, "y": y, "vx": 0.0, "vy": 0.0} | marks

    def law(self, x, y, vx, vy, mark_x, mark_y):
        self.phase = max(self.phase, int(x > 4))
        aim = complex(mark_x, mark_y) if self.phase else 5 + 2.8j
        force = 2 * (towards(aim - complex(x, y), 0.6, 1) - complex(vx, vy))
        return {"fx": force.real, "fy": force.imag}

    def move(self, s, fx, fy):
        for axis, force in (("x", fx), ("y", fy)):
            s[f"v{axis}"] += self.step * (force - 0.2 * s[f"v{axis}"]) / self.mass
            s[axis] += self.step * s[f"v{axis}"]

    def passes(self, log):
        miss = np.hypot(log.x - log.mark_x, log.y - log.mark_y)
        return np.hypot(log.x - 4, log.y).min() > 1.2 and miss[-20:].max() < 0.2


class Ferry(Skill):
    """Steer at a steady speed through two gates, and on to a third."""

    name, rows, logs, step, angles = "route", 330, 6, 0.5, ("heading",)
    limits, tremor, delay = {"rudder": (-1, 1)}, {"rudder": 0.06}, 1
    noise, gates = {"x": 0.05, "y": 0.05, "heading": 0.003}, (60 + 10j, 80 + 70j, 20 + 110j)
    agility, changes = 0.2, {"changed plant": {"agility": 0.14}}

    def start(self):
        x, y, heading = self.rng.uniform(-1, 1, 3) * [6, 6, 0.5]
        return {"x": x, "y": y, "heading": heading}

    def law(self, x, y, heading):
        way = self.gates[self.phase] - complex(x, y)
        self.phase = min(self.phase + (abs(way) < 6), 2)
        return {"rudder": 1.5 * np.angle(way / np.exp(1j * heading))}

    def move(self, s, rudder):
        s["heading"] = np.angle(np.exp(1j * (s["heading"] + self.step * self.agility * rudder)))
        s["x"] += 1.5 * self.step * np.cos(s["heading"])
        s["y"] += 1.5 * self.step * np.sin(s["heading"])
        self.done = abs(complex(s["x"], s["y"]) - self.gates[-1]) < 5

    def passes(self, log):
        track = log.x + 1j * log.y
        return all((track - gate).abs().min() < 7 for gate in self.gates)


class Antenna(Skill):
    """Keep a dish on a target that sweeps to and fro."""

    name, rows, step, goals = "tracking", 500, 0.05, {"bearing": "target"}
    limits, tremor = {"torque": (-8, 8)}, {"torque": 0.15}
    noise, centre, inertia = {"bearing": 0.001, "turn": 0.004}, 0.0, 1.0
    changes = {"new goal": {"centre": 2.5}, "changed plant": {"inertia": 1.4}}

    def start(self):
        self.speeds, self.turns = self.rng.uniform(0.5, 1.6, 2), self.rng.uniform(0, 7, 2)
        target = self.centre + self.sweep(0)
        return {"bearing": target + self.rng.uniform(-0.3, 0.3), "turn": 0.0, "target": target}

    def sweep(self, order):
        """The target's swing about its centre, or a derivative of that."""
        phases = self.turns + self.speeds * self.row * self.step + order * np.pi / 2
        return 0.5 * self.speeds**order @ np.sin(phases)

    def law(self, bearing, turn, target):
        ahead = self.sweep(2) + 0.5 * self.sweep(1)
        return {"torque": ahead + 9 * (target - bearing) + 5 * (self.sweep(1) - turn)}

    def move(self, s, torque):
        s["turn"] += self.step * (torque - 0.5 * s["turn"]) / self.inertia
        s["bearing"] += self.step * s["turn"]
        s["target"] = self.centre + self.sweep(0) + self.step * self.sweep(1)

    def passes(self, log):
        return (log.bearing - log.target)[100:].abs().max() < 0.12


class Saw(Skill):
    """Drive a blade out and back between two ends, over and over."""

    name, rows, logs, step = "rhythm", 600, 3, 0.02
    limits, tremor, noise = {"force": (-20, 20)}, {"force": 0.5}, {"x": 0.001, "v": 0.005}
    drag, changes = 2.0, {"changed plant": {"drag": 3.0}}

    def start(self):
        return {"x": self.rng.uniform(-0.3, 0.3), "v": 0.0}

    def law(self, x, v):
        self.phase = int(x > 0.4 or (self.phase and x > -0.4))
        return {"force": 12 * ((-0.8 if self.phase else 1.2) - v)}

    def move(self, s, force):
        s["v"] += self.step * (force - self.drag * s["v"])
        s["x"] += self.step * s["v"]

    def passes(self, log):
        far = np.sign(log.x[log.x.abs() > 0.35])
        return 9 <= (far.diff().fillna(0) != 0).sum() <= 13 and log.x.abs().max() < 0.55


class Sorter(Skill):
    """Pick up a part, and drop it in the left bin if it is light or the right if it is heavy."""

    name, rows, logs, step = "pick and place", 170, 12, 0.05
    limits = {"vx": (-1, 1), "vz": (-1, 1), "suction": (0, 1)}
    noise, tremor = {"x": 0.001, "z": 0.001}, {"vx": 0.04, "vz": 0.04}
    speed, reach = 1.0, 0.3
    changes = {"new start": {"reach": 0.5}, "changed plant": {"speed": 0.75}}

    def start(self):
        x, part = self.rng.uniform(-self.reach, self.reach, 2)
        part = {"part_x": part, "part_z": 0.0, "heavy": float(self.rng.integers(2))}
        return {"x": x, "z": self.rng.uniform(0.5, 0.7)} | part

    def law(self, x, z, part_x, part_z, heavy):
        places = [(part_x, 0.4), (part_x, 0), (x, 0.6), *[(2 * heavy - 1, 0.6)] * 2]
        way = complex(*places[self.phase]) - complex(x, z)
        self.phase = min(self.phase + (abs(way) < 0.03), 4)
        vx, vz = np.clip([5 * way.real, 5 * way.imag], -1, 1)
        return {"vx": vx, "vz": vz, "suction": int(self.phase in (2, 3))}

    def move(self, s, vx, vz, suction):
        held = round(suction) and np.hypot(s["x"] - s["part_x"], s["z"] - s["part_z"]) < 0.05
        for axis, rate in (("x", vx), ("z", vz)):
            s[axis] += self.step * self.speed * rate
            s[f"part_{axis}"] += self.step * self.speed * rate * held
        s["part_z"] = max(s["part_z"] - 0.1 * (not held), 0)

    def passes(self, log):
        end, over_the_rim = log.iloc[-1], log.part_z[log.part_x.abs().between(0.7, 0.8)]
        inside = abs(end.part_x - (2 * end.heavy - 1)) < 0.1 and end.part_z == 0
        return inside and over_the_rim.min() > 0.4


class Rut(Skill):
    """Rock a van, whose engine is too weak to climb, until it is out of a hollow."""

    name, rows, logs, step = "finish line", 400, 8, 0.1
    limits, tremor, delay = {"drive": (-1, 1)}, {"drive": 0.15}, 1
    noise, engine = {"x": 0.003, "v": 0.003}, 0.3
    changes = {"changed plant": {"engine": 0.24}}

    def start(self):
        return {"x": self.rng.uniform(-0.3, 0.3), "v": 0.0}

    def law(self, x, v):
        return {"drive": np.tanh(5 * v + 0.3)}

    def move(self, s, drive):
        s["v"] += self.step * (self.engine * drive - 1.5 * np.sin(s["x"]) - 0.05 * s["v"])
        s["x"] += self.step * s["v"]
        self.done = abs(s["x"]) > 2

    def passes(self, log):
        return self.done


SKILLS = (Puck, Ferry, Antenna, Saw, Sorter, Rut)
