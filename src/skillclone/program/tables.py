"""Runs programs and expressions down the rows of a table."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Expr, names_in
from skillclone.program import kernel
from skillclone.program.builder import Builder
from skillclone.program.bytecode import Bytecode, compile_program
from skillclone.program.program import Program

_LANES = 64


def run_rows(program: Program, table: Mapping[str, Array], edges: Indices | None = None) -> Array:
    """The outputs for each row of `table`, as (row, output).

    `edges` holds the first row of each stretch and then the number of rows; memory starts afresh
    in each stretch. Without it the table is one stretch.
    """
    rows = len(next(iter(table.values())))
    bytecode = compile_program(program)
    padded = -(-rows // _LANES) * _LANES
    inputs = np.zeros((padded, len(program.inputs)))
    for index, name in enumerate(program.inputs):
        inputs[:rows, index] = table[name]
    if not program.memory:
        return _sweep(bytecode, inputs, _LANES)[:rows]
    stretches = pairwise([0, rows] if edges is None else edges)
    return np.vstack([_sweep(bytecode, inputs[first:end], 1) for first, end in stretches])


def evaluate(
    exprs: Sequence[Expr], table: Mapping[str, Array], edges: Indices | None = None
) -> Array:
    """Each expression on each row of `table`, as (row, expression). See `run_rows`."""
    builder = Builder(names_in(*exprs))
    return run_rows(builder.finish([builder.let("value", expr) for expr in exprs]), table, edges)


def _sweep(bytecode: Bytecode, inputs: Array, lanes: int) -> Array:
    steps, outputs = len(inputs) // lanes, bytecode.output_count
    feed = np.ascontiguousarray(inputs.reshape(steps, lanes, inputs.shape[1]).transpose(0, 2, 1))
    registers = np.repeat(bytecode.initial[None, :, None], lanes, axis=2)
    record = np.empty((1, steps, outputs, lanes))
    kernel.sweep(bytecode.code, registers, feed, record, 1)
    return record[0].transpose(0, 2, 1).reshape(len(inputs), outputs)
