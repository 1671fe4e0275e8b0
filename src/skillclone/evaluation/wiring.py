"""Connects a controller's columns to a plant's."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.batch import Runs
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.errors import PlantError, unknown
from skillclone.plants.operator import Policy, Readings
from skillclone.plants.plant import Plant

_TIME_TOLERANCE = 0.01  # logged clocks jitter


@dataclass(frozen=True)
class Wiring:
    """A controller, connected.

    Attributes:
        sources: For each input, the state or condition that feeds it.
        sinks: For each action, the position of the plant's actuator.
        goals: For each of the plant's states that the controller has a goal for, that goal.
    """

    controller: Controller
    sources: tuple[str, ...]
    sinks: tuple[int, ...]
    goals: Mapping[str, str | float]

    def driven(self, plant: Plant) -> set[str]:
        """The names of the plant's actuators that the controller sets."""
        return {plant.actuators[sink].name for sink in self.sinks}

    def supplied(self, plant: Plant) -> set[str]:
        """The names that hold one value for a whole episode: set-points, and actuators held."""
        set_points = {goal for goal in self.goals.values() if isinstance(goal, str)}
        names = {*self.sources, *set_points, *(each.name for each in plant.actuators)}
        return names - self.driven(plant) - {state.name for state in plant.states}

    def policy(self, plant: Plant, seeds: Sequence[int]) -> Policy:
        """The controller at the start of one episode for each seed."""
        runs = Runs(self.controller, len(seeds))
        held = [at for at in range(len(plant.actuators)) if at not in self.sinks]
        recodings = {
            sink: [plant.actuators[sink].labels.index(label) for label in actuator.labels]
            for sink, actuator in zip(self.sinks, self.controller.actuators, strict=True)
            if actuator.labels
        }

        def act(readings: Readings) -> Array:
            inputs = np.array([readings[name] for name in self.sources]).reshape(-1, len(seeds))
            actions = np.empty((len(plant.actuators), len(seeds)))
            actions[list(self.sinks)] = runs.act(inputs)
            for sink in held:
                actions[sink] = readings[plant.actuators[sink].name]
            for sink, levels in recodings.items():
                actions[sink] = np.interp(actions[sink], range(len(levels)), levels)  # keeps NaN
            return actions

        return act


def wire(controller: Controller, plant: Plant, given: Collection[str]) -> Wiring:
    """Match by name, in any letter case. `given` names the values that the user supplies."""
    states = [state.name for state in plant.states]
    own = list(dict.fromkeys([*states, *plant.ranges]))
    offered = {*own, *given}
    goals = {found: goal for name, goal in controller.goals if (found := match(name, states))}
    # Whatever the logs called a state's set-point, it is the plant's set-point for that state.
    set_points = {goals[state]: column for state, column in plant.goals.items() if state in goals}

    def source(name: str) -> str:
        if found := set_points.get(name) or match(name, own) or match(name, given):
            return found
        raise PlantError(
            f"The controller reads {name!r}, which {plant.name} lacks. "
            f"It has: {', '.join(map(repr, own))}. To supply a value, set it: --set {name}=..."
        )

    sources = {name: source(name) for name in controller.inputs}
    goals = {
        state: sources.get(goal, goal) if isinstance(goal, str) else goal
        for state, goal in goals.items()
        if not isinstance(goal, str) or goal in sources or goal in offered
    }
    sinks = tuple(_sink(actuator, plant) for actuator in controller.actuators)
    for at, actuator in enumerate(plant.actuators):
        if at not in sinks and actuator.name not in offered:
            raise PlantError(
                f"The controller does not set {actuator.name!r}, which {plant.name} needs. "
                f"To hold it still, set it: --set {actuator.name}=..."
            )
    return Wiring(controller, tuple(sources.values()), sinks, goals)


def check_units(wiring: Wiring, plant: Plant) -> Iterator[str]:
    """Refuses a sample time that is surely wrong, and yields a note on what only may be."""
    controller = wiring.controller
    if not same_pace(controller.sample_time, plant.sample_time):
        clash = (
            f"The controller acts every {controller.sample_time:g} time units, "
            f"but {plant.name} steps every {plant.sample_time:g}."
        )
        if plant.named:
            raise PlantError(
                f"{clash} Learn with --time in the plant's unit, "
                f"and with --sample-time {plant.sample_time:g}."
            )
        if 1 not in (controller.sample_time, plant.sample_time):  # 1 stands for no known time
            yield f"{clash} It was run once a step."
    units = {state.name: state.unit for state in plant.states}
    theirs = [units.get(source, "") for source in wiring.sources]
    theirs += [plant.actuators[sink].unit for sink in wiring.sinks]
    ours: list[Sensor | Actuator] = [*controller.sensors, *controller.actuators]
    for column, unit in zip(ours, theirs, strict=True):
        if column.unit and unit and column.unit != unit:
            yield f"The controller takes {column.name!r} in {column.unit}, but the plant in {unit}."


def match(name: str, names: Collection[str]) -> str | None:
    """`name` as `names` spells it."""
    if name in names:
        return name
    alike = [each for each in names if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def same_pace(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=_TIME_TOLERANCE)


def _sink(actuator: Actuator, plant: Plant) -> int:
    names = [each.name for each in plant.actuators]
    found = match(actuator.name, names)
    if found is None:
        raise PlantError(f"In {plant.name}: {unknown('actuator', actuator.name, names)}")
    sink = plant.actuators[names.index(found)]
    if actuator.labels:
        fits = set(actuator.labels) <= set(sink.labels)
    else:
        fits = not sink.levels or (
            bool(actuator.levels) and set(actuator.levels) <= set(sink.levels)
        )
    if not fits:
        raise PlantError(
            f"The controller sets {actuator.name!r} to {_values(actuator)}, "
            f"but {plant.name} takes {_values(sink)}."
        )
    return names.index(found)


def _values(actuator: Actuator) -> str:
    if actuator.levels:
        return "one of " + ", ".join(repr(actuator.logged(level)) for level in actuator.levels)
    return f"any number from {actuator.low:g} to {actuator.high:g}"
