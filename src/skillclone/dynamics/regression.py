"""Locally weighted regression, unrolled into a program's plain assignments."""

from collections.abc import Iterator, Sequence

from skillclone.expr.nodes import Expr, call, minus, product, total
from skillclone.program.builder import Builder

Row = Sequence[Expr]


def local_fit(
    builder: Builder, points: Sequence[Row], query: Row, outputs: int, neighbours: int, ridge: float
) -> list[list[Expr]]:
    """For each output, its value at `query` and then its slope in each column before the outputs.

    A point holds the coordinates that `query` has, any further regressors, and the outputs. The
    `neighbours` nearest weigh 1, as do any that tie with them, and the rest 0.
    """
    offsets = [
        [builder.let("offset", minus(*pair)) for pair in zip(point, query, strict=False)]
        for point in points
    ]
    distances: list[Expr] = [
        builder.let("distance", total(call("mul", each, each) for each in row)) for row in offsets
    ]
    radius = _in_order(builder, distances)[neighbours - 1]
    weights = [builder.let("near", call("le", each, radius)) for each in distances]
    rows: list[Row] = [
        [1.0, *offset, *point[len(query) :]] for offset, point in zip(offsets, points, strict=True)
    ]
    width = len(rows[0]) - outputs
    weighted = [
        [builder.let("weighted", product([weight, value])) for value in row[:width]]
        for weight, row in zip(weights, rows, strict=True)
    ]
    ridges = [0.0, *[ridge] * (width - 1)]
    return ridge_solution(builder, weighted, rows, ridges)


def ridge_solution(
    builder: Builder, weighted: Sequence[Row], rows: Sequence[Row], ridges: Sequence[float]
) -> list[list[Expr]]:
    """Least squares for each output. A row holds the regressors and then the outputs, and its twin
    in `weighted` the regressors times the row's weight.
    """
    width, full = len(ridges), len(rows[0])
    sums: dict[tuple[int, int], Expr] = {}
    for i in range(width):
        for j in range(i, full):
            terms = (product([left[i], row[j]]) for left, row in zip(weighted, rows, strict=True))
            sums[i, j] = builder.let("moment", total([ridges[i] * (i == j), *terms]))
    for pivot in range(width):
        for i in range(pivot + 1, width):
            share = call("neg", call("div", sums[pivot, i], sums[pivot, pivot]))
            share_name = builder.let("share", share)
            for j in range(i, full):
                reduced = total([sums[i, j], product([share_name, sums[pivot, j]])])
                sums[i, j] = builder.let("reduced", reduced)
    solutions = []
    for output in range(width, full):
        slopes: dict[int, Expr] = {}
        for i in reversed(range(width)):
            known = total(product([sums[i, j], slope]) for j, slope in slopes.items())
            slopes[i] = builder.let("slope", call("div", minus(sums[i, output], known), sums[i, i]))
        solutions.append([slopes[i] for i in range(width)])
    return solutions


def _in_order(builder: Builder, values: Row) -> list[Expr]:
    """The values, ascending. The builder drops the comparisons that no one reads."""
    ranked = list(values)
    for i, j in _sorting_network(len(ranked)):
        ranked[i], ranked[j] = (
            builder.let("ranked", call(pick, ranked[i], ranked[j])) for pick in ("min", "max")
        )
    return ranked


def _sorting_network(count: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's odd-even merge sort compares."""
    for level in range((count - 1).bit_length()):
        run = 1 << level
        for gap in (run >> halvings for halvings in range(level + 1)):
            for first in range(gap % run, count - gap, 2 * gap):
                for i in range(first, min(first + gap, count - gap)):
                    if i // (2 * run) == (i + gap) // (2 * run):
                        yield i, i + gap
