"""Between Gymnasium's spaces and a plant's columns of numbers."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.observations import element_names, parts_of
from skillclone.controllers.schema import Actuator
from skillclone.errors import PlantError
from skillclone.extras import import_extra

if TYPE_CHECKING:
    from gymnasium import spaces
else:
    spaces = import_extra("gymnasium.spaces", "gym")


class Levels(spaces.Discrete):
    """Consecutive whole levels, numbered from 0 as `numbered_levels` does it.

    The levels themselves are members too, so a controller in the plant's units can act in it.
    """

    def __init__(self, levels: Sequence[float]) -> None:
        super().__init__(len(levels))
        self.levels = tuple(map(int, levels))

    def contains(self, x: Any) -> bool:
        return super().contains(x) or (np.shape(x) == () and x in self.levels)


def is_nested(space: Any) -> bool:
    return isinstance(space, spaces.Dict | spaces.Tuple)


def observation_names(space: Any) -> list[str]:
    """The name of each number in an observation: in a nested one, as a Minari dataset's logs."""
    if not is_nested(space):
        return element_names("observation", _shape(space) or (1,))
    parts = parts_of(_unpacked(space), "observation")
    return [name for path, part in parts for name in element_names(path, _shape(part))]


def as_row(observation: Any, space: Any) -> Array:
    """The numbers of an observation in the space's order. A discrete part is one number."""
    if not is_nested(space):
        return np.array(observation, dtype=float).ravel()
    return np.concatenate([as_row(observation[key], part) for key, part in _keyed(space)])


def as_observation(row: Array, space: Any) -> Any:
    """The inverse of `as_row`: the structure, shapes and types that the environment gave."""
    numbers = iter(row)

    def rebuilt(part: Any) -> Any:
        if isinstance(part, spaces.Dict):
            return {key: rebuilt(each) for key, each in _keyed(part)}
        if isinstance(part, spaces.Tuple):
            return tuple(map(rebuilt, part.spaces))
        return cast(np.fromiter(numbers, float, int(np.prod(part.shape))), part)

    return rebuilt(space)


def flattened(observation: Any, space: Any) -> Array:
    """As `as_row`, but a nested discrete part is one-hot, as Gymnasium flattens it."""
    flat = spaces.flatten(space, observation) if is_nested(space) else observation
    return np.array(flat, dtype=float).ravel()


def cast(numbers: Array, space: Any) -> Any:
    """`numbers` in the shape and type of `space`; the nearest whole ones if it needs those."""
    nearest = numbers if np.issubdtype(space.dtype, np.floating) else np.rint(numbers)
    typed = nearest.reshape(space.shape).astype(space.dtype)
    return typed[()] if isinstance(space, spaces.Discrete) else typed


def actuators_of(space: Any) -> tuple[Actuator, ...]:
    """An actuator for each number of an action."""
    lows: Any
    highs: Any
    if isinstance(space, Levels):
        levels = sorted({*space.levels, *range(len(space.levels))})
        return (Actuator("action_0", levels[0], levels[-1], levels=tuple(levels)),)
    if isinstance(space, spaces.Box):
        lows, highs = space.low, space.high
    elif isinstance(space, spaces.Discrete):
        lows, highs = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        lows, highs = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        lows, highs = np.zeros(space.shape, dtype=int), np.ones(space.shape, dtype=int)
    else:
        raise PlantError(f"A controller cannot act in the space {space}. Flatten it first.")
    continuous = isinstance(space, spaces.Box)
    return tuple(
        Actuator(
            f"action_{index}", low, high, levels=() if continuous else (*range(low, high + 1),)
        )
        for index, (low, high) in enumerate(np.c_[np.ravel(lows), np.ravel(highs)].tolist())
    )


def _keyed(space: Any) -> Iterator[tuple[Any, Any]]:
    return iter(space.spaces.items()) if isinstance(space, spaces.Dict) else enumerate(space.spaces)


def _unpacked(space: Any) -> Any:
    """Nested spaces as plain dicts."""
    return {key: _unpacked(part) for key, part in _keyed(space)} if is_nested(space) else space


def _shape(space: Any) -> tuple[int, ...]:
    if space.shape is None:
        raise PlantError(
            f"A controller cannot read the space {space}, which has no fixed shape. "
            "Leave it out, as with gymnasium.wrappers.FilterObservation."
        )
    return space.shape
