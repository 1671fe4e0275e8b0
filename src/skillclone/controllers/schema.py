"""What a controller reads and what it moves."""

from itertools import pairwise

from msgspec import Struct

from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr, call
from skillclone.expr.numbers import rounded


class Sensor(Struct, frozen=True):
    """A column that the controller reads, with the range that the logs covered."""

    name: str
    low: float
    high: float
    unit: str = ""


class Actuator(Struct, frozen=True):
    """A column that the controller sets.

    A discrete actuator has ascending `levels`. If the logs held words, those are its `labels` and
    the levels are 0, 1, ... `start` is the value it is taken to hold before the first step.
    """

    name: str
    low: float
    high: float
    start: float = 0.0
    levels: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    unit: str = ""

    def __post_init__(self) -> None:
        if not self.low <= self.high:
            raise ControllerError(f"The limits of {self.name!r} are the wrong way round.")
        if any(low >= high for low, high in pairwise(self.levels)):
            raise ControllerError(f"The levels of {self.name!r} do not ascend.")
        if self.labels and self.levels != tuple(range(len(self.labels))):
            raise ControllerError(f"The labels of {self.name!r} do not match its levels.")

    def limited(self, wish: str) -> Expr:
        """What the actuator delivers for `wish`: the nearest value that it can take."""
        if not self.levels:
            return call("clip", wish, self.low, self.high)
        nearest: Expr = wish  # reached only by NaN, which must stay visible as a fault
        nearest = call("where", call("eq", wish, wish), self.levels[-1], nearest)
        for low, high in reversed(list(pairwise(self.levels))):
            middle = rounded(low / 2 + high / 2, (high - low) * 1e-9)
            nearest = call("where", call("le", wish, middle), low, nearest)
        return nearest

    def logged(self, level: float) -> float | str:
        """A discrete level as the logs held it: a word, a whole number, or any other number."""
        if self.labels:
            return self.labels[int(level)]
        return int(level) if float(level).is_integer() else level
