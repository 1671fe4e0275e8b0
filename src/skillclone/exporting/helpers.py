"""Functions that an export defines for itself, as a language's own treat NaN in other ways."""

import math

from skillclone.expr.nodes import Expr, call
from skillclone.expr.parsing import parse

_TURNS = call("floor", call("div", call("add", "x", math.pi), math.tau))

# The parameters and the value of each, as the kernel computes it.
HELPERS: dict[str, tuple[tuple[str, ...], Expr]] = {
    "clip": (("x", "low", "high"), parse("where(x < low, low, where(x > high, high, x))")),
    "max": (("x", "y"), parse("where(y > x, y, x)")),
    "min": (("x", "y"), parse("where(y < x, y, x)")),
    "sign": (("x",), parse("where(x > 0, 1, where(x < 0, -1, x))")),
    "square": (("x",), parse("x*x")),
    "wrap": (("x",), call("sub", "x", call("mul", math.tau, _TURNS))),
}
