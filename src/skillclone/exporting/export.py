"""`export`: a controller as source files, with a test that holds them to the library's results."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillclone.controllers.batch import Table, readings_in
from skillclone.controllers.controller import Controller, loaded
from skillclone.errors import OptionError, OutputError, unknown
from skillclone.exporting.c import CListing
from skillclone.exporting.listing import MARK
from skillclone.exporting.python import PythonListing
from skillclone.exporting.vectors import TOLERANCES, make_vectors, tolerances
from skillclone.exporting.verification import run_test, why_float_fails
from skillclone.files import PathLike, write_together

_FILES = {
    "c": ("controller.h", "controller.c", "controller_test.c"),
    "python": ("controller.py", "controller_test.py"),
}
_LOGGED_ROWS = 10_000  # at most, as the test holds its vectors in its source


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
    precision: str = "double",
    verify: bool = False,
    logs: Table | Iterable[Table] = (),
) -> Export:
    """Write `controller` into `folder` as "c" or "python", with test vectors.

    Args:
        precision: "double", or for C "float".
        verify: Build and run the test first, and write nothing unless it passes.
        logs: Tables, one for each episode, whose first 10,000 rows join the test vectors.
    """
    controller = loaded(controller)
    if to not in _FILES:
        raise OptionError(unknown("language", to, _FILES))
    if precision not in TOLERANCES:
        raise OptionError(unknown("precision", precision, TOLERANCES))
    if to == "python" and precision != "double":
        raise OptionError("Python has only double precision. Export to C for float.")
    paths = tuple(Path(folder) / name for name in _FILES[to])
    if os.path.isfile(folder):  # noqa: PTH113 (Path raises in a folder that may not be read)
        raise OutputError(f"{folder} is a file. An export is several files, so name a folder.")
    for path in paths:
        _refuse_to_replace_others(path)

    episodes, room = [], _LOGGED_ROWS
    tables: Any = [logs] if hasattr(logs, "keys") else logs
    for log in tables:
        episodes.append(readings_in(log, controller.inputs)[:room])
        room -= len(episodes[-1])
    vectors = make_vectors(controller, precision, episodes)
    allowed = tolerances(controller, vectors, precision)
    listing = CListing(controller, precision) if to == "c" else PythonListing(controller)
    sources = {name: listing.render(name, vectors=vectors, allowed=allowed) for name in _FILES[to]}
    advice = why_float_fails(controller) if precision == "float" else ""
    verification = run_test(sources, advice) if verify else None
    write_together({path: sources[path.name] for path in paths})
    return Export(paths, verification)


def _refuse_to_replace_others(path: Path) -> None:
    try:
        foreign = path.exists() and not (path.is_file() and MARK.encode() in path.read_bytes()[:80])
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
    if foreign:
        raise OutputError(
            f"{path} exists, and is not an export. Move it, or choose another folder."
        )
