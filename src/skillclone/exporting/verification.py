"""Builds an export in a scratch folder and runs its test."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from skillclone.errors import ExportError

_C_FLAGS = ("-std=c99", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Werror")
_MOST_SECONDS = 300
_MOST_LINES_SHOWN = 12


def run_test(sources: Mapping[str, str]) -> str:
    """What the test among `sources`, a text for each file name, prints if it passes."""
    with TemporaryDirectory(prefix="skillclone-") as scratch:
        folder = Path(scratch)
        for name, text in sources.items():
            (folder / name).write_text(text, encoding="utf-8")
        if "controller.c" not in sources:
            # -S hides every installed package.
            return _run([sys.executable, "-E", "-S", "controller_test.py"], folder, "pass its test")
        compiler, program = shlex.split(os.environ.get("CC") or "cc"), str(folder / "test.exe")
        files = ("controller.c", "controller_test.c")
        _run([*compiler, *_C_FLAGS, *files, "-o", program, "-lm"], folder, "compile")
        return _run([program], folder, "pass its test")


def _run(command: list[str], folder: Path, aim: str) -> str:
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, errors="replace", timeout=_MOST_SECONDS
        )
    except OSError as error:
        raise ExportError(
            f"Cannot run {command[0]}: {error.strerror}. "
            "Verifying C needs a compiler for this computer: install one, or name it in CC."
        ) from error
    except subprocess.TimeoutExpired as error:
        raise ExportError(f"The export did not {aim} within {_MOST_SECONDS} s.") from error
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines()[-_MOST_LINES_SHOWN:]
        raise ExportError(
            "\n  ".join([f"The export does not {aim}, so it was not written:", *lines])
        )
    return done.stdout.strip()
