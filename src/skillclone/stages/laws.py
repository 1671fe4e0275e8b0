"""Each stage's law: for every action, a constant or a few relations with their gains."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.stages.actions import Actions
from skillclone.stages.regression import robust_fit, sparse_fit
from skillclone.stages.relations import CLOCK, Relations

_UNIT = 1e-3  # of the loss of constant actions
_LEAST_UNIT = 4.0  # nats: about what the luckiest of many idle relations explains
_FURTHER, _FURTHER_ROW = 2.0, 0.1  # the surcharge on each further term: units, and nats a row
_PLAIN_TERM = 2.0  # nats for each term of a full linear law, for what it fits by luck
_MOST_PLAIN, _ROWS_PER_TERM = 40, 50  # of a full linear law
_ROWS_TO_FIT = 250  # a few numbers need no more


@dataclass(frozen=True)
class Sum:
    """`intercept + gains @ relations[terms]`. `price` is what its terms cost, in nats."""

    intercept: float
    terms: tuple[int, ...] = ()
    gains: tuple[float, ...] = ()
    price: float = 0.0

    @property
    def ramp(self) -> float:
        return dict(zip(self.terms, self.gains, strict=True)).get(CLOCK, 0.0)


StageLaw = tuple[Sum, ...]  # one for each action


@dataclass(frozen=True)
class Evidence:
    """The actions to explain, and the relations to explain them with."""

    actions: Actions
    relations: Relations
    _fitted: dict[tuple[int, ...], StageLaw] = field(default_factory=dict, init=False)

    @cached_property
    def unit(self) -> float:
        """The nats in which prices are counted.

        It grows with the logs, as a person's errors are far from independent: more rows of the
        same runs must not buy more stages.
        """
        actions = self.actions
        typical = np.median(actions.values, axis=1, keepdims=True) - actions.bases
        return max(_UNIT * float(actions.losses(typical).sum()), _LEAST_UNIT * actions.hold)

    def wishes(self, law: StageLaw, rows: Indices | slice = slice(None)) -> Array:
        """What the law gives as (action, row), with its clock at zero."""
        values = self.relations.values
        wishes = np.empty((len(law), len(values[0, rows])))
        for wish, each in zip(wishes, law, strict=True):
            wish[:] = each.intercept
            for term, gain in zip(each.terms, each.gains, strict=True):
                wish += gain * values[term, rows]
        return wishes

    def losses(self, law: StageLaw, rows: Indices, clock: Array) -> Array:
        """The loss of the law on `rows` as (action, row), where its clock reads `clock`."""
        ramps = np.array([[each.ramp] for each in law])
        return self.actions.losses(self.wishes(law, rows) + ramps * clock, rows)

    def fit(self, rows: Indices, clock: Array) -> StageLaw:
        """The law that best explains `rows`, in which the stage's clock reads `clock`."""
        picks = np.linspace(0, len(rows) - 1, min(len(rows), _ROWS_TO_FIT)).astype(np.int64)
        # The search leaves most stages as they were.
        key = len(rows), hash(rows.tobytes()), hash(clock[picks].tobytes())
        if key not in self._fitted:
            self._fitted[key] = self._fit(rows, picks, clock)
        return self._fitted[key]

    def _fit(self, rows: Indices, picks: Indices, clock: Array) -> StageLaw:
        features = self._features(rows[picks], clock[picks])
        share, actions, relations = len(picks) / len(rows), self.actions, self.relations
        law = []
        for index, discrete in enumerate(actions.discrete):
            if discrete:
                levels, counts = np.unique(actions.values[index, rows], return_counts=True)
                law.append(Sum(float(levels[counts.argmax()])))
                continue
            terms, gains, price = sparse_fit(
                features,
                *self._target(index, rows[picks]),
                relations.prices[index] * self.unit * share,
                (_FURTHER * self.unit + _FURTHER_ROW * len(rows)) * share,
                relations.favoured[index],
                relations.feedback[index],
                relations.damping[index],
            )
            law.append(Sum(gains[0], tuple(terms.tolist()), tuple(gains[1:]), price / share))
        return tuple(law)

    def refit(self, known: Sum, action: int, rows: Indices, clock: Array) -> tuple[Sum, float]:
        """The same terms with the gains that best explain `rows`, and the loss on them."""
        features = self._features(rows, clock, list(known.terms))
        terms = np.arange(len(known.terms))
        gains, loss, _ = robust_fit(features, terms, *self._target(action, rows))
        return Sum(gains[0], known.terms, tuple(gains[1:]), known.price), loss

    def linear_cost(self) -> float:
        """The cost of one linear law in all the plain relations, as a regulator would have."""
        plain = [i for i, r in enumerate(self.relations.each) if r.plain]
        terms = np.array(plain[:_MOST_PLAIN], np.int64)
        stride = -(-self.actions.edges[-1] // (_ROWS_PER_TERM * _MOST_PLAIN))
        rows = np.arange(0, self.actions.edges[-1], stride)
        features = np.take(self.relations.values, rows, axis=1)
        actions = np.flatnonzero(np.ptp(self.actions.values, axis=1)).tolist()
        losses = [robust_fit(features, terms, *self._target(a, rows))[1] for a in actions]
        return stride * sum(loss + _PLAIN_TERM * len(terms) for loss in losses)

    def _features(self, rows: Indices, clock: Array, terms: list[int] | None = None) -> Array:
        values = self.relations.values
        features = np.take(values if terms is None else values[terms], rows, axis=1)
        if terms is None or CLOCK in terms:
            features[CLOCK if terms is None else terms.index(CLOCK)] = clock
        return features

    def _target(self, action: int, rows: Indices) -> tuple[Array, Array, Array, float]:
        actions = self.actions
        base, (low, high) = actions.bases[action, rows], actions.limits[action]
        return actions.values[action, rows] - base, low - base, high - base, actions.noise[action]
