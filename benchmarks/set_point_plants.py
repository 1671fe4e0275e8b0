"""Five plants with simulated operators, each with one actuator and one constant goal.

`trials` gives the settings of each condition. `inner` names the states that the `hidden` grade
withholds, and `noise` each sensor's deviation.
"""

import numpy as np

from skillclone.controllers.schema import Actuator
from skillclone.plants.equations import GRAVITY, EquationPlant
from skillclone.plants.operator import Operator
from skillclone.plants.plant import State


class Submarine(EquationPlant):
    """Changes depth by pitching, with stern planes whose force grows with the speed squared."""

    name, sample_time, steps, batch = "submarine", 0.5, 500, 1024
    states = (
        State("depth", "m", start=(28, 32), goal=(55, 65), tolerance=0.8, safe=(2, 160)),
        State("pitch", "rad", safe=(-0.6, 0.6)),
        State("pitch_rate", "rad/s"),
    )
    actuators = (Actuator("planes", -0.4, 0.4),)
    parameters = {"speed": 4.0, "buoyancy": 0.0}
    inner = ("pitch_rate",)
    noise = {"depth": 0.03, "pitch": 0.0005, "pitch_rate": 0.0002}
    trials = {
        "new start": {"depth": (15, 110), "pitch": (-0.1, 0.1)},
        "new goal": {"depth_goal": (10, 110)},
        "new plant": {"speed": (3.2, 5.5), "buoyancy": (-0.1, 0.1)},
    }

    def rates(self, state, action, p):
        _, pitch, rate = state
        damping = 0.25 * rate + 2 * rate * abs(rate)
        turning = 0.003 * p.speed**2 * action[0] - 0.02 * np.sin(pitch) - damping
        return p.speed * np.sin(pitch) - p.buoyancy, rate, turning

    @staticmethod
    def strategy(seen):
        sinking = (0.04 * (seen["depth_goal"] - seen["depth"])).clip(-0.8, 0.8) + seen["buoyancy"]
        wanted = sinking / seen["speed"]
        turning = 0.02 * wanted + 0.05 * (wanted - seen["pitch"]) - 0.1 * seen["pitch_rate"]
        return [turning / (0.003 * seen["speed"] ** 2)]

    operator = Operator(strategy, delay=2, tremor=0.025)


class Bicycle(EquationPlant):
    """Must lean into a turn, and so first steer away from it."""

    name, sample_time, steps, batch = "bicycle", 0.02, 600, 1024
    states = (
        State("heading", "rad", start=(-0.1, 0.1), goal=(0.7, 1.1), tolerance=0.06),
        State("lean", "rad", start=(-0.02, 0.02), safe=(-0.7, 0.7)),
        State("lean_rate", "rad/s"),
        State("steer", "rad"),
    )
    actuators = (Actuator("handlebar_rate", -3, 3),)
    parameters = {"speed": 4.0, "height": 0.9, "wind": 0.0}
    inner = ("lean_rate",)
    noise = {"heading": 0.002, "lean": 0.0005, "lean_rate": 0.004, "steer": 0.0005}
    trials = {
        "new start": {"heading": (-1.5, 2.5), "lean": (-0.12, 0.12), "lean_rate": (-0.2, 0.2)},
        "new goal": {"heading_goal": (-2.5, 2.5)},
        "new plant": {"speed": (3.2, 5), "height": (0.75, 1.15), "wind": (-0.2, 0.2)},
    }

    def rates(self, state, action, p):
        _, lean, rate, steer = state
        turning = p.speed * np.tan(steer) / 1.1
        righting = np.cos(lean) * (p.speed * turning + 0.35 * p.speed * action[0])
        return turning, rate, (GRAVITY * np.sin(lean) - righting) / p.height + p.wind, action[0]

    @staticmethod
    def strategy(seen):
        upright = -seen["wind"] * seen["height"] / GRAVITY
        lean, wanted = seen["lean"] - upright, 0.35 * (seen["heading_goal"] - seen["heading"])
        falling = GRAVITY * lean + 8 * (lean - wanted.clip(-0.18, 0.18)) + 4.5 * seen["lean_rate"]
        return [5 * (1.1 * falling / seen["speed"] ** 2 - seen["steer"])]

    operator = Operator(strategy, delay=1, tremor=0.015)


class Fermenter(EquationPlant):
    """A culture that grows on its feed and is washed out by it, held at a sugar level."""

    name, sample_time, steps, batch = "fermenter", 0.1, 400, 1024
    states = (
        State("sugar", "g/l", start=(0.2, 0.5), goal=(1.8, 2.4), tolerance=0.15, safe=(-0.1, 9)),
        State("cells", "g/l", start=(3.5, 4.5), safe=(0.5, 10)),
    )
    actuators = (Actuator("dilution", 0, 0.8),)
    parameters = {"growth": 0.5, "feed": 10.0}
    inner = ("cells",)
    noise = {"sugar": 0.008, "cells": 0.01}
    trials = {
        "new start": {"sugar": (0.1, 4.5), "cells": (2, 5.5)},
        "new goal": {"sugar_goal": (0.6, 4)},
        "new plant": {"growth": (0.38, 0.62), "feed": (8, 12)},
    }

    def rates(self, state, action, p):
        sugar, cells = state
        growing = p.growth * sugar / (1 + abs(sugar)) * cells
        return action[0] * (p.feed - sugar) - 2 * growing, growing - action[0] * cells

    @staticmethod
    def strategy(seen):
        sugar = seen["sugar"]
        eaten = 2 * seen["growth"] * sugar / (1 + abs(sugar)) * seen["cells"]
        return [(eaten + (seen["sugar_goal"] - sugar).clip(-0.8, 0.8)) / (seen["feed"] - sugar)]

    operator = Operator(strategy, delay=2, tremor=0.015)


class Seesaw(EquationPlant):
    """A beam lifted by a propeller that takes time to spin up."""

    name, sample_time, steps, batch = "seesaw", 0.04, 400, 1024
    states = (
        State("tilt", "rad", start=(-0.6, -0.5), goal=(0.1, 0.3), tolerance=0.05, safe=(-1.4, 1.4)),
        State("tilt_rate", "rad/s"),
        State("rotor", start=(0.55, 0.6)),
    )
    actuators = (Actuator("throttle", 0, 1),)
    parameters = {"thrust": 10.0, "weight": 4.0}
    inner = ("tilt_rate", "rotor")
    noise = {"tilt": 0.001, "tilt_rate": 0.004, "rotor": 0.002}
    trials = {
        "new start": {"tilt": (-0.9, 0.8), "tilt_rate": (-0.4, 0.4)},
        "new goal": {"tilt_goal": (-0.9, 0.8)},
        "new plant": {"thrust": (8, 12), "weight": (3, 5)},
    }

    def rates(self, state, action, p):
        tilt, rate, rotor = state
        lifting = p.thrust * rotor**2 - p.weight * np.cos(tilt) - 0.4 * rate
        return rate, lifting, (action[0] - rotor) / 0.3

    @staticmethod
    def strategy(seen):
        lift = 3 * (seen["tilt_goal"] - seen["tilt"]).clip(-0.4, 0.4) - 2.8 * seen["tilt_rate"]
        wanted = np.sqrt((lift + seen["weight"] * np.cos(seen["tilt"])).clip(0) / seen["thrust"])
        return [wanted + 1.2 * (wanted - seen["rotor"])]

    operator = Operator(strategy, delay=2, tremor=0.012)


class Barge(EquationPlant):
    """Slides sideways to a berth by turning against the current, with bow jets on or off."""

    name, sample_time, steps, batch = "barge", 0.5, 500, 1024
    states = (
        State("offset", "m", start=(-1, 1), goal=(12, 16), tolerance=0.8),
        State("drift", "m/s"),
        State("yaw", "rad", start=(-0.03, 0.03), safe=(-0.8, 0.8)),
        State("yaw_rate", "rad/s"),
    )
    actuators = (Actuator("jet", -1, 1, levels=(-1.0, 0.0, 1.0)),)
    parameters = {"current": 1.5, "jet_power": 0.006, "wind": 0.0}
    inner = ("drift", "yaw_rate")
    noise = {"offset": 0.02, "drift": 0.004, "yaw": 0.001, "yaw_rate": 0.0003}
    trials = {
        "new start": {"offset": (-10, 35), "yaw": (-0.15, 0.15)},
        "new goal": {"offset_goal": (-20, 30)},
        "new plant": {"current": (1.1, 2), "jet_power": (0.004, 0.008), "wind": (-0.01, 0.01)},
    }

    def rates(self, state, action, p):
        _, drift, yaw, rate = state
        sliding = 0.2 * (p.current * np.sin(yaw) - drift) + p.wind
        return drift, sliding, rate, p.jet_power * action[0] - 0.1 * rate

    @staticmethod
    def strategy(seen):
        speed = (0.04 * (seen["offset_goal"] - seen["offset"])).clip(-0.3, 0.3)
        wanted = (1.5 * speed - 0.5 * seen["drift"] - 5 * seen["wind"]) / seen["current"]
        return [30 * (wanted - seen["yaw"]) - 110 * seen["yaw_rate"]]

    operator = Operator(strategy, delay=2, tremor=0.12)


PLANTS = (Submarine(), Bicycle(), Fermenter(), Seesaw(), Barge())
