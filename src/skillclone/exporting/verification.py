"""Builds an export in a scratch folder and runs its test."""

import math
import os
import shutil
import sys
from pathlib import Path

from skillclone.controllers.controller import Controller
from skillclone.errors import ExportError
from skillclone.exporting.draft import Draft
from skillclone.exporting.toolchain import compile_c, run, scratch

_WARNINGS = ("-Wall", "-Wextra", "-Wconversion", "-Werror")
_BITS_LOST = 29  # from a double's 53 to a float's 24
_TELLING_SHARE = 1e-5  # of an input's range: a tenth of the tolerance
# Where MatIEC's library may lie, from the folder that holds iec2c.
_MATIEC_LIBRARIES = ("lib", "../lib", "../lib/matiec", "../share/matiec/lib", "../matiec/lib")


def verify_c(draft: Draft) -> str:
    """Build the C with its test, and return what that prints if it passes."""
    title = draft.listing.title
    with scratch(draft.files) as folder:
        compile_c(
            ["-std=c99", "-O2", *_WARNINGS, f"{title}.c", f"{title}_test.c"], folder, "test.exe"
        )
        return run([str(folder / "test.exe")], folder, "pass its test", advice(draft))


def verify_python(draft: Draft) -> str:
    """Run the module's test with every installed package hidden, and return what it prints."""
    with scratch(draft.files) as folder:
        command = [sys.executable, "-E", "-S", f"{draft.listing.title}_test.py"]
        return run(command, folder, "pass its test")


def verify_structured_text(draft: Draft) -> str:
    """Run the block's test program through MatIEC, and return its result if it passes."""
    title = draft.listing.title
    printed = run_structured_text(
        "".join(str(draft.files[f"{title}{ending}"]) for ending in (".st", "_test.st")),
        draft.listing.render("matiec_main.c"),
        advice(draft),
    )
    return f"{printed} (run by MatIEC)"


def run_structured_text(text: str, main: str, failing: str = "") -> str:
    """What the C program `main` prints, which includes MatIEC's translation of `text`."""
    translator, library = _matiec()
    with scratch({"all.st": text, "main.c": main}) as folder:
        run([translator, "-I", str(library), "all.st"], folder, "compile")
        compile_c(["-w", "-ffp-contract=off", f"-I{library / 'C'}", "main.c"], folder, "test.exe")
        return run([str(folder / "test.exe")], folder, "pass its test", failing)


def _matiec() -> tuple[str, Path]:
    """MatIEC's compiler, and the folder of its standard library."""
    if not (found := shutil.which("iec2c")):
        raise ExportError(
            "Verifying Structured Text needs MatIEC's iec2c, which is not on the PATH, so nothing "
            "was run or written. Install MatIEC, or export without --verify and run the test "
            "program on your PLC."
        )
    translator = Path(found).resolve()
    named = os.environ.get("MATIEC_LIB")
    places = [Path(named)] if named else [translator.parent / each for each in _MATIEC_LIBRARIES]
    for library in places:
        if (library / "ieclib.txt").is_file():
            return str(translator), library.resolve()
    raise ExportError(
        f"Cannot find the library of {translator}. Set MATIEC_LIB to MatIEC's folder that holds "
        "ieclib.txt."
    )


def advice(draft: Draft) -> str:
    """What may explain a failed test, if anything."""
    listing = draft.listing
    return _why_float_fails(listing.controller) if listing.precision == "float" else ""


def _why_float_fails(controller: Controller) -> str:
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
