"""Skills of running a process, each with a simulated operator."""

from collections import deque

import numpy as np
from skill import Skill


def moves(column):
    return int((column.diff().fillna(0) != 0).sum())


def settled(errors, parts, rows):
    """The greatest error in the last `rows` of each of some equal `parts`."""
    return np.abs(errors.to_numpy().reshape(parts, -1)[:, -rows:]).max()


class Pasteuriser(Skill):
    """Fill a vat, heat it to 72 and hold it there for 80 rows, and then drain it."""

    name, rows, logs = "recipe", 420, 6
    limits = {"inlet": (0, 1), "steam": (0, 100), "drain": (0, 1)}
    noise, tremor = {"level": 0.003, "heat": 0.1}, {"steam": 1.0}
    power, inflow = 1.0, 0.012
    changes = {"changed plant": {"power": 0.8, "inflow": 0.009}}

    def start(self):
        self.held = 0
        return {"level": self.rng.uniform(0, 0.3), "heat": self.rng.uniform(10, 25)}

    def law(self, level, heat):
        self.held += self.phase == 1 and heat > 70
        self.phase = 2 if self.held > 80 else max(self.phase, int(level > 0.9))
        steam = 26 + 12 * (72 - heat) if self.phase == 1 else -5
        return {"inlet": int(self.phase == 0), "steam": steam, "drain": int(self.phase == 2)}

    def move(self, s, inlet, steam, drain):
        s["level"] = max(s["level"] + self.inflow * round(inlet) - 0.02 * round(drain), 0)
        s["heat"] += 0.012 * self.power * steam - 0.006 * (s["heat"] - 20)

    def passes(self, log):
        hot = ((log.heat > 69) & log.level.between(0.85, 1)).sum()
        return 70 <= hot <= 130 and log.heat.max() < 75 and log.level.iloc[-1] < 0.05


class Compressor(Skill):
    """Start the compressor under 6 bar and stop it over 8, while the demand for air wanders."""

    name, rows, logs = "hysteresis", 900, 2
    limits, noise, delay = {"motor": (0, 1)}, {"pressure": 0.02}, 1
    supply, changes = 0.09, {"changed plant": {"supply": 0.07}}

    def start(self):
        return {"pressure": self.rng.uniform(6.2, 7.8), "demand": self.rng.uniform(0.02, 0.04)}

    def law(self, pressure, demand):
        self.phase = int(pressure < 6 or (self.phase and pressure < 8))
        return {"motor": self.phase}

    def move(self, s, motor):
        s["pressure"] += self.supply * round(motor) - s["demand"]
        s["demand"] += 0.02 * (0.03 - s["demand"]) + 0.001 * self.rng.normal()

    def passes(self, log):
        return log.pressure.between(5.6, 8.4).all() and moves(log.motor.round()) <= 26


class Sluice(Skill):
    """Hold a reach at its level with a gate that is slow to wind, and so seldom moved."""

    name, rows, goals = "restraint", 800, {"level": "mark"}
    limits, noise = {"gate": (0, 1)}, {"level": 0.003}
    marks, flow = (1.8, 2.2), 1.0
    changes = {"new goal": {"marks": (2.6, 3)}, "changed plant": {"flow": 1.2}}

    def start(self):
        self.gate, mark = 0.5, self.rng.uniform(*self.marks)
        return {"level": mark + self.rng.choice([-0.5, 0.5]), "mark": mark}

    def law(self, level, mark):
        wanted = 0.7 / np.sqrt(mark) * self.flow + 0.5 * (level - mark)
        if self.row % 15 == 0 and abs(wanted - self.gate) > 0.015:
            self.gate = wanted + 0.004 * self.rng.normal()
        return {"gate": self.gate}

    def move(self, s, gate):
        s["level"] += 0.02 * (0.7 * self.flow - gate * np.sqrt(max(s["level"], 0)))

    def passes(self, log):
        return settled(log.level - log.mark, 1, 150) < 0.06 and moves(log.gate) <= 40


class Feeder(Skill):
    """Set the rate of ore on a belt that takes 30 rows to reach the scales."""

    name, rows, logs, goals = "dead time", 1200, 3, {"weight": "order"}
    limits, noise, tremor = {"feed": (0, 100)}, {"weight": 0.3}, {"feed": 0.5}
    orders, density = (35, 60), 1.0
    changes = {"new goal": {"orders": (15, 80)}, "changed plant": {"density": 1.25}}

    def start(self):
        self.belt, self.feed = deque([40.0] * 30), 40.0
        self.series = self.rng.uniform(*self.orders, 3)
        return {"weight": 40.0, "order": self.series[0]}

    def law(self, weight, order):
        self.feed += 0.011 * (order - weight)
        return {"feed": self.feed + 0.1 * (order - weight)}

    def move(self, s, feed):
        self.belt.append(self.density * feed)
        s["weight"] += (self.belt.popleft() - s["weight"]) / 5
        s["order"] = self.series[min((self.row + 1) // 400, 2)]

    def passes(self, log):
        return settled(log.weight - log.order, 3, 60) < 1.5


class Mixer(Skill):
    """Blend hot and cold water to a flow and a temperature, while the hot supply drifts."""

    name, rows, goals = "outside input", 450, {"flow": "flow_set", "heat": "heat_set"}
    limits, delay = {"hot": (0, 10), "cold": (0, 10)}, 1
    noise, tremor = {"flow": 0.02, "heat": 0.05, "supply": 0.05}, {"hot": 0.05, "cold": 0.05}
    flows, opening = (5, 7), 1.0
    changes = {"new goal": {"flows": (8, 10)}, "changed plant": {"opening": 0.8}}

    def start(self):
        self.series = self.rng.uniform([self.flows[0], 35], [self.flows[1], 48], (3, 2))
        self.turn, self.valves, self.trim = self.rng.uniform(0, 7), np.array([2.5, 3.5]), 0
        flow, heat = self.series[0]
        supply = 70 + 8 * np.sin(self.turn)
        return {"flow": 6.0, "heat": 35.0, "supply": supply, "flow_set": flow, "heat_set": heat}

    def law(self, flow, heat, supply, flow_set, heat_set):
        self.trim += 0.04 * np.array([flow_set - flow, heat_set - heat])
        total, share = flow_set + self.trim[0], (heat_set + self.trim[1] - 10) / (supply - 10)
        return {"hot": total * share, "cold": total * (1 - share)}

    def move(self, s, hot, cold):
        self.valves += 0.5 * (np.array([self.opening * hot, cold]) - self.valves)
        s["flow"] = self.valves.sum()
        s["heat"] += (self.valves @ [s["supply"] - s["heat"], 10 - s["heat"]]) / 40
        s["supply"] = 70 + 8 * np.sin(self.turn + self.row / 25)
        s["flow_set"], s["heat_set"] = self.series[min((self.row + 1) // 150, 2)]

    def passes(self, log):
        flow, heat = log.flow - log.flow_set, log.heat - log.heat_set
        return settled(flow, 3, 40) < 0.3 and settled(heat, 3, 40) < 1


class Furnace(Skill):
    """Bring two of a tunnel's eighteen zones to their temperatures, with two burners."""

    name, rows, goals = "many states", 600, {"zone4": "front_set", "zone13": "rear_set"}
    limits, tremor = {"front": (0, 100), "rear": (0, 100)}, {"front": 1.5, "rear": 1.5}
    noise = {f"zone{number}": 0.1 for number in range(18)}
    heats, loss = (280, 340), 0.01
    changes = {"new goal": {"heats": (380, 440)}, "changed plant": {"loss": 0.012}}

    def start(self):
        self.zones, self.bias = np.full(18, self.rng.uniform(180, 220)), np.full(2, 25.0)
        front, rear = self.rng.uniform(*self.heats, 2)
        return dict(zip(self.noise, self.zones, strict=True)) | {
            "front_set": front,
            "rear_set": rear,
        }

    def law(self, zone4, zone13, front_set, rear_set, **others):
        errors = np.array([front_set - zone4, rear_set - zone13])
        self.bias += 0.004 * errors.clip(-40, 40)
        return dict(zip(self.limits, self.bias + 0.25 * errors, strict=True))

    def move(self, s, front, rear):
        zones = self.zones
        zones += 0.3 * np.diff(zones, 2, prepend=zones[0], append=zones[-1]) - self.loss * zones
        zones[[3, 14]] += 0.6 * np.array([front, rear])
        s.update(zip(self.noise, zones, strict=True))

    def passes(self, log):
        errors = log.zone4 - log.front_set, log.zone13 - log.rear_set
        return max(settled(each, 1, 60) for each in errors) < 5


SKILLS = (Pasteuriser, Compressor, Sluice, Feeder, Mixer, Furnace)
