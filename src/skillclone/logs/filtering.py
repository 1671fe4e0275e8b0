"""The rows that `where` keeps."""

import re

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.errors import OptionError, unknown
from skillclone.expr.nodes import Call, names_in, walk
from skillclone.expr.operators import MEMORY_FUNCTIONS
from skillclone.expr.parsing import parse
from skillclone.logs.names import find, folded, require
from skillclone.logs.table import Table

# A whole test may be written bare, as a shell leaves it: FIC101.MODE=MAN
_BARE_TEST = re.compile(r"\s*(.+?)\s*(==|!=|<=|>=|=|<|>)\s*([^'\"`<>=!]+?)\s*")
_WORD_TEST = re.compile(r"(`(?:[^`]|``)+`|[\w.]+)\s*(==|!=|=)\s*(?:'([^']*)'|\"([^\"]*)\")")


def passing(test: str, table: Table) -> Mask:
    """Where `test` holds. A row fails if a cell that the test reads is bad."""
    from skillclone.program.tables import evaluate  # Numba is slow to import

    values = {name: column.numbers for name, column in table.columns.items()}

    def lift(match: re.Match[str]) -> str:
        """A comparison with a word becomes a column of its own."""
        name = require(match[1].strip("`").replace("``", "`"), table)[0]
        key = f"{name} is word {len(values)}"
        values[key] = _holds(match[3] or match[4] or "", name, table)
        return f"({_quoted(key)} {'!=' if match[2] == '!=' else '=='} 1)"

    expr = parse(_WORD_TEST.sub(lift, _spelt_out(test, table)), values)
    if any(isinstance(node, Call) and node.operator in MEMORY_FUNCTIONS for node in walk(expr)):
        raise OptionError(f"--where tests each row alone, so {test!r} cannot look at earlier ones.")
    names = names_in(expr)
    for name in names:
        if not np.isfinite(values[name]).any():
            raise OptionError(f"{name!r} holds no numbers. Compare it with a 'quoted word'.")
    result = evaluate([expr], values)[:, 0]
    return np.isfinite([result, *(values[name] for name in names)]).all(axis=0) & (result != 0)


def _spelt_out(test: str, table: Table) -> str:
    bare = _BARE_TEST.fullmatch(test)
    if not bare or (name := find(bare[1], table.columns)) is None:
        return test
    operator = "==" if bare[2] == "=" else bare[2]
    worded = table.columns[name].is_text and operator in ("==", "!=")
    value = {"true": "1", "false": "0"}.get(bare[3].lower(), bare[3])
    return f"{_quoted(name)} {operator} " + (f"'{bare[3]}'" if worded else value)


def _holds(word: str, name: str, table: Table) -> Array:
    """1 where the column holds `word` in any case, 0 where another, and NaN where it is blank."""
    codes, labels = table.columns[name].labels()
    matches = [folded(label) == folded(word) for label in labels]
    if not any(matches):
        raise OptionError(f"In column {name!r}: {unknown('value', word, labels)}")
    return np.array([*matches, np.nan])[codes]


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
