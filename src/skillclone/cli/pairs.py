"""Options of the form NAME=VALUE."""

from collections.abc import Callable
from typing import TypeVar

from skillclone.errors import OptionError

Value = TypeVar("Value")

SETTING = "NAME=NUMBER|LOW:HIGH"
BUILT_IN = "ice-cube, cart-pole, crane, acrobot"
PLANTS = f"{BUILT_IN}, gym:ID, model.fmu or file.py:object."


def pairs(
    flag: str, form: str, texts: list[str] | None, read: Callable[[str], Value]
) -> dict[str, Value]:
    found = {}
    for text in texts or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if name in found:
            raise OptionError(f"{flag} names {name!r} twice.")
        try:
            found[name] = read(value)
        except ValueError:
            name = ""
        if not name:
            raise OptionError(f"Write {flag} as {form}, not {text!r}.")
    return found


def plant_settings(texts: list[str] | None, flag: str = "--set") -> dict[str, tuple[float, float]]:
    return pairs(flag, SETTING, texts, _number_or_range)


def _number_or_range(text: str) -> tuple[float, float]:
    low, colon, high = text.partition(":")
    return float(low), float(high if colon else low)
