"""Finds readings that lie on a program's thresholds, also those on derived or remembered values."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import Call, Expr, all_of, call
from skillclone.expr.operators import COMPARISONS
from skillclone.program import kernel
from skillclone.program.builder import Names
from skillclone.program.bytecode import compile_program
from skillclone.program.program import Assignment, Program

MOST_THRESHOLDS = 512


def crossings(program: Program, samples: Array) -> Iterator[tuple[Array, int, float]]:
    """For each test that `samples`, (sample, step, input), take both ways: where it turns.

    Yields a short episode (step, input) at whose last step the test holds, the flat index of one of
    its readings, and the next float to that reading, at which the test fails.
    """
    found = (test for each in program.assignments for test in _tests(each.expr, ()))
    tests = list(islice(dict.fromkeys(found), MOST_THRESHOLDS))
    if not tests or not program.inputs:
        return
    shape = samples.shape[1:]
    points = samples.reshape(len(samples), -1)
    probe = _prober(program, [expr for pair in tests for expr in pair], shape)
    outcomes = probe(points)
    holds, decides = outcomes[0::2], outcomes[1::2]
    turning = np.flatnonzero(holds.any(axis=1) & ~holds.all(axis=1))
    if not len(turning):
        return
    # Where possible, both ends lie where the test has a say in the result.
    inside, outside = (
        points[(side * (1 + decides)).argmax(1)[turning]] for side in (holds, ~holds)
    )

    def each_holds(episodes: Array) -> Mask:
        return probe(episodes)[2 * turning, np.arange(len(turning))]

    readings = _isolate(each_holds, inside, outside)
    beyond = _bisect(each_holds, inside, readings, outside[np.arange(len(turning)), readings])
    yield from zip(inside.reshape(-1, *shape), readings.tolist(), beyond.tolist(), strict=True)


def _tests(expr: Expr, path: tuple[Expr, ...]) -> Iterator[tuple[Expr, Expr]]:
    """Each comparison in `expr`, with the condition under which it has a say."""
    if not isinstance(expr, Call):
        return
    first, *rest = expr.arguments
    if expr.operator in COMPARISONS or expr.operator in ("clip", "sign"):
        for bound in rest or [0.0]:
            yield call("le", first, bound), all_of(path)
    for index, argument in enumerate(expr.arguments):
        others = expr.arguments[:index] + expr.arguments[index + 1 :]
        if expr.operator == "where" and index:
            yield from _tests(argument, (*path, first if index == 1 else call("not", first)))
        else:
            yield from _tests(argument, path + others if expr.operator == "and" else path)


def _prober(program: Program, exprs: list[Expr], shape: tuple[int, ...]) -> Callable[[Array], Mask]:
    """A function from flat episodes to whether each expression holds at their last step."""
    names = Names([*program.inputs, *(each.name for each in program.assignments + program.memory)])
    probes = tuple(Assignment(names.fresh("probe"), expr) for expr in exprs)
    outputs = tuple(each.name for each in probes)
    bytecode = compile_program(
        Program(program.inputs, program.memory, program.assignments + probes, outputs)
    )

    def probe(episodes: Array) -> Mask:
        registers = np.repeat(bytecode.initial[None, :, None], len(episodes), axis=2)
        feed = np.ascontiguousarray(episodes.T).reshape(*shape, len(episodes))
        record = np.empty((1, 1, len(probes), len(episodes)))
        kernel.sweep(bytecode.code, registers, feed, record, len(feed))
        return record[0, 0] != 0

    return probe


def _isolate(holds: Callable[[Array], Mask], inside: Array, outside: Array) -> Indices:
    """Move `inside` towards `outside` a reading at a time, up to the one that turns the test."""
    turns = np.full(len(inside), -1)
    for reading in range(inside.shape[1]):
        moved = inside.copy()
        moved[:, reading] = outside[:, reading]
        still, searching = holds(moved), turns < 0
        inside[searching & still] = moved[searching & still]
        turns[searching & ~still] = reading
    return turns


def _bisect(holds: Callable[[Array], Mask], inside: Array, readings: Indices, far: Array) -> Array:
    """Move one reading of `inside` up to where the test fails, and return that next value."""
    chosen = np.arange(len(inside)), readings
    while (np.nextafter(near := inside[chosen], far) != far).any():
        inside[chosen] = middle = near + (far - near) / 2
        still = holds(inside)
        inside[chosen], far = np.where(still, middle, near), np.where(still, far, middle)
    return far
