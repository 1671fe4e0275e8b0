"""Any name as an identifier that is safe in both C and Python."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

from skillclone.exporting.helpers import HELPERS
from skillclone.expr.operators import PURE_FUNCTIONS
from skillclone.program.builder import Names

_LONGEST = 48  # C99 need tell names apart by only their first 63 characters

# C++ is here because it may include the header. A local variable may hide a function that the
# export does not call, such as y0, so of a library's names only the macros are a danger.
_C_KEYWORDS = """alignas alignof asm auto bool case catch char compl const constexpr decltype
    default delete do double enum explicit export extern false float friend goto inline int long
    mutable namespace new noexcept nullptr operator private protected public register restrict
    short signed sizeof static static_assert struct switch template this thread_local throw true
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile xor
    bitand bitor"""
_C_MACROS = """complex errno i386 imaginary linux math_errhandling mips noreturn signgam sparc
    stderr stdin stdout sun unix"""
_OUR_OWN = """actions actuals divide inf inputs isfinite isnan memory out_of_range outside square
    state"""
_FUNCTIONS = [*PURE_FUNCTIONS, "pow", "fabs", "floor"]
_RESERVED = {
    *f"{_C_KEYWORDS} {_C_MACROS} {_OUR_OWN}".split(),
    *keyword.kwlist,
    *(name + suffix for name in _FUNCTIONS for suffix in ("", "f")),
}
_PREFIXED = (*HELPERS, "state", "note_ranges")
_LIKE_A_MACRO = re.compile(r"[A-Z][A-Z0-9_]")


def identifiers(names: Iterable[str], title: str) -> dict[str, str]:
    """A distinct identifier for each name. Names that are safe as they stand are kept."""
    reserved = _RESERVED | {f"{title}_{name}" for name in _PREFIXED}
    wishes = {name: legal(name) for name in names}
    for name, word in wishes.items():
        if word in reserved or _LIKE_A_MACRO.match(word):
            wishes[name] = f"{word}_"
    handed_out = Names(name for name, wish in wishes.items() if wish == name)
    return {name: name if wish == name else handed_out.fresh(wish) for name, wish in wishes.items()}


def legal(name: str) -> str:
    """`name` as `spelled`, and beginning with a letter."""
    word = spelled(name) or "value"
    return f"column_{word}" if word[0].isdigit() else word


def spelled(text: str) -> str:
    """`text` in ASCII letters, digits and single inner underscores. It may come out empty."""
    letters = "".join(map(_letter, unicodedata.normalize("NFKD", text[: 4 * _LONGEST])))
    return "_".join(re.findall("[A-Za-z0-9]+", letters))[:_LONGEST].rstrip("_")


def _letter(character: str) -> str:
    if greek := re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(character, "")):
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].capitalize()
    return "" if unicodedata.combining(character) else character
