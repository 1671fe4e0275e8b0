"""Writing files without ever leaving half of one, or half of a set."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from skillclone.errors import OutputError

PathLike = str | os.PathLike[str]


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
