"""Runs compilers and tests in a scratch folder."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from skillclone.errors import ExportError

_MOST_SECONDS = 300
_MOST_LINES_SHOWN = 12


@contextmanager
def scratch(files: Mapping[str, str | bytes]) -> Iterator[Path]:
    """A temporary folder that holds `files`."""
    with TemporaryDirectory(prefix="skillclone-") as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(
                content.encode() if isinstance(content, str) else content
            )
        yield Path(folder)


def compile_c(arguments: Iterable[str], folder: Path, output: str) -> None:
    """Compile and link with `$CC` or `cc`."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    run([*compiler, *arguments, "-o", output, "-lm"], folder, "compile")


def run(command: list[str], folder: Path, aim: str, advice: str = "") -> str:
    """What `command` prints. If it fails, the error says that the export does not reach `aim`."""
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=_MOST_SECONDS
        )
    except OSError as error:
        raise ExportError(
            f"Cannot run {command[0]}: {error.strerror}. Verifying an export, or building an FMU, "
            "needs a compiler of C for this computer: install one, or name it in CC."
        ) from error
    except subprocess.TimeoutExpired as error:
        raise ExportError(f"The export did not {aim} within {_MOST_SECONDS} s.") from error
    if done.returncode:
        raise failure(aim, (done.stdout + done.stderr).splitlines(), advice)
    return done.stdout.strip()


def failure(aim: str, lines: list[str], advice: str = "") -> ExportError:
    """The error for an export that does not reach `aim`, with the last of `lines`."""
    shown = lines[-_MOST_LINES_SHOWN:] + ([advice] if advice else [])
    return ExportError("\n  ".join([f"The export does not {aim}, so it was not written:", *shown]))
