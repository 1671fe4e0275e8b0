"""The only evaluator. Each instruction runs across a block of lanes, which vectorises.

`registers` is (register, lane). `bytecode.Bytecode` describes `code`.
"""

import math
from pathlib import Path

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.compilation import kernel
from skillclone.program.opcodes import Op

OK, BAD_INPUT, BAD_RESULT = 0, 1, 2


@kernel
def _execute(code: Indices, r: Array) -> None:
    lanes = range(r.shape[1])
    for at in range(1, len(code)):
        op = code[at, 0]
        # Unsigned indices spare Numba's check for negative ones.
        t, a = np.uint64(code[at, 1]), np.uint64(code[at, 2])
        b, c = np.uint64(code[at, 3]), np.uint64(code[at, 4])
        if op == Op.MULADD:
            for i in lanes:
                r[t, i] = r[a, i] * r[b, i] + r[c, i]
        elif op == Op.ADD:
            for i in lanes:
                r[t, i] = r[a, i] + r[b, i]
        elif op == Op.SUB:
            for i in lanes:
                r[t, i] = r[a, i] - r[b, i]
        elif op == Op.MUL:
            for i in lanes:
                r[t, i] = r[a, i] * r[b, i]
        elif op == Op.DIV:
            for i in lanes:
                r[t, i] = r[a, i] / r[b, i]
        elif op == Op.COPY:
            for i in lanes:
                r[t, i] = r[a, i]
        elif op == Op.WHERE:
            for i in lanes:
                yes, no = r[b, i], r[c, i]
                r[t, i] = yes if r[a, i] != 0 else no
        elif op == Op.CLIP:
            for i in lanes:
                x, low, high = r[a, i], r[b, i], r[c, i]
                r[t, i] = low if x < low else high if x > high else x
        elif op == Op.MIN:
            for i in lanes:
                x, y = r[a, i], r[b, i]
                r[t, i] = y if y < x else x
        elif op == Op.MAX:
            for i in lanes:
                x, y = r[a, i], r[b, i]
                r[t, i] = y if y > x else x
        elif op == Op.LT:
            for i in lanes:
                r[t, i] = r[a, i] < r[b, i]
        elif op == Op.LE:
            for i in lanes:
                r[t, i] = r[a, i] <= r[b, i]
        elif op == Op.EQ:
            for i in lanes:
                r[t, i] = r[a, i] == r[b, i]
        elif op == Op.NE:
            for i in lanes:
                r[t, i] = r[a, i] != r[b, i]
        elif op == Op.AND:
            for i in lanes:
                r[t, i] = (r[a, i] != 0) & (r[b, i] != 0)
        elif op == Op.OR:
            for i in lanes:
                r[t, i] = (r[a, i] != 0) | (r[b, i] != 0)
        elif op == Op.NEG:
            for i in lanes:
                r[t, i] = -r[a, i]
        elif op == Op.ABS:
            for i in lanes:
                r[t, i] = abs(r[a, i])
        elif op == Op.SIGN:
            for i in lanes:
                x = r[a, i]
                r[t, i] = 1.0 if x > 0 else -1.0 if x < 0 else x
        elif op == Op.SQRT:
            for i in lanes:
                r[t, i] = math.sqrt(r[a, i])
        elif op == Op.WRAP:
            for i in lanes:
                r[t, i] = r[a, i] - math.tau * np.floor((r[a, i] + math.pi) / math.tau)
        else:
            for i in lanes:
                r[t, i] = _transcendental(op, r[a, i], r[b, i])


@kernel
def _transcendental(op: int, x: float, y: float) -> float:
    if op == Op.SIN:
        return math.sin(x)
    if op == Op.COS:
        return math.cos(x)
    if op == Op.TAN:
        return math.tan(x)
    if op == Op.TANH:
        return math.tanh(x)
    if op == Op.EXP:
        return math.exp(x)
    if op == Op.LOG:
        return math.log(x)
    return math.pow(x, y) if op == Op.POW else math.atan2(x, y)


@kernel
def _advance_memory(code: Indices, r: Array) -> None:
    cells, upcoming = code[0, 2], code[0, 3]
    for cell in range(upcoming - cells, upcoming):
        target, source = np.uint64(cell), np.uint64(cell + cells)
        for i in range(r.shape[1]):
            r[target, i] = r[source, i]


@kernel
def step(code: Indices, registers: Array) -> int:
    """One step of a single lane. On a fault, memory stays as it was."""
    inputs, outputs, cells, upcoming = code[0, 0], code[0, 1], code[0, 2], code[0, 3]
    for register in range(inputs):
        if not math.isfinite(registers[register, 0]):
            return BAD_INPUT
    _execute(code, registers)
    for register in range(inputs, upcoming + cells):
        if (
            not math.isfinite(registers[register, 0])
            and not inputs + outputs <= register < upcoming
        ):
            return BAD_RESULT
    _advance_memory(code, registers)
    return OK


@kernel
def sweep(code: Indices, blocks: Array, feed: Array, record: Array, stride: int) -> None:
    """Many steps of many blocks of lanes, whose inputs repeat those of `feed`.

    `blocks` is (block, register, lane), `feed` (step, input, lane), and `record` takes the outputs
    of every `stride`-th step as (block, step, output, lane).
    """
    inputs, outputs, lanes, fed = code[0, 0], code[0, 1], blocks.shape[2], feed.shape[2]
    for block in range(len(blocks)):
        r = blocks[block]
        for now in range(len(feed)):
            done = 0
            while done < lanes:
                first = (block * lanes + done) % fed
                count = min(lanes - done, fed - first)
                for register in range(inputs):
                    for i in range(count):
                        r[register, np.uint64(done + i)] = feed[now, register, np.uint64(first + i)]
                done += count
            _execute(code, r)
            _advance_memory(code, r)
            if (now + 1) % stride == 0:
                for output in range(outputs):
                    source = np.uint64(inputs + output)
                    for i in range(r.shape[1]):
                        record[block, now // stride, output, i] = r[source, i]


def is_compiled() -> bool:
    """Whether an earlier run has left the kernel in Numba's cache."""
    return any(Path(str(sweep.stats.cache_path)).glob("kernel.sweep-*.nbi"))
