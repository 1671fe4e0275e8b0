"""Writing files without ever leaving half of one, or half of a set."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from skillclone.errors import OutputError

PathLike = str | os.PathLike[str]

# For each kind of result: how its suffix starts, and what it holds near its start or its end.
_KINDS = {
    "controller": (".json", b'"skillclone_format"'),
    "report": (".htm", b"<footer>Made by skillclone "),
}
_SOURCE = re.compile(rb"(?im)^[^\w\n]*(?:(?:\w+ +)?controller *, *)?acting +every\b")
_MARK_WITHIN = 4096  # bytes


def check_replaceable(path: PathLike, *kinds: str) -> None:
    """Refuse to put a result of one of `kinds` in the place of a file that may be a log.

    An empty file or an earlier result may go. So may one with the result's suffix, unless it opens
    as JSON data does.
    """
    path = Path(path)
    with _writing(path):
        if not path.is_file():
            return
        with path.open("rb") as file:
            start = file.read(_MARK_WITHIN)
            file.seek(-len(start), os.SEEK_END)
            end = file.read()
    if _SOURCE.search(start.replace(b"\0", b"")):  # without its zeros, UTF-16 reads as ASCII
        raise OutputError(
            f"{path} holds a controller's source text, which would be lost, so it was left alone. "
            "Choose another name."
        )
    is_data = re.match(rb"\W*[\[{]", start)
    if start and not any(
        mark in start + end or (path.suffix.lower().startswith(suffix) and not is_data)
        for suffix, mark in map(_KINDS.__getitem__, kinds)
    ):
        raise OutputError(
            f"{path} exists, and is not a saved {' or '.join(kinds)}, so it was left alone. "
            "Choose another name, or delete it first."
        )


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Replace `path` with `content`, or leave it as it was. Missing folders are made."""
    write_together({Path(path): content})


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """Replace every path with its content, or leave them all as they were.

    All is written beside its target before anything is replaced, so a full disk changes nothing.
    """
    with ExitStack() as scratch, ExitStack() as undo:
        prepared = []
        for path, content in contents.items():
            target, backup = path.resolve(), None
            if target.exists() and not target.is_file():
                raise OutputError(f"Cannot write {path}: it is a folder or a device, not a file.")
            with _writing(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                draft = _scratch_beside(target, scratch)
                draft.write_bytes(content.encode() if isinstance(content, str) else content)
                if target.exists():
                    shutil.copymode(target, draft)
                    if len(contents) > 1:
                        backup = shutil.copy2(target, _scratch_beside(target, scratch))
            prepared.append((path, target, draft, backup))
        for path, target, draft, backup in prepared:
            is_new = not target.exists()
            with _writing(path):
                draft.replace(target)
            if backup:
                undo.callback(os.replace, backup, target)
            elif is_new:
                undo.callback(target.unlink)
        undo.pop_all()


def _scratch_beside(target: Path, scratch: ExitStack) -> Path:
    """A free name on the target's disk, whose file is removed when `scratch` closes."""
    path = target.parent / f".{uuid4().hex}.draft"
    scratch.callback(_remove, path)
    return path


def _remove(path: Path) -> None:
    with suppress(OSError):  # it was moved into place, or its disk refused it in the first place
        path.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
