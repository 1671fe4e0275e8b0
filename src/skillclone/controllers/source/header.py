"""The lines above the rules: the sample time, what is read and set, and the job."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.source.lines import (
    NAME,
    NUMBER,
    WORD,
    Reader,
    items,
    match,
    number,
    numbers,
    shown,
    spelled,
    word,
)
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Step, targets_of
from skillclone.controllers.text import choices
from skillclone.errors import ControllerError, unknown
from skillclone.expr.logic import is_test
from skillclone.expr.nodes import Expr, names_in, substitute
from skillclone.expr.parsing import parse
from skillclone.expr.printing import format_expr

OPENING = r"(?i)(?:(?:(\w+) )?controller ?, ?)?acting every ([^ ]+)(?: (.+))?"
_NO_UNIT = "in the logs' time"
_UNIT = r"(?: ?\[([^\]]*)\])?"
_FORMS = {
    "reads": "reads x [m] from -1 to 1",
    "sets": "sets u [N] within -5 to 5, starting at 0",
    "goal": "goal x = x_goal",
    "angle": "angle heading = 360",
    "tolerance": "tolerance x = 0.1",
    "require": "require abs(x) < 2",
    "until": "until x > 1",
    "columns": "columns x, v, x_goal",
    "name": "name `a\\tb` is 'a\\tb'",
}
_STATEMENT = rf"({'|'.join(_FORMS)}) (?![=,]|\d+ ?:$)(.+)"


def header_lines(controller: Controller) -> Iterator[str]:
    text, stated = format_expr, controller.specification
    method = controller.method.capitalize() if controller.method.isalpha() else "Direct"
    unit = _plain(controller.time_unit) or _NO_UNIT
    yield f"{method} controller, acting every {text(controller.sample_time)} {unit}"
    for name in dict.fromkeys(_names(controller)):
        if not name.isprintable():
            yield f"  name {text(name)} is {name!r}"
    for sensor in controller.sensors:
        yield f"  reads {_named(sensor)} from {text(sensor.low)} to {text(sensor.high)}"
    for each in controller.actuators:
        worded = each.labels and each.start in each.levels
        start = repr(each.logged(each.start)) if worded else text(each.start)
        yield f"  sets {_named(each)} {choices(each)}, starting at {start}"
    if list(controller.columns) != controller.inputs:
        yield f"  columns {', '.join(map(text, controller.columns)) or '()'}"
    yield from (f"  angle {text(name)}" for name in controller.angles)
    yield from (f"  angle {text(name)} = {text(turn)}" for name, turn in controller.periods)
    yield from (f"  goal {text(name)} = {text(goal)}" for name, goal in controller.goals)
    yield from (f"  tolerance {text(name)} = {text(near)}" for name, near in stated.tolerances)
    yield from (f"  require {text(test)}" for test in stated.requirements)
    if stated.until is not None:
        yield f"  until {text(stated.until)}"


def _names(controller: Controller) -> list[str]:
    return [*controller.inputs, *controller.columns, *targets_of(controller.steps)]


def _named(column: Sensor | Actuator) -> str:
    return format_expr(column.name) + (f" [{_plain(column.unit)}]" if column.unit else "")


def _plain(unit: str) -> str:
    """A unit as it is or, if it could be taken for syntax, in quotes."""
    return unit if re.fullmatch(r"([\w/%°·^*.-]+( [\w/%°·^*.-]+)*)?", unit) else repr(unit)


def _unit(text: str) -> str:
    return word(text) if match(f"({WORD})", text) else text


@dataclass
class Header:
    """What the lines above the rules say. `set_at` holds the line that names each actuator."""

    method: str
    sample_time: float
    time_unit: str
    sensors: list[Sensor] = field(default_factory=list)
    actuators: list[Actuator] = field(default_factory=list)
    set_at: dict[str, int] = field(default_factory=dict)
    columns: list[str] | None = None
    goals: dict[str, str | float] = field(default_factory=dict)
    periods: dict[str, float] = field(default_factory=dict)
    tolerances: dict[str, float] = field(default_factory=dict)
    requirements: list[Expr] = field(default_factory=list)
    until: Expr | None = None

    def controller(self, steps: tuple[Step, ...]) -> Controller:
        inputs = [sensor.name for sensor in self.sensors]
        return Controller(
            method=self.method,
            sample_time=self.sample_time,
            time_unit=self.time_unit,
            sensors=tuple(self.sensors),
            actuators=tuple(self.actuators),
            steps=steps,
            columns=tuple(inputs if self.columns is None else self.columns),
            goals=tuple(self.goals.items()),
            angles=tuple(name for name, turn in self.periods.items() if turn == math.tau),
            periods=tuple(pair for pair in self.periods.items() if pair[1] != math.tau),
            specification=Specification(
                tuple(self.requirements), tuple(self.tolerances.items()), self.until
            ),
        )


def read_header(reader: Reader) -> Header:
    method, every, unit = reader.expect(OPENING, "a line such as 'acting every 0.1 s'")
    time_unit = "" if unit == _NO_UNIT else _unit(unit)
    header = Header(method.lower() or "direct", _positive(every), time_unit)
    while found := reader.take(_STATEMENT):
        keyword, rest = found
        if not _read_statement(keyword, rest, header, reader):
            raise ControllerError(f"Cannot read {shown(rest)}. Write it as in: {_FORMS[keyword]}")
    if not header.actuators:
        raise reader.unexpected(f"a line such as '{_FORMS['sets']}'")
    return header


def _read_statement(keyword: str, text: str, header: Header, reader: Reader) -> bool:
    """Add one line to `header`. False if it lacks the form that its `keyword` calls for."""
    pair = match(rf"({NAME})(?: ?= ?(.+))?", text)
    match keyword, pair:
        case "reads", _:
            return all(_read_sensor(each, header, reader) for each in items(text))
        case "sets", _:
            return _read_actuator(text, header, reader)
        case "columns", _:
            header.columns = [] if text == "()" else [*map(reader.name, items(text))]
        case "require", _:
            header.requirements.append(_test(text, reader))
        case "until", _:
            header.until = _test(text, reader)
        case "name", _ if both := match(rf"({NAME}) is ({WORD})", text):
            reader.spellings[spelled(both[0])] = word(both[1])
        case "angle", (name, turn):
            header.periods[reader.name(name)] = _positive(turn) if turn else math.tau
        case "tolerance", (name, near) if near:
            header.tolerances[reader.name(name)] = _positive(near)
        case "goal", (name, goal) if goal:
            constant = match(f"({NUMBER})", goal)
            header.goals[reader.name(name)] = number(goal) if constant else reader.name(goal)
        case _:
            return False
    return True


def _read_sensor(text: str, header: Header, reader: Reader) -> bool:
    if found := match(rf"({NAME}){_UNIT}(?: from (\S+) to (\S+))?", text):
        name, unit, low, high = found
        span = number(low or "0"), number(high or "0")  # until `check` finds what the logs cover
        header.sensors.append(Sensor(_declared(name, reader), *span, _unit(unit)))
    return bool(found)


def _read_actuator(text: str, header: Header, reader: Reader) -> bool:
    kinds = r"within (\S+) to ([^ ,]+)|to the nearest of (.+?)|to one of (.+?)"
    if not (found := match(rf"({NAME}){_UNIT} (?:{kinds})(?: ?, ?starting at (.+))?", text)):
        return False
    spelling, unit, low, high, listed, words, first = found
    name, labels = _declared(spelling, reader), tuple(map(word, items(words)))
    levels = numbers(listed) or tuple(map(float, range(len(labels))))
    ends = (min(levels), max(levels)) if levels else (number(low), number(high))
    start = level_of(first, labels) if first else min(max(0.0, ends[0]), ends[1])
    header.actuators.append(Actuator(name, *ends, start, levels, labels, _unit(unit)))
    header.set_at[name] = reader.blamed
    return True


def level_of(text: str, labels: tuple[str, ...]) -> float:
    """A number, or the level that a word among `labels` stands for."""
    if not match(f"({WORD})", text):
        return number(text)
    if not labels:
        raise ControllerError(f"Only an action that is set 'to one of' some words can be {text}.")
    if word(text) not in labels:
        raise ControllerError(unknown("word", word(text), labels))
    return float(labels.index(word(text)))


def _declared(text: str, reader: Reader) -> str:
    if spelled(text) in reader.known:
        raise ControllerError(f"{text} is already read or set.")
    reader.known[spelled(text)] = None
    return reader.name(text)


def _positive(text: str) -> float:
    if not number(text) > 0:
        raise ControllerError(f"{text} must be above 0.")
    return number(text)


def _test(text: str, reader: Reader) -> Expr:
    """A test may name any column of the logs, whether the rules read it or not."""
    test = parse(text, [*reader.known, *names_in(parse(text))])
    if not (is_test(test) and names_in(test)):
        raise ControllerError(f"{shown(text)} is no test of a column, such as abs(x) < 2.")
    return substitute(test, lambda name: reader.spellings.get(name, name))
