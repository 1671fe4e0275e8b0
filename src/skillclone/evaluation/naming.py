"""Gives a Gymnasium environment's observations and actions the controller's names."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import product

from msgspec import structs

from skillclone.controllers.controller import Controller
from skillclone.controllers.observations import match_elements
from skillclone.errors import PlantError
from skillclone.evaluation.wiring import match
from skillclone.plants.plant import Plant
from skillclone.wording import counted, listed


def named_after(
    controller: Controller, plant: Plant, given: Collection[str]
) -> tuple[Plant, list[str]]:
    """A copy of the plant under the controller's names, and notes on a match that may be wrong.

    The parts of a dict or tuple match by name where the columns have their names, and all else
    matches in order. `given` names columns that the user supplies.
    """
    columns = list(controller.columns or controller.inputs)
    # A plain array has no parts: the numbers in its states' names say nothing of what they are.
    parts = {key: state.name for state in plant.states if (key := state.name.partition(".")[2])}
    by_name = {column: parts[key] for column, key in match_elements(columns, parts).items()}
    set_points = {goal for _, goal in controller.goals if isinstance(goal, str)}
    # The logs may also hold set-points and outside inputs that the environment does not show.
    choices = [
        [name for name in columns if not match(name, left_out)]
        for left_out in ((), given, set_points, {*set_points, *given})
    ]
    flat = plant.flattened() if parts else plant
    for shown, layout in product(choices, (plant, flat)):
        in_order = dict(zip(shown, layout.columns, strict=False))
        if len(shown) == len(layout.states) and by_name.items() <= in_order.items():
            guessed = [f"{name!r} as {in_order[name]}" for name in shown if name not in by_name]
            note = f"Matched in order, not by name: {', '.join(guessed)}."
            is_doubtful = parts and guessed and shown != flat.columns
            return _renamed(controller, layout, in_order), [note] if is_doubtful else []
    if not by_name:
        states = [name for name in columns if name not in set_points]
        raise _miscount(plant, "observation", states, len(plant.states))
    return _renamed(controller, plant, by_name), []


def _renamed(controller: Controller, plant: Plant, states: Mapping[str, str]) -> Plant:
    """`states` holds the plant's state for each of the controller's columns that has one."""
    if len(controller.actions) != len(plant.actuators):
        raise _miscount(plant, "action", controller.actions, len(plant.actuators))
    ours = {state: column for column, state in states.items()}
    names = [ours.get(state.name, state.name) for state in plant.states]
    renamed = copy(plant)
    renamed.states = tuple(
        replace(state, name=name, angle=name in controller.angles)
        for state, name in zip(plant.states, names, strict=True)
    )
    renamed.actuators = tuple(
        structs.replace(actuator, name=name)
        for actuator, name in zip(plant.actuators, controller.actions, strict=True)
    )
    return renamed


def _miscount(plant: Plant, kind: str, ours: Sequence[str], theirs: int) -> PlantError:
    return PlantError(
        f"An {kind} of {plant.name} holds {counted(theirs, 'value')}, but the controller's logs "
        f"had {len(ours)}: {listed(ours, len(ours))}. They are matched in order."
    )
