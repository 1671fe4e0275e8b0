"""Identifiers for Structured Text, which ignores letter case and has no doubled or last `_`."""

import re
from collections.abc import Iterable

from skillclone.exporting.identifiers import legal
from skillclone.program.builder import Names

_TYPES = """bool byte word dword lword sint int dint lint usint uint udint ulint real lreal time
    ltime date ldate tod ltod dt ldt time_of_day date_and_time string wstring char wchar bcd"""
# Of the standard's third edition, and those of common tools, where the block must also compile.
_KEYWORDS = """abstract action and_then array at bit by case class configuration constant continue
    do dref else elsif en eno exit extends f_edge false final for from function function_block
    functionblock if implements initial_step interface internal interval method namespace
    non_retain null of on or_else overlap override params persistent pointer priority private
    program property protected public r_edge read_only read_write ref ref_to reference repeat
    resource retain return single step struct super task then this to transition true type union
    until using var void while with"""
_INSTRUCTIONS = "andn cal calc calcn jmp jmpc jmpcn ld ldn orn r ret retc retcn s st stn xorn"
_FUNCTIONS = """abs acos add adr and asin atan atan2 concat cos ctd ctu ctud delete div divtime eq
    exp expt f_trig find ge gt indexof ini insert le left len limit ln log lt max mid min mod move
    mul multime mux ne not or r_trig replace right rol ror rs rtc sel sema shl shr sin sizeof sqrt
    sr sub tan tof ton tp trunc xor derivative hysteresis integral pid ramp"""
# MatIEC turns a name into capitals, and then into C.
_C_MACROS = """nan infinity eof m_e m_pi int_max int_min line_max max_input path_max rand_max
    size_max time_utc tmp_max"""
_IN_THE_TEST = """action_difference agrees all_actions all_inputs all_steps done failures
    first_failure largest_difference passed real_zero restart_due row_actions row_index row_inputs
    tested try_faults vectors_run"""


def _any_of(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_TYPE = _any_of(_TYPES)
_RESERVED = re.compile(
    "|".join(
        [
            f"(?:end_)?{_any_of(_KEYWORDS)}",
            "var_(?:access|config|external|global|in_out|input|inst|output|stat|temp)",
            "any(?:_(?:bit|date|derived|elementary|int|magnitude|num|real|string))?",
            f"{_any_of(_FUNCTIONS)}(?:_{_TYPE})*",
            f"(?:(?:{_TYPE}_)*to_)?{_TYPE}(?:_{_TYPE})?",
            _any_of(_INSTRUCTIONS),
            _any_of(_C_MACROS),
        ]
    ),
    re.IGNORECASE,
)


def is_reserved(word: str) -> bool:
    """Whether `word` is a keyword, a type, or a standard function or block."""
    return bool(_RESERVED.fullmatch(word))


def cannot_name_a_block(word: str) -> bool:
    """Whether `word` is reserved, or is a variable of the test program, which uses the block."""
    return is_reserved(word) or word.lower() in _IN_THE_TEST.split()


class Identifiers:
    """Hands out identifiers that differ in more than letter case."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._folded = Names(word.lower() for word in taken)

    def fresh(self, wish: str) -> str:
        word = legal(wish)
        if is_reserved(word):
            word = f"{word}_1"
        return word + self._folded.fresh(word.lower())[len(word) :]

    def of_columns(self, names: list[str]) -> dict[str, str]:
        """An identifier for each name. Those that are legal as they stand choose first."""
        ordered = sorted(names, key=lambda name: legal(name) != name or is_reserved(name))
        return {name: self.fresh(name) for name in ordered}
