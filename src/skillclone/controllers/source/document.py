"""The whole source text: a header, the rules, and a record that carries the verdict.

Text cannot show all that a controller holds, such as its evidence, so the last line packs the saved
controller. That stands in only if printing it gives the very rules that the text has. So what runs
is always what the text says.
"""

import base64
import re
import zlib
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from skillclone import limits
from skillclone.controllers import storage
from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.edits import digest, unjudged
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.source.header import OPENING, header_lines, read_header
from skillclone.controllers.source.lines import Line, Reader, lines_of
from skillclone.controllers.source.local import number_lines
from skillclone.controllers.source.rules import read_rules
from skillclone.controllers.steps import Law, Step, targets_of
from skillclone.controllers.text import step_lines
from skillclone.controllers.validation import validate
from skillclone.errors import ControllerError, SkillcloneError
from skillclone.files import PathLike
from skillclone.wording import printable

_RECORD = re.compile(r"record ?: ?(.*)")
_TOKEN = re.compile(r"record ?:[\w +/=]*|[\w.]+|[^ \t]")
_MOST_TOKENS = 4 * limits.CONTROLLER_OPERATIONS  # each with its signs, brackets and line break
_RECORD_NOTE = "# Leave this last line be. It holds the verdict, which any edit above makes void."
_NEVER_JUDGED = "Its text comes with no verdict. Run `skillclone check` on it, with logs."


def to_source(controller: Controller | PathLike) -> str:
    """The controller as text to edit. Unedited, `load` opens it to the same controller."""
    controller = loaded(controller)
    record = base64.b64encode(zlib.compress(storage.encode(controller, indent=-1), 9)).decode()
    return f"{_rules(controller)}\n\n{_RECORD_NOTE}\nrecord: {record}\n"


def from_source(text: str, path: PathLike) -> Controller:
    """The controller that `text` describes. `path` is for messages."""
    lines = _statements(text, path)
    records = [found[1] for line in lines if (found := _RECORD.fullmatch(line.text))]
    saved = _unpacked(records[-1]) if records else None
    laws = targets_of(s for s in saved.steps if isinstance(s, Law)) if saved else []
    written = _parsed([line for line in lines if not _RECORD.fullmatch(line.text)], laws, path)
    if saved is None:
        return unjudged(written, _NEVER_JUDGED)
    if _prints_as(saved, written, laws):
        pairs = zip(saved.actuators, written.actuators, strict=True)
        actuators = tuple(replace(old, unit=new.unit) for old, new in pairs)
        return replace(saved, sensors=written.sensors, actuators=actuators)
    kept = {"plant": saved.plant, "strategy": saved.strategy, "verdict": saved.verdict}
    return unjudged(replace(written, **kept))


def _rules(controller: Controller) -> str:
    def numbers(step: Step) -> Iterable[str]:
        return number_lines(step.model) if isinstance(step, LocalInverse) else ()

    steps = (f"  {line}" for line in step_lines(controller, numbers))
    return "\n".join([*header_lines(controller), "", *steps])


def _statements(text: str, path: PathLike) -> list[Line]:
    """Refuses at once what is plainly no controller, or too large for one."""
    if any(islice(_TOKEN.finditer(text), _MOST_TOKENS, None)):
        raise ControllerError(
            f"{path} is too long to be a controller, which may have "
            f"{limits.CONTROLLER_OPERATIONS:,} operations at most."
        )
    lines = lines_of(text)
    first = next(lines, Line(1, ""))
    if first.match(OPENING) is None:
        raise ControllerError(
            f"{path} is damaged, or is not a controller: line {first.number} opens neither JSON "
            "nor source text, which begins as in 'acting every 0.1 s'."
        )
    return [first, *lines]


def _parsed(lines: list[Line], laws: list[str], path: PathLike) -> Controller:
    reader = Reader(lines)
    try:
        header = read_header(reader)
        controller = header.controller(read_rules(reader, header, laws))
        validate(controller)
    except (SkillcloneError, RecursionError) as error:
        cause = "It nests too deeply." if isinstance(error, RecursionError) else str(error)
        raise ControllerError(f"{path}, line {reader.blamed}: {printable(cause)}") from None
    return controller


def _unpacked(record: str) -> Controller | None:
    """None if the record is damaged. The rules do not need it."""
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(record), limits.CONTROLLER_BYTES)
        return storage.decode(content, Controller, "")
    except (ValueError, zlib.error):
        return None


def _prints_as(saved: Controller, written: Controller, laws: list[str]) -> bool:
    try:
        return digest(_parsed([*lines_of(_rules(saved))], laws, "")) == digest(written)
    except ControllerError:
        return False
