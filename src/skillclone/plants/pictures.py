"""How a plant looks: a few flat shapes in its own units, with y upwards."""

import math
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Moment = Mapping[str, float]  # each state, set-point, parameter and action at one time
Spot = tuple[float, float]
Tone = Literal["scenery", "structure", "goal", "machine", "load"]  # the last two are what moves


class Shape(Struct, frozen=True):
    """`size` is a line's width or a disc's radius. Whoever draws it gives each tone a colour."""

    kind: Literal["line", "polygon", "disc"]
    tone: Tone
    points: tuple[Spot, ...]
    size: float = 0.0


class Picture(Struct, frozen=True):
    """`shapes` go from back to front. The view spans all of the `framed` points.

    Give the same shapes in the same order at every moment, so that they can glide between steps.
    """

    framed: tuple[Spot, ...]
    shapes: tuple[Shape, ...]


def line(tone: Tone, width: float, *points: Spot) -> Shape:
    return Shape("line", tone, points, width)


def disc(tone: Tone, centre: Spot, radius: float) -> Shape:
    return Shape("disc", tone, (centre,), radius)


def polygon(tone: Tone, *points: Spot) -> Shape:
    return Shape("polygon", tone, points)


def box(tone: Tone, centre: Spot, width: float, height: float) -> Shape:
    (x, y), across, up = centre, width / 2, height / 2
    left, right = x - across, x + across
    return polygon(tone, (left, y - up), (right, y - up), (right, y + up), (left, y + up))


def hanging(pivot: Spot, length: float, angle: float) -> Spot:
    """The far end of a rod at `angle` radians anticlockwise from straight down."""
    return pivot[0] + length * math.sin(angle), pivot[1] - length * math.cos(angle)
