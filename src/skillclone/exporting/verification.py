"""Builds an export in a scratch folder and runs its test."""

import math
import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from skillclone.controllers.controller import Controller
from skillclone.errors import ExportError

_C_FLAGS = ("-std=c99", "-O2", "-Wall", "-Wextra", "-Wconversion", "-Werror")
_MOST_SECONDS = 300
_MOST_LINES_SHOWN = 12
_BITS_LOST = 29  # from a double's 53 to a float's 24
_TELLING_SHARE = 1e-5  # of an input's range: a tenth of the tolerance


def run_test(sources: Mapping[str, str], advice: str = "") -> str:
    """What the test among `sources`, a text for each file name, prints if it passes.

    `advice` ends the message if the C builds, but fails its test.
    """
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
        return _run([program], folder, "pass its test", advice)


def why_float_fails(controller: Controller) -> str:
    """Names the input that a float holds least well, if that is enough to matter."""
    worst, cause = _TELLING_SHARE, "Rounding builds up in the rules, or crosses a threshold."
    for sensor in controller.sensors:
        step = math.ulp(max(abs(sensor.low), abs(sensor.high))) * 2**_BITS_LOST
        span = sensor.high - sensor.low
        if span > 0 and step / span > worst:
            worst = step / span
            cause = (
                f"It rounds {sensor.name!r} in steps of {step:.2g}, and the logs span only "
                f"{span:.2g}. Subtract an offset from that column, and learn again."
            )
    return f"A float holds about seven digits. {cause}"


def _run(command: list[str], folder: Path, aim: str, advice: str = "") -> str:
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
        lines += [advice] if advice else []
        raise ExportError(
            "\n  ".join([f"The export does not {aim}, so it was not written:", *lines])
        )
    return done.stdout.strip()
