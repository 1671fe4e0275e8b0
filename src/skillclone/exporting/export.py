"""`export`: a controller as source files, with a test that holds them to the library's results."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillclone.controllers.batch import Table, readings_in
from skillclone.controllers.controller import Controller, loaded
from skillclone.errors import OptionError, OutputError, unknown
from skillclone.exporting.draft import Draft
from skillclone.exporting.preamble import MARK
from skillclone.exporting.targets import TARGETS, check_name
from skillclone.exporting.vectors import TOLERANCES, make_vectors, tolerances
from skillclone.files import PathLike, write_together

_LOGGED_ROWS = 10_000  # at most, as the test holds its vectors in its source
_MARK_WITHIN = 160  # bytes, which leaves room for the headers of a zip file and of XML


@dataclass(frozen=True)
class Export:
    """The files written, and what their test printed if it was run."""

    files: tuple[Path, ...]
    verification: str | None

    def __str__(self) -> str:
        written = f"Wrote {', '.join(map(str, self.files))}"
        return f"{written}\nVerified: {self.verification}" if self.verification else written


def export(
    controller: Controller | PathLike,
    to: str,
    folder: PathLike,
    *,
    name: str = "controller",
    precision: str = "double",
    verify: bool = False,
    logs: Table | Iterable[Table] = (),
) -> Export:
    """Write `controller` into `folder`, with test vectors.

    Args:
        to: "c", "python", "st" for IEC 61131-3 Structured Text, or "fmu".
        name: Names the files and the symbols in them, so that several exports can share a program.
        precision: "double" or "float". Python has only the first.
        verify: Build and run the test first, and write nothing unless it passes.
        logs: Tables, one for each episode, whose first 10,000 rows join the test vectors.
    """
    controller = loaded(controller)
    if to not in TARGETS:
        raise OptionError(unknown("language", to, TARGETS))
    if precision not in TOLERANCES:
        raise OptionError(unknown("precision", precision, TOLERANCES))
    if to == "python" and precision != "double":
        raise OptionError("Python has only double precision. Export to C for float.")
    target = TARGETS[to]
    check_name(name, target)
    paths = tuple(Path(folder) / f"{name}{ending}" for ending in target.endings)
    if os.path.isfile(folder):  # noqa: PTH113 (Path raises in a folder that may not be read)
        raise OutputError(f"{folder} is a file. An export goes into a folder, so name one.")
    for path in paths:
        _refuse_to_replace_others(path)

    episodes, room = [], _LOGGED_ROWS
    tables: Any = [logs] if hasattr(logs, "keys") else logs
    for log in tables:
        episodes.append(readings_in(log, controller.inputs)[:room])
        room -= len(episodes[-1])
    listing = target.listing(controller, name, precision)
    exact = precision == "double" and not listing.called & target.approximated
    vectors = make_vectors(
        controller, listing.tracking, episodes, exact=exact, smallest=target.smallest
    )
    draft = Draft(listing, vectors, tolerances(controller, vectors, precision))
    for path, ending in zip(paths, target.endings, strict=True):
        draft.files[path.name] = target.write(draft, ending)
    verification = target.verify(draft) if verify else None
    write_together({path: draft.files[path.name] for path in paths})
    return Export(paths, verification)


def _refuse_to_replace_others(path: Path) -> None:
    try:
        start = path.read_bytes()[:_MARK_WITHIN] if path.is_file() else b""
        foreign = path.exists() and MARK.encode() not in start
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
    if foreign:
        raise OutputError(
            f"{path} exists, and is not an export. Move it, or choose another folder."
        )
