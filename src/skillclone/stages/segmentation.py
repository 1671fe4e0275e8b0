"""Cuts the logs into stages: hard EM on a switching regression, grown one split at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.stages.alignment import clocks, transitions, visit_edges, viterbi
from skillclone.stages.laws import Evidence, StageLaw

_SWITCH = 0.6  # units that a change of stage costs among ten runs, if every run makes it
_LEAST_SWITCH = 3.0  # nats, or tremor would pass for stages
_NEW_SWITCH = 3.0  # and how many times more, if none does
_OPEN_LOOP = 0.1  # nats a row, so that a row which feedback explains as well goes to feedback
_LEAST_ROWS = 2  # of a stage, in a run on average
_ROUNDS = 4  # of EM, which seldom moves a row after that
_CUTS = (0.15, 0.5, 0.85)  # where to try cutting a stage, as shares of its time


@dataclass(frozen=True)
class Segmentation:
    """`labels` gives each row's stage, from 0. `cost` is the loss and all prices, in nats.

    Every run begins in the stage `first`, though it may leave before its first row. In a `chain`,
    runs pass through the stages in order; otherwise any stage may follow any other.
    """

    laws: tuple[StageLaw, ...]
    labels: Indices
    first: int
    chain: bool
    cost: float


def settled(
    evidence: Evidence, labels: Indices, chain: bool, rounds: int = _ROUNDS
) -> Segmentation:
    """Fit the laws to `labels` and align the rows to the laws, in turn."""
    edges, rows = evidence.actions.edges, np.arange(len(labels))
    for _ in range(rounds):
        clock, counts = clocks(labels, edges), np.bincount(labels)
        kept = np.flatnonzero(counts >= min(_LEAST_ROWS * (len(edges) - 1), counts.max()))
        laws = [evidence.fit(rows[labels == k], clock[labels == k]) for k in kept]
        made = transitions(labels, edges, len(counts))[np.ix_(kept, kept)] / (len(edges) - 1)
        switches = _switches(evidence, len(kept), chain) * (1 + (_NEW_SWITCH - 1) / (1 + 10 * made))
        # All runs begin in one stage, so that a run which skips it shows a test that holds at once.
        first = np.bincount(labels[edges[:-1]], minlength=len(counts))[kept].argmax()
        starts = np.where(np.arange(len(kept)) == (0 if chain else first), 0, np.inf)
        before, (labels, cost) = labels, _aligned(evidence, laws, rows, edges, switches, starts)
        if np.array_equal(before, labels):
            break
    used, labels = np.unique(labels, return_inverse=True)
    laws = [laws[k] for k in used]
    opening = 0 if chain else int(np.bincount(labels[edges[:-1]]).argmax())
    return Segmentation(tuple(laws), labels, opening, chain, cost + _price(laws))


def split(evidence: Evidence, known: Segmentation, tries: int) -> Iterator[Segmentation]:
    """The segmentations that follow from the most promising splits of one stage in two."""
    splits = []
    for stage, law in enumerate(known.laws):
        rows = np.flatnonzero(known.labels == stage)
        gain, second = _best_split(evidence, law, rows, known.chain)
        splits.append((gain, stage, rows[second]))
    for gain, stage, rows in sorted(splits, key=lambda each: -each[0])[:tries]:
        if gain > 0:
            labels = known.labels + (known.labels > stage)
            labels[rows] = stage + 1
            yield settled(evidence, labels, known.chain)


def recut(evidence: Evidence, known: Segmentation) -> Iterator[Segmentation]:
    """The segmentations in which two stages that follow each other share out their rows afresh."""
    edges = evidence.actions.edges
    made = transitions(known.labels, edges, len(known.laws))
    for before, after in np.argwhere(made > (len(edges) - 1) / 2):
        rows = np.flatnonzero(np.isin(known.labels, (before, after)))
        _, second = _best_split(evidence, known.laws[before], rows, known.chain)
        labels = known.labels.copy()
        labels[rows] = np.where(second, after, before)
        if np.sum(labels != known.labels) > len(edges):
            yield settled(evidence, labels, known.chain)


def unrolled(evidence: Evidence, known: Segmentation) -> Iterator[Segmentation]:
    """The segmentations in which a stage that runs come to by two ways becomes two stages."""
    edges, stages = evidence.actions.edges, len(known.laws)
    visits = visit_edges(known.labels, edges)
    origins = np.where(np.isin(visits[:-1], edges), -1, known.labels[visits[:-1] - 1])
    origins = np.repeat(origins, np.diff(visits))
    usual = transitions(known.labels, edges, stages) > (len(edges) - 1) / 2
    ways_in = usual.sum(axis=0) + (np.arange(stages) == known.first)
    for before, stage in np.argwhere(usual & (ways_in > 1)):
        labels = np.where((known.labels == stage) & (origins == before), stages, known.labels)
        yield settled(evidence, labels, chain=False, rounds=2)


def without(evidence: Evidence, known: Segmentation, stage: int) -> Segmentation:
    """The segmentation in which the other stages take over the rows of one."""
    laws, edges = [*known.laws[:stage], *known.laws[stage + 1 :]], evidence.actions.edges
    switches = _switches(evidence, len(laws), known.chain)
    rows = np.arange(len(known.labels))
    labels, _ = _aligned(evidence, laws, rows, edges, switches, np.zeros(len(laws)))
    return settled(evidence, labels, known.chain, rounds=2)


def _best_split(
    evidence: Evidence, law: StageLaw, rows: Indices, chain: bool
) -> tuple[float, Mask]:
    """The gain from sharing `rows` between two laws, and those that the second takes."""
    runs = evidence.actions.run_of_row[rows]
    edges = np.flatnonzero(
        (np.diff(rows, prepend=-2, append=-2) != 1) | (np.diff(runs, prepend=-1, append=-1) != 0)
    )
    losses = evidence.losses(law, rows, clocks(np.zeros_like(rows), edges)).sum(axis=0)
    switches = _switches(evidence, 2, chain)
    least = _LEAST_ROWS * (len(evidence.actions.edges) - 1)
    before = losses.sum() + _price([law]) + _toll(evidence, law) * len(rows)

    def improved(second: Mask) -> tuple[float, Mask]:
        if min(second.sum(), (~second).sum()) < least:
            return -np.inf, second
        clock = clocks(second.astype(np.int64), edges)
        laws = [evidence.fit(rows[part], clock[part]) for part in (~second, second)]
        labels, cost = _aligned(evidence, laws, rows, edges, switches, np.zeros(2))
        return before - cost - _price(laws), labels == 1

    found = [improved(guess) for guess in _guesses(evidence, rows, losses)]
    found = [improved(second) for _, second in sorted(found, key=lambda each: -each[0])[:2]]
    return max(found, key=lambda each: each[0])


def _guesses(evidence: Evidence, rows: Indices, losses: Array) -> Iterator[Mask]:
    """Rows that may be a stage of their own: the later, the worst explained, or one level's."""
    runs = evidence.actions.run_of_row[rows]
    counts = np.bincount(runs)
    progress = (np.arange(len(rows)) - (np.cumsum(counts) - counts)[runs]) / counts[runs]
    yield from (progress >= cut for cut in _CUTS)
    worst = np.convolve(losses, np.ones(5) / 5)[2:-2] > 1.5 * losses.mean()
    yield worst if progress @ (worst - worst.mean()) > 0 else ~worst
    for values, discrete in zip(evidence.actions.values, evidence.actions.discrete, strict=True):
        if discrete:
            yield values[rows] != values[rows[0]]


def _aligned(
    evidence: Evidence,
    laws: Sequence[StageLaw],
    rows: Indices,
    edges: Indices,
    switches: Array,
    starts: Array,
) -> tuple[Indices, float]:
    actions = evidence.actions
    wishes = np.array([evidence.wishes(law, rows) + actions.bases[:, rows] for law in laws])
    ramps = np.array([[each.ramp for each in law] for law in laws])
    values = np.take(actions.values, rows, axis=1)
    tolls = np.array([_toll(evidence, law) for law in laws])
    limits, noise = actions.limits, actions.noise
    return viterbi(wishes, ramps, values, limits, noise, edges, switches, starts, tolls)


def _toll(evidence: Evidence, law: StageLaw) -> float:
    pairs = zip(law, evidence.actions.discrete, strict=True)
    return _OPEN_LOOP * sum(not each.terms and not discrete for each, discrete in pairs)


def _switches(evidence: Evidence, stages: int, chain: bool) -> Array:
    """The cost of each change of stage, as (from, to)."""
    cost = max(_SWITCH * evidence.unit * 10 / (len(evidence.actions.edges) - 1), _LEAST_SWITCH)
    return np.where(np.tri(stages, dtype=bool) & chain, np.inf, cost)


def _price(laws: Sequence[StageLaw]) -> float:
    return sum(each.price for law in laws for each in law)
