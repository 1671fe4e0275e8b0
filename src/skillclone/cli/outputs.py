"""Checking where results will go before the long work that makes them."""

import glob
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from skillclone.errors import OptionError, OutputError
from skillclone.files import check_replaceable, write_together

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller


def matches(pattern: str) -> list[Path]:
    """What a name or pattern stands for; itself if that is nothing, so that reading reports it."""
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 (Path would turn "" into ".")
    found = glob.glob(expanded, recursive=True)  # noqa: PTH207 (it may be absolute)
    exact = os.path.exists(expanded) or not found  # noqa: PTH110
    return [Path(expanded)] if exact else sorted(map(Path, found))


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str] = ()) -> None:
    """Refuse a file that cannot be written, is named twice, or holds something of the user's."""
    read = {path.resolve() for each in inputs for path in matches(each)}
    written = set()
    for output in filter(None, outputs):
        target = output.resolve()
        if target in read or target in written:
            role = "one of the inputs" if target in read else "named for two results"
            raise OptionError(f"{output} is {role}. Choose another name.")
        written.add(target)
        # Unlike those of Path, these tests raise nothing in a folder that may not be read.
        folder = next(filter(os.path.exists, target.parents))
        if os.path.exists(target) and not target.is_file():  # noqa: PTH110
            raise OutputError(f"Cannot write {output}: it is a folder or a device, not a file.")
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise OutputError(f"Cannot write {output}: {folder} is not a folder open to writing.")
        check_replaceable(output, "controller", "report")


def check_report(report: Path | None) -> None:
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"The report's name must end in .html, but is {report}.")


def save_together(
    controllers: Mapping[Path, "Controller"], reports: Mapping[Path, str] | None = None
) -> None:
    """Write all of these files or none, so that no new one stands beside a stale one."""
    from skillclone.controllers.storage import encode  # `--help` starts without it

    write_together(
        {**{path: encode(each) for path, each in controllers.items()}, **(reports or {})}
    )


def print_and_save(
    controller: "Controller", output: Path | None, reports: Mapping[Path, str] | None = None
) -> None:
    """Saving comes first, so that a closed pipe cannot lose the controller."""
    save_together({output: controller} if output else {}, reports)
    print(controller.describe())
    print(f"\nSaved to {output}" if output else "\nNot saved. To keep it, add: -o controller.json")
