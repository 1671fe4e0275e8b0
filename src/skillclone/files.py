"""Writing files without ever leaving half of one."""

import os
from pathlib import Path
from uuid import uuid4

from skillclone.errors import OutputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes | str) -> None:
    """Replace `path` with `content`, or leave it as it was. Missing folders are made."""
    target = Path(path).resolve()
    draft = target.parent / f".{uuid4().hex}.draft"
    if target.exists() and not target.is_file():
        raise OutputError(f"Cannot write {path}: it is a folder or a device, not a file.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
