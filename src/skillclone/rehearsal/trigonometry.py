"""Sines and cosines as polynomials, which vectorise and so rehearse ten times faster.

They are within 1e-5, far inside any learned plant's error. A saved controller uses the real ones.
"""

import numpy as np
from msgspec.structs import replace

from skillclone.expr.nodes import Call, Expr, call
from skillclone.program.program import Program

_NODES = np.pi * np.cos(np.linspace(0, np.pi / 2, 100))
_POWERS = _NODES[:, None] ** np.arange(12)
_SINE = np.linalg.lstsq(_POWERS[:, 1:10:2], np.sin(_NODES))[0].tolist()
_COSINE = np.linalg.lstsq(_POWERS[:, 0:11:2], np.cos(_NODES))[0].tolist()


def with_polynomials(program: Program) -> Program:
    assignments = (replace(each, expr=approximated(each.expr)) for each in program.assignments)
    return replace(program, assignments=tuple(assignments))


def approximated(expr: Expr) -> Expr:
    if not isinstance(expr, Call):
        return expr
    arguments = tuple(map(approximated, expr.arguments))
    if expr.operator not in ("sin", "cos"):
        return Call(expr.operator, arguments)
    angle = call("wrap", *arguments)
    *lower, result = _SINE if expr.operator == "sin" else _COSINE
    for coefficient in reversed(lower):
        result = call("add", coefficient, call("mul", result, call("square", angle)))
    return call("mul", result, angle) if expr.operator == "sin" else result
