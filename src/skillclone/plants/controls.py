"""How a person works a plant's actuators from the keyboard."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from skillclone.controllers.schema import Actuator

# Keys go by their `KeyboardEvent.code`. Each pair holds the key for less, then the key for more.
_PAIRS = (
    ("ArrowLeft", "ArrowRight"),
    ("ArrowDown", "ArrowUp"),
    *((f"Key{less}", f"Key{more}") for less, more in ("AD", "SW", "JL", "KI", "FH", "GT")),
)
_CHOICES = ("ArrowLeft", "ArrowUp", "ArrowRight", "ArrowDown", *(f"Digit{n}" for n in range(1, 10)))


class Key(Struct, frozen=True):
    """While it is held, the actuator goes to `value`. With no `code`, only a pointer presses it."""

    code: str
    label: str
    value: float


class Control(Struct, frozen=True):
    """The keys of one actuator. With none held it returns to `rest`, or without one stays put."""

    keys: tuple[Key, ...]
    rest: float | None = None


def usual_controls(actuators: Sequence[Actuator]) -> Iterator[Control]:
    """A control for each actuator, going by its range or levels alone."""
    for actuator, pair in zip(actuators, chain(_PAIRS, [("", "")] * len(actuators)), strict=False):
        levels = actuator.levels
        if len(levels) > 3:
            codes = chain(_CHOICES if len(actuators) == 1 else (), [""] * len(levels))
            yield Control(_keys(actuator, [*codes], levels[1:]), levels[0])
        elif levels:
            rest = levels[1] if len(levels) == 3 else None
            yield Control(_keys(actuator, pair, (levels[0], levels[-1])), rest)
        else:
            ends = [actuator.low, actuator.high]
            rest = min(max(actuator.start, actuator.low), actuator.high)
            reach = [end if math.isfinite(end) else rest + math.copysign(1, end) for end in ends]
            yield Control(_keys(actuator, pair, reach), rest)


def described_controls(actuators: Sequence[Actuator], manual: str) -> tuple[Control, ...]:
    """The usual controls, with one discrete action's keys named as an environment's `manual` does.

    Gymnasium's docstrings list the levels under "Action Space", as in "- 0: Push left".
    """
    controls = tuple(usual_controls(actuators))
    section = manual.partition("# Action Space")[2].partition("#")[0]
    names = dict(re.findall(r"^\s*[-|] *(\d+) *[:|] *([^|\n]*[^|\s])", section, re.MULTILINE))
    if len(controls) != 1 or not actuators[0].levels:
        return controls
    keys = (replace(key, label=names.get(key.label, key.label)) for key in controls[0].keys)
    return (replace(controls[0], keys=tuple(keys)),)


def _keys(actuator: Actuator, codes: Sequence[str], values: Sequence[float]) -> tuple[Key, ...]:
    return tuple(
        Key(code, str(actuator.logged(value)) if actuator.labels else f"{value:.4g}", value)
        for code, value in zip(codes, values, strict=False)
    )
