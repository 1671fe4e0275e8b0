"""What is printed reads back as what runs, and no text can do more than be refused."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_expressions import expressions, naive, seeded

from skillclone import limits
from skillclone.errors import ExpressionError
from skillclone.expr.nodes import call
from skillclone.expr.operators import check
from skillclone.expr.parsing import parse
from skillclone.expr.printing import format_expr

NAMES = [
    "x",
    "X",
    "a b",
    "if",
    "and",
    "pi",
    "sin",
    "µ",
    "μ",
    "a`b",
    "x*/y",
    "1e3",
    "name0",
    "e\u0301",
    "a·b",
]
TABLE = dict(zip(NAMES, np.random.default_rng(0).normal(size=(len(NAMES), 3)), strict=True))
PIECES = [
    *[
        "x",
        "y",
        "1",
        "2.5",
        "1e999",
        "1j",
        "0x1f",
        "1_0",
        "(",
        ")",
        "[",
        "]",
        ",",
        ".",
        "+",
        "-",
        "*",
        "**",
        "/",
        "//",
        "%",
        "^",
        "~",
        "<",
        "==",
        "=",
        "`",
        "'",
        '"',
        "#",
        "\\",
        ":",
    ],
    *("and", "or", "not", "if", "else", "in", "lambda", "True", "None", "sin", "delayed", "clip"),
    *(" ", "\n", "\0", "\ud800", "²", "9" * 400),
]


@seeded
@given(expressions(NAMES, numbers=st.floats(allow_nan=False, allow_infinity=False)))
def test_printed_text_parses_to_the_same_values(expr):
    text = format_expr(expr)
    again = parse(text, NAMES)
    for row in range(3):
        np.testing.assert_array_equal(naive(again, TABLE, row), naive(expr, TABLE, row), text)
    assert parse(format_expr(again), NAMES) == parse(
        format_expr(parse(format_expr(again), NAMES)), NAMES
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_name_survives_printing(name):
    expr = call("sub", name, call("sin", name))
    assert parse(format_expr(expr), NAMES) == expr


@seeded
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_an_expression_or_an_expression_error(text):
    with suppress(ExpressionError):
        expr = parse(text)
        check(expr)
        assert format_expr(expr)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 + 3*4**2/8", 8),
        ("-2**2", -4),
        ("2**-1", 0.5),
        ("2**3**2", 512),
        ("8 - 4 - 2", 2),
        ("1 < 2 < 2", 0),
        ("not 0 and 3 or 0", 1),
        ("cos(pi)", math.cos(math.pi)),
    ],
)
def test_precedence_is_that_of_arithmetic(text, value):
    assert naive(parse(text), {}, 0) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x^2", r"\*\* rather than \^"),
        ("x.real", "backticks"),
        ("open(x)", "no function 'open'"),
        ("min(x)", "takes 2"),
        ("delayed(x, 1.5)", "whole number"),
        ("z + 1", "no column 'z'"),
        ("1e999", "finite"),
        ("x # + 1", "# is no operator"),
        ("x+" * limits.EXPRESSION_LENGTH + "x", "characters at most"),
        ("abs(" * 100 + "x" + ")" * 100, "deep"),
        ("-" * 9000 + "x", "deep"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse(text, ["x"])
