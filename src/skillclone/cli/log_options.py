"""The command-line forms of `LogOptions`, shared by every command that reads logs."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Annotated, Any, get_args

import typer

from skillclone.cli.help import COLUMNS, FILES, MAIN
from skillclone.cli.pairs import pairs
from skillclone.errors import OptionError
from skillclone.logs.options import FLAGS

_Many = list[str] | None
_One = str | None

# For each option: its type, the placeholder for its value, and its help.
_FORMS: dict[str, tuple[Any, str | None, str]] = {
    "actions": (_Many, "COL", "What the operator moved; or NAME=change(COL). Repeatable."),
    "goals": (_Many, "STATE=COL|NUMBER", "Where a state should go. Repeatable."),
    "time": (_One, "COL", "The column of times or timestamps."),
    "episode": (_One, "COL", "The column that labels episodes. Each file is at least one."),
    "reward": (_One, "COL", "The column of rewards, which rank episodes."),
    "states": (_Many, "COL", "Use only these columns. Repeatable."),
    "disturbances": (
        _Many,
        "COL",
        "An outside input: read, never predicted or steered. Repeatable.",
    ),
    "ignore": (_Many, "COL", "Do not use this column. Repeatable."),
    "angles": (
        _Many,
        "COL[=PERIOD]",
        "A state that wraps: at 2 pi, or at a period such as 360. Repeatable.",
    ),
    "limits": (_Many, "COL=LOW:HIGH", "An actuator's range, if not that of the logs. Repeatable."),
    "discrete": (_Many, "COL", "An action that takes only its logged values. Repeatable."),
    "continuous": (_Many, "COL", "An action that takes any value in its range. Repeatable."),
    "names": (_One, "A,B,...", "Column names for an array or a file without a header."),
    "where": (_Many, "TEST", "Keep only rows that pass, such as \"mode == 'MAN'\". Repeatable."),
    "state_after_action": (bool | None, None, "Which state a row holds. Default: detected."),
    "sample_time": (float | None, "TIME", "The time between rows. Timed logs are resampled."),
    "tag": (_One, "COL", "In a log with one reading a row, the column that names the signal."),
    "sheet": (_One, "NAME", "The one sheet of a workbook to read."),
    "decimal": (_One, "MARK", "The decimal mark, . or , where a file leaves it open."),
    "day_first": (bool | None, None, "How to read 3/4/2024, where a file leaves it open."),
    "time_unit": (_One, "s|min|d", "What the time counts, where a file leaves it open."),
}
_FOREMOST = {"actions", "goals", "time", "angles", "limits"}
_ABOUT_FILES = {
    "names",
    "state_after_action",
    "sample_time",
    "tag",
    "sheet",
    "decimal",
    "day_first",
    "time_unit",
}


def with_log_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `log_options: LogOptions` parameter with one option for each key.

    The dict that the command receives holds only the options that were given. To list them
    all in one section of the help, write the type as `Annotated[LogOptions, section]`.
    """
    signature = inspect.signature(command, eval_str=True)
    parameters = []
    for parameter in signature.parameters.values():
        forms = [parameter]
        if parameter.name == "log_options":
            _, *section = get_args(parameter.annotation) or [None]
            forms = [_parameter(key, *section) for key in _FORMS]
        parameters += [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in forms]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        typed = {key: arguments.pop(key) for key in _FORMS}
        given = {key: value for key, value in typed.items() if value not in (None, [])}
        given |= {key: parse(given[key]) for key, parse in _PARSERS.items() if key in given}
        command(**arguments, log_options=given)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _parameter(key: str, section: str = "") -> inspect.Parameter:
    kind, placeholder, text = _FORMS[key]
    section = section or (MAIN if key in _FOREMOST else FILES if key in _ABOUT_FILES else COLUMNS)
    option = typer.Option(
        FLAGS[key], metavar=placeholder, help=text, show_default=False, rich_help_panel=section
    )
    return inspect.Parameter(
        key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option]
    )


def _goals(texts: list[str]) -> dict[str, str | float]:
    goals: dict[str, str | float] = {}
    for text in texts:
        # A name may itself open with "=".
        split = text.find("=", 1)
        state, goal = text[:split].strip(), text[split + 1 :].strip()
        if split < 0 or not goal:
            raise OptionError(f"Write --goal as STATE=COLUMN or STATE=NUMBER, not {text!r}.")
        if state in goals:
            raise OptionError(f"{state!r} is given two goals.")
        try:
            goals[state] = float(goal)
        except ValueError:
            goals[state] = goal
    return goals


def _angles(texts: list[str]) -> list[str] | dict[str, float | None]:
    periods: dict[str, float | None] = {}
    for text in texts:
        name, _, period = (part.strip() for part in text.rpartition("="))
        try:
            periods[name or text] = (
                (math.tau if period == "2pi" else float(period)) if name else None
            )
        except ValueError:  # the "=" is part of the name
            periods[text] = None
    return texts if set(periods.values()) == {None} else periods


def _span(text: str) -> tuple[float, float]:
    low, high = map(float, text.split(":"))
    return low, high


_PARSERS: dict[str, Callable[[Any], object]] = {
    "goals": _goals,
    "angles": _angles,
    "limits": lambda texts: pairs("--limit", "COLUMN=LOW:HIGH", texts, _span),
}
