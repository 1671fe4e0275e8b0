"""The builder, the bytecode compiler and the kernel, against a naive evaluator."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_expressions import EXACT, EXACT_WITH_MEMORY, INEXACT, PURE, expressions, naive, seeded

from skillclone.errors import ExpressionError
from skillclone.expr.nodes import Parameter, call
from skillclone.expr.operators import ARITY, MEMORY_FUNCTIONS
from skillclone.expr.parsing import parse
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import compile_program
from skillclone.program.program import Assignment, Memory, Program
from skillclone.program.tables import evaluate, run_rows

NAMES = ["a", "b", "a_before"]  # the last is a name that the builder would like for itself
TABLE = dict(zip(NAMES, np.random.default_rng(0).normal(size=(3, 70)).round(1), strict=True))
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, np.pi, -np.pi, 1e300, np.inf, np.nan]


def expected(exprs, table):
    rows = range(len(next(iter(table.values()))))
    return np.array([[naive(expr, table, row) for expr in exprs] for row in rows])


def test_the_oracle_knows_every_operator():
    assert {*PURE, *MEMORY_FUNCTIONS} == set(ARITY)


@pytest.mark.parametrize("operator", PURE)
def test_each_operator_on_special_values(operator):
    names = NAMES[: ARITY[operator]]
    table = dict(zip(names, np.array(list(product(SPECIAL, repeat=len(names)))).T, strict=True))
    exprs = [call(operator, *names)]
    tolerance = 1e-14 if operator in INEXACT else 0
    np.testing.assert_allclose(evaluate(exprs, table), expected(exprs, table), rtol=tolerance)


@seeded
@given(st.lists(expressions(NAMES, EXACT), min_size=1, max_size=3))
def test_programs_agree_bit_for_bit_across_lanes(exprs):
    exprs = [*exprs, exprs[0], call("sub", exprs[-1], exprs[0])]  # shared values, reused registers
    np.testing.assert_array_equal(evaluate(exprs, TABLE), expected(exprs, TABLE))


@seeded
@given(st.lists(expressions(NAMES, EXACT_WITH_MEMORY), min_size=1, max_size=3))
def test_memory_starts_afresh_in_each_stretch(exprs):
    exprs = [*exprs, call("delayed", exprs[0], 2), call("smooth", call("change", exprs[-1]), 0.25)]
    parts = [{name: TABLE[name][rows] for name in NAMES} for rows in (slice(5), slice(5, 8))]
    whole = {name: TABLE[name][:8] for name in NAMES}
    np.testing.assert_array_equal(
        evaluate(exprs, whole, np.array([0, 5, 8])), np.vstack([expected(exprs, p) for p in parts])
    )


def test_memory_cells_all_advance_at_once():
    cells = (Memory("p", 1.0, "q"), Memory("q", 2.0, "p"))
    program = Program(("a",), cells, (Assignment("out", parse("10*p + q")),), ("out", "p"))
    assert run_rows(program, {"a": np.zeros(3)}).tolist() == [[12, 1], [21, 2], [12, 1]]


def accumulator():
    builder = Builder(["a"], ["total"], {"total": 10.0})
    builder.assign("total", parse("previous(total) + 1/a"))
    return compile_program(builder.finish(["total"]))


def test_a_fault_leaves_memory_as_it_was():
    bytecode = accumulator()
    registers = bytecode.initial[:, None].copy()
    results = []
    for reading in (1.0, np.nan, np.inf, 0.0, 0.5):
        registers[0] = reading
        results.append(kernel.step(bytecode.code, registers))
    assert results == [kernel.OK, kernel.BAD_INPUT, kernel.BAD_INPUT, kernel.BAD_RESULT, kernel.OK]
    assert registers[1, 0] == 13


def test_a_sweep_keeps_blocks_and_lanes_apart():
    bytecode = accumulator()
    blocks = np.tile(bytecode.initial[None, :, None], (2, 1, 3))
    memory = next(iter(bytecode.registers.values()))
    blocks[1, memory] = 0
    feed, record = np.tile([1.0, 0.5, 0.25], (4, 1, 1)), np.empty((2, 2, 1, 3))
    kernel.sweep(bytecode.code, blocks, feed, record, 2)
    assert record[:, :, 0].tolist() == [[[12, 14, 18], [14, 18, 26]], [[2, 4, 8], [4, 8, 16]]]


def test_equal_parameters_have_registers_of_their_own():
    first, second = Parameter(2.0, 1.0), Parameter(2.0, 1.0)
    builder = Builder(["a"])
    result = builder.let("y", call("add", call("mul", first, "a"), call("mul", second, "a"), 2.0))
    bytecode = compile_program(builder.finish([result]))
    registers = bytecode.initial[:, None].copy()
    registers[0], registers[bytecode.registers[second]] = 1.0, 100.0
    kernel.step(bytecode.code, registers)
    assert registers[1, 0] == 104


@pytest.mark.parametrize(
    ("text", "cause"), [("y + 1", "read before"), ("previous(ghost)", "never given")]
)
def test_every_name_needs_a_value(text, cause):
    builder = Builder(["a"], ["y"])
    with pytest.raises(ExpressionError, match=cause):
        builder.finish([builder.assign("y", parse(text))])
