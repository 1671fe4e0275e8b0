"""Dynamics as stored points, to which a linear model is fitted afresh at every step.

The points hold only what a plain guess, `drift + gains @ pushes`, gets wrong. So wherever they
leave a slope open, as the points of a closed loop often do, the guess stands.
"""

import math
from collections.abc import Iterator

from msgspec import Struct

from skillclone.dynamics.model import Response
from skillclone.dynamics.regression import Row, local_fit
from skillclone.dynamics.stepping import effective
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr, all_of, call, minus, product, total
from skillclone.program.builder import Builder

_FAR = 1e3  # times the reach: where an empty place of the buffer lies


class Axis(Struct, frozen=True):
    """A quantity by which nearness is judged, in units of `scale` from `centre`."""

    expr: Expr
    centre: float = 0.0
    scale: float = 1.0

    def scaled(self) -> Expr:
        return call("div", minus(self.expr, self.centre), self.scale)


class Lever(Struct, frozen=True):
    """An action as the model sees it: one *push*, in units of `scale` from `centre`.

    If its `levels` have no order, there is instead a push of 0 or 1 for each but the first.
    """

    response: Response
    centre: float = 0.0
    scale: float = 1.0
    levels: tuple[float, ...] = ()

    @property
    def last(self) -> Expr:
        return call("previous", self.response.action)

    def pushes(self, action: Expr) -> list[Expr]:
        if self.levels:
            return [call("eq", action, level) for level in self.levels[1:]]
        return [Axis(action, self.centre, self.scale).scaled()]

    def arrived(self) -> list[Expr]:
        """The pushes that were in effect over the step just ended."""
        return [effective(self.response, push) for push in self.pushes(self.last)]


class Outcome(Struct, frozen=True):
    """What the model predicts of a step. A step later, it is seen as `observed`.

    `drift` and `gains`, one for each push, are the plain guess. `scale` is its usual size.
    """

    observed: Expr
    drift: Expr
    gains: tuple[float, ...]
    scale: float = 1.0


class LocalModel(Struct, frozen=True):
    """A local linear model of the `outcomes` in the `axes` and the `levers`.

    Attributes:
        points: Those from the logs, as `newest` gives them. They are never forgotten.
        capacity: How many of the latest steps are stored besides.
        neighbours: How many points each fit rests on.
        ridge: How firmly the slopes are held to the plain guess.
        reach: A step with any scaled value beyond this has run away, and is not stored.
    """

    axes: tuple[Axis, ...]
    levers: tuple[Lever, ...]
    outcomes: tuple[Outcome, ...]
    points: tuple[tuple[float, ...], ...]
    capacity: int
    neighbours: int
    ridge: float
    reach: float

    @property
    def pushes(self) -> list[Expr]:
        return [push for lever in self.levers for push in lever.arrived()]

    @property
    def width(self) -> int:
        return len(self.axes) + len(self.pushes) + len(self.outcomes)

    @property
    def operations(self) -> int:
        """A bound on the size of the unrolled fit."""
        count = len(self.points) + self.capacity
        return count * ((self.width + 3) ** 2 + count.bit_length() ** 2) + self.width**3

    def check(self) -> None:
        """Raise `ControllerError` unless the parts fit together."""
        parts: list[Axis | Lever | Outcome] = [*self.axes, *self.levers, *self.outcomes]
        sizes = [self.ridge, self.reach, *(each.scale for each in parts)]
        if not (self.axes and self.levers and self.outcomes):
            raise ControllerError("A local model needs an axis, a lever and an outcome.")
        if not all(0 < size < math.inf for size in sizes):
            raise ControllerError("A local model's scales, ridge and reach must be positive.")
        if self.capacity < 0 or not 0 < self.neighbours <= len(self.points):
            raise ControllerError("A local model needs a point for each of its neighbours.")
        if {len(each.gains) for each in self.outcomes} != {len(self.pushes)}:
            raise ControllerError("A local model needs one gain for each push of its levers.")
        if {len(point) for point in self.points} != {self.width}:
            raise ControllerError(f"Each point of this local model needs {self.width} numbers.")

    def newest(self) -> Iterator[Expr]:
        """The step just ended as a point: where it began, its pushes, and the guess's errors."""
        yield from (call("previous", axis.scaled()) for axis in self.axes)
        yield from (pushes := self.pushes)
        for outcome in self.outcomes:
            pushed = map(product, zip(outcome.gains, pushes, strict=True))
            drift = outcome.drift and call("previous", outcome.drift)
            yield call("div", minus(outcome.observed, total([drift, *pushed])), outcome.scale)

    def lower(self, builder: Builder) -> list[list[Expr]]:
        """For each outcome, in units of its scale: its value with no push, and then its gains."""
        query = [
            builder.let("here", call("clip", axis.scaled(), -self.reach, self.reach))
            for axis in self.axes
        ]
        points = [*self.points, *self._latest(builder)]
        fits = local_fit(builder, points, query, len(self.outcomes), self.neighbours, self.ridge)
        return [
            [
                builder.let("local", total([call("div", guess, outcome.scale), correction]))
                for guess, correction in zip(
                    (outcome.drift, *outcome.gains), (fit[0], *fit[1 + len(query) :]), strict=True
                )
            ]
            for outcome, fit in zip(self.outcomes, fits, strict=True)
        ]

    def _latest(self, builder: Builder) -> Iterator[Row]:
        """The buffer, newest first. A sound step moves each point on, and the oldest drops out."""
        incoming = [builder.let("newest", value) for value in self.newest()]
        begun = builder.remember(builder.fresh("begun"), 0.0, 1.0)
        within = (call("le", call("abs", value), self.reach) for value in incoming)
        sound = builder.let("sound", all_of([begun, *within]))
        for _ in range(self.capacity):
            point = [builder.fresh("point") for _ in incoming]
            held = [builder.remember(builder.fresh("stored"), _FAR * self.reach, p) for p in point]
            for name, new, old in zip(point, incoming, held, strict=True):
                builder.assign(name, call("where", sound, new, old))
            yield point
            incoming = held
