"""The table of what a controller can be exported to."""

import keyword
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass

from skillclone.errors import OptionError
from skillclone.exporting import verification
from skillclone.exporting.c import CListing
from skillclone.exporting.draft import Draft
from skillclone.exporting.fmu.archive import fmu_archive
from skillclone.exporting.fmu.verification import verify_fmu
from skillclone.exporting.listing import Listing
from skillclone.exporting.plc.identifiers import cannot_name_a_block
from skillclone.exporting.plc.listing import SMALLEST_LITERAL, StructuredTextListing
from skillclone.exporting.python import PythonListing

_LONGEST_NAME = 24  # leaves room for a suffix in the 31 characters that C99 promises a linker
# With its folder on the include path, a header of one of these names would hide the system's.
_C_HEADERS = """assert complex ctype errno features fenv float inttypes limits locale math setjmp
    signal stdarg stdbool stddef stdint stdio stdlib string tgmath time wchar wctype"""


def _is_c_header(name: str) -> bool:
    return name.lower() in _C_HEADERS.split()


def _is_python_word(name: str) -> bool:
    return keyword.iskeyword(name) or name in sys.stdlib_module_names


@dataclass(frozen=True)
class Target:
    """How to export to one language.

    Attributes:
        endings: What follows the export's name in the name of each file.
        verify: Runs a draft against its vectors, and returns the result if it passes.
        reserves: Whether the language has a use of its own for an export's name.
        write: The content of the file with an ending.
        approximated: Functions that the language lacks, whose stand-ins differ in the last bits.
        smallest: The least size of a number, other than 0, that its test can hold.
    """

    language: str
    listing: type[Listing]
    endings: tuple[str, ...]
    verify: Callable[[Draft], str]
    reserves: Callable[[str], bool]
    write: Callable[[Draft, str], str | bytes] = Draft.printed
    approximated: frozenset[str] = frozenset()
    smallest: float = 0.0


TARGETS = {
    "c": Target("C", CListing, (".h", ".c", "_test.c"), verification.verify_c, _is_c_header),
    "python": Target(
        "Python", PythonListing, (".py", "_test.py"), verification.verify_python, _is_python_word
    ),
    "st": Target(
        "Structured Text",
        StructuredTextListing,
        (".st", ".xml", "_test.st"),
        verification.verify_structured_text,
        cannot_name_a_block,
        approximated=frozenset({"atan2", "tanh"}),
        smallest=SMALLEST_LITERAL,
    ),
    "fmu": Target(
        "C", CListing, (".fmu",), verify_fmu, _is_c_header, lambda draft, _: fmu_archive(draft)
    ),
}


def check_name(name: str, target: Target) -> None:
    """Raise `OptionError` unless `name` can name files and symbols as it stands."""
    if not re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name) or len(name) > _LONGEST_NAME:
        raise OptionError(
            f"{name!r} cannot name an export. Use up to {_LONGEST_NAME} ASCII letters, digits and "
            "single underscores between them, beginning with a letter, as in 'hoist_2'."
        )
    if name.lower().endswith("_test"):
        raise OptionError(f"{name!r} would name another export's test. Choose another ending.")
    if target.reserves(name):
        raise OptionError(
            f"An export to {target.language} has its own use for the name {name!r}. "
            f"Choose another, such as 'my_{name}'."
        )
