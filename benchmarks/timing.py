"""Measuring a call, and printing it as a row."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`ours` is skillclone's time for the same work, if this row is a peer's."""

    name: str
    seconds: float
    quality: str = ""
    ours: float | None = None

    def __str__(self):
        unit, size = next(
            (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("us", 0)) if self.seconds >= s
        )
        ratio = f"{self.seconds / self.ours:.1f}x ours" if self.ours else ""
        figure = f"{self.seconds / (size or 1e-6):8.3g} {unit:3}"
        return f"{self.name:48}{figure}{ratio:>13}  {self.quality}"


def best_of(call, repeats=3, calls=1):
    """The least time for one call, and the last result."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        for _ in range(calls):
            result = call()
        times.append((time.perf_counter() - began) / calls)
    return min(times), result
