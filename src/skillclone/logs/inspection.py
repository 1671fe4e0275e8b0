"""What was understood of some logs, and the command that would learn from them."""

import os
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any, Unpack

import numpy as np

from skillclone.errors import LogError, OptionError
from skillclone.expr.printing import format_expr
from skillclone.logs.actions import as_logged
from skillclone.logs.demonstrations import Demonstrations
from skillclone.logs.excitation import excitation
from skillclone.logs.formats.sizes import within_memory
from skillclone.logs.guessing import (
    guess_roles,
    guess_structure,
    is_named_like_a_setting,
    is_named_like_an_action,
)
from skillclone.logs.names import find_parts, given
from skillclone.logs.notes import Notes
from skillclone.logs.options import FLAGS, LogOptions, LogSource
from skillclone.logs.reading import interpret, read_logs
from skillclone.logs.roles import check_options
from skillclone.logs.sources import items_of, load_tables
from skillclone.logs.table import Column, Table
from skillclone.logs.timing.clocks import with_clocks
from skillclone.logs.timing.joining import widened
from skillclone.wording import aligned, bulleted, counted, listed, printable


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    role: str
    unit: str
    values: str


@dataclass(frozen=True)
class Inspection:
    """Print it for the whole account.

    Attributes:
        columns: Each column's role, unit and range.
        options: The options that were given, and those that were guessed.
        guessed: Which of the options were guessed.
        logs: The logs as read under those options, or None if they cannot be.
        notes: What was left out, changed or assumed; or why the logs cannot be read.
        excitation: Whether the logs vary enough to learn from.
        command: A command that learns under those options; for logs in memory, a Python call.
    """

    columns: tuple[ColumnSummary, ...]
    options: LogOptions
    guessed: tuple[str, ...]
    logs: Demonstrations | None
    notes: tuple[str, ...]
    excitation: tuple[str, ...]
    command: str

    @property
    def unsure(self) -> tuple[str, ...]:
        """The actions that were guessed from nothing but their place among the columns."""
        guessed = given(self.options, "actions") if "actions" in self.guessed else []
        return tuple(name for name in guessed if not is_named_like_an_action(name))

    def __str__(self) -> str:
        columns = [
            replace(c, role=f"{c.role}?") if c.name in self.unsure else c for c in self.columns
        ]
        parts = [[_size(self.logs)] if self.logs else [], _column_lines(columns)]
        parts += [_section("In reading", self.notes), _section("Excitation", self.excitation)]
        if self.unsure:
            doubt = (
                f"No column is named like an action, so taking {listed(self.unsure)} is only a "
                "guess from the order of the columns. Name what the operator moved with --action."
            )
            parts.append(_section("Unsure", (doubt,)))
        if self.command:
            flags = ", ".join(FLAGS[key] for key in self.guessed)
            advice = (
                f"To learn, check what was guessed ({flags}) and run:" if flags else "To learn:"
            )
            parts.append([advice, f"  {printable(self.command)}"])
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    __repr__ = __str__


@within_memory()
def inspect(logs: LogSource, **options: Unpack[LogOptions]) -> Inspection:
    """Say how `read_logs` understands `logs`. Roles that `options` leave open are guessed."""
    items = items_of(logs)
    if items and all(isinstance(item, Demonstrations) for item in items):
        ready = read_logs(items, **options)
        held = Table(
            "", {n: Column(x, unit=ready.units.get(n, "")) for n, x in ready.table.items()}
        )
        return Inspection(
            _summaries(held, ready, {}), {}, (), ready, ready.notes, tuple(excitation(ready)), ""
        )
    check_options(options)
    notes = Notes()
    tables = load_tables(items, as_logged(options), notes)
    guesses = guess_structure(tables[0], options)
    logged = as_logged(options | guesses)
    timed = with_clocks(tables, logged, Notes())
    table = widened(timed, logged, Notes(), is_named_like_a_setting)[0]
    guesses |= guess_roles(table, options | guesses)
    chosen = options | guesses
    try:
        if not given(chosen, "actions"):
            raise LogError("No column looks like an action. Name one with --action.")
        read = interpret(tables, chosen, notes)
    except (LogError, OptionError) as error:
        if given(options, "actions"):
            raise
        said = (*notes, f"With the roles shown, the logs cannot be learned from. {error}")
        return Inspection(
            _summaries(table, None, chosen), chosen, tuple(guesses), None, said, (), ""
        )
    summaries, sentences = _summaries(table, read, chosen), tuple(excitation(read))
    return Inspection(
        summaries, chosen, tuple(guesses), read, read.notes, sentences, _command(items, chosen)
    )


def _summaries(
    table: Table, logs: Demonstrations | None, options: LogOptions
) -> tuple[ColumnSummary, ...]:
    roles = {table.clock: "time", table.reward: "reward"}
    for key, role in (("actions", "action"), ("episode", "episode"), ("reward", "reward")):
        roles |= {p: role for name in given(options, key) for p in find_parts(name, table.columns)}
    values = {name: _values(column) for name, column in table.columns.items()}
    if logs:
        values |= {name: _values(Column(column)) for name, column in logs.table.items()}
        roles |= dict.fromkeys(logs.states, "state")
        roles |= dict.fromkeys((*logs.angles, *logs.periods), "angle")
        roles |= dict.fromkeys(logs.disturbances, "disturbance")
        for state, goal in logs.goals.items():
            if isinstance(goal, str):
                roles[goal] = f"set-point of {state}"
        for actuator in logs.actuators:
            roles[actuator.name] = f"{'discrete' if actuator.levels else 'continuous'} action"
            if actuator.levels:
                values[actuator.name] = listed(map(actuator.logged, actuator.levels))
    if table.clock and table.time is not None:
        values[table.clock] = f"spans {np.nanmax(table.time) - np.nanmin(table.time):g}"
    units = {name: column.unit for name, column in table.columns.items()}
    return tuple(
        ColumnSummary(name, roles.get(name, "not used" if logs else ""), units.get(name, ""), each)
        for name, each in values.items()
    )


def _values(column: Column) -> str:
    numbers = column.numbers[np.isfinite(column.numbers)]
    if column.is_text or not len(numbers):
        return textwrap.shorten(listed(column.take(slice(1000)).labels()[1]), 50) or "blank"
    low, high = numbers.min(), numbers.max()
    return f"always {low:g}" if low == high else f"{low:g} to {high:g}"


def _size(logs: Demonstrations) -> str:
    step = f"{format_expr(logs.sample_time)} {printable(logs.time_unit)}".strip()
    episodes = counted(logs.episode_count, "episode")
    return f"{counted(len(logs), 'row')} in {episodes}, with a sample time of {step}"


def _column_lines(columns: Iterable[ColumnSummary]) -> list[str]:
    return aligned([("Column", "Role", "Unit", "Values"), *map(astuple, columns)])


def _section(title: str, sentences: tuple[str, ...]) -> list[str]:
    return [title, *bulleted(sentences)] if sentences else []


def _command(items: list[Any], options: LogOptions) -> str:
    stated: dict[str, Any] = {
        key: options.get(key) for key in FLAGS if options.get(key) is not None
    }
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return f"skillclone.learn(logs, {', '.join(f'{k}={v!r}' for k, v in stated.items())})"
    paths = [f"./{path}" if path.startswith("-") else path for path in map(os.fspath, items)]
    words = [word for key, value in stated.items() for word in _arguments(key, value, options)]
    return shlex.join(["skillclone", "learn", *paths, *words, "-o", "controller.json"])


def _arguments(key: str, value: Any, options: LogOptions) -> Iterator[str]:
    if isinstance(value, bool):
        yield FLAGS[key].split("/")[not value]
        return
    texts = given(options, key)
    if key == "limits":
        texts = [f"{name}={low}:{high}" for name, (low, high) in value.items()]
    elif isinstance(value, Mapping):
        texts = [name if each is None else f"{name}={each}" for name, each in value.items()]
    for text in [",".join(texts)] if key == "names" else texts:
        yield from (FLAGS[key], text if text.isprintable() else " ".join(text.split()))
