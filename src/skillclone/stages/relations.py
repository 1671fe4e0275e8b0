"""The relations that laws and tests are written in, each with a price in place of a prior.

Cheapest is an action's own servo error: the column that it drives, or that column's difference from
a *peer*, which is a column on the same axis. Peers are told by how they behave, never by name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from skillclone.arrays import Array, Mask
from skillclone.expr.nodes import Expr, call, minus, total
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.tables import evaluate
from skillclone.stages.actions import episode_edges
from skillclone.stages.drives import Drive, unwrapped, window

# In units of `Evidence.unit`: how much a relation must explain to be used.
PEER, PLACE, STRANGER, OTHER = 0.7, 1.0, 2.5, 4.0
CLOCK = 0  # the index of the stage's clock, whose values depend on the alignment

_ALL_PAIRS = 16  # among more columns, only peers and driven columns are subtracted
_TOGETHER = 0.08  # the share of a column's travel that a peer must have shared
_ALIKE = 0.2  # the relative difference within which two moves, or two resting places, agree


@dataclass(frozen=True)
class Relation:
    """`expr` costs `price`, or `own_price` in a law of the action `owner`.

    `slopes` says how it changes with each column in it, if that is plain, and `mark` is the value
    of the last of those at which it is zero. Sentences may call it `subject`, and say of a servo
    on it the verb and object in `deed`. Relations to one place share its name as their `place`.
    """

    expr: Expr
    price: float = OTHER
    owner: str = ""
    own_price: float = OTHER
    test_price: float = OTHER
    slopes: tuple[tuple[str, float], ...] = ()
    mark: Expr | None = None
    place: str = ""
    subject: str = ""
    deed: tuple[str, str] | None = None


@dataclass(frozen=True)
class Relations:
    """`values` is (relation, row). `prices` and `feedback` are (action, relation)."""

    each: tuple[Relation, ...]
    values: Array
    prices: Array
    feedback: Array

    def column(self, name: str) -> Array:
        """The values of a plain column; zeros if it is not among the relations."""
        return self.values[next((i for i, r in enumerate(self.each) if r.expr == name), CLOCK)]

    @property
    def favoured(self) -> Mask:
        return self.prices < OTHER


def tabulated(
    each: Sequence[Relation], logs: Demonstrations, drives: Mapping[str, Drive]
) -> Relations:
    """The relations with their values. The first is the clock."""
    values = np.zeros((len(each), len(logs)))
    if len(each) > 1:
        values[1:] = evaluate([r.expr for r in each[1:]], logs.table, logs.edges).T
    prices = [[r.own_price if r.owner == a else r.price for r in each] for a in logs.actions]
    feedback = np.zeros((len(logs.actions), len(each)))
    for index, action in enumerate(logs.actions):
        if drive := drives.get(action):
            slopes = [dict(r.slopes).get(drive.column, 0.0) for r in each]
            feedback[index] = np.sign(drive.gain) * np.array(slopes)
    return Relations(tuple(each), np.nan_to_num(values), np.array(prices), feedback)


def find_relations(
    logs: Demonstrations, drives: Mapping[str, Drive], known: Sequence[Relation], clock: str
) -> Relations:
    """Columns, their differences and the goal errors, after the clock and the `known` relations."""
    names = tuple(n for n in (*logs.states, *logs.goal_columns) if np.ptp(logs.table[n]) > 0)
    owners = {drive.column: action for action, drive in drives.items()}
    peers = _peers(logs, names, owners)
    each = {r.expr: r for r in (Relation(clock, 2 * OTHER), *known)}
    for relation in (*_goal_errors(logs, owners), *_plain(logs, names, owners, peers)):
        each.setdefault(relation.expr, relation)
    return tabulated(list(each.values()), logs, drives)


def _goal_errors(logs: Demonstrations, owners: Mapping[str, str]) -> Iterator[Relation]:
    for state, goal in logs.goals.items():
        if state in logs.states:
            error = minus(goal, state) if isinstance(goal, str) else total([state, -goal])
            slopes = ((goal, 1.0), (state, -1.0)) if isinstance(goal, str) else ((state, 1.0),)
            error = call("wrap", error) if state in logs.angles else error
            yield Relation(error, STRANGER, owners.get(state, ""), PEER, PEER, slopes, goal)


def _plain(
    logs: Demonstrations, names: Sequence[str], owners: Mapping[str, str], peers: Mapping[str, str]
) -> Iterator[Relation]:
    for name in names:
        if name in logs.angles:
            yield from (Relation(call(wave, name)) for wave in ("sin", "cos"))
        if name not in logs.angles or np.ptp(logs.table[name]) < np.pi:
            test_price = PLACE if name in owners else 1.5 * PLACE
            yield Relation(
                name, OTHER, owners.get(name, ""), PLACE, test_price, ((name, 1.0),), 0.0
            )
    for pair in combinations(names, 2):
        left, right = sorted(pair, key=lambda name: name in owners)
        angular = left in logs.angles
        alike = peers.get(left, left) == peers.get(right, right)
        if angular != (right in logs.angles) or logs.goals.get(left) == right:
            continue
        if alike or right in owners or len(names) <= _ALL_PAIRS:
            difference = call("wrap", minus(left, right)) if angular else minus(left, right)
            relation = Relation(difference, slopes=((left, 1.0), (right, -1.0)), mark=left)
            if alike:
                relation = replace(relation, own_price=PEER, test_price=PEER)
            elif left not in peers:
                relation = replace(relation, own_price=STRANGER)
            yield replace(relation, owner=owners.get(right, ""))


def _peers(
    logs: Demonstrations, names: tuple[str, ...], owners: Mapping[str, str]
) -> dict[str, str]:
    """For each column on the axis of a driven column, that column.

    Such a column is carried along by it, ends where it ends, or is the goal of one that does.
    """
    peers = {name: name for name in names if name in owners}
    if not peers:
        return peers
    columns, span = unwrapped(logs, names), window(logs)
    rows = np.flatnonzero(logs.rows_after >= span)
    moves, ends = columns[rows + span] - columns[rows], columns[episode_edges(logs)[1:] - 1]
    driven = [names.index(name) for name in peers]
    for index, name in enumerate(names):
        shared = np.abs(moves[:, [index]] - moves[:, driven]) < _ALIKE * np.abs(moves[:, driven])
        travel = np.abs(moves[:, driven])
        together = (travel * shared).sum(axis=0) / travel.sum(axis=0) / _TOGETHER
        apart = (ends[:, [index]] - ends[:, driven]).std(axis=0)
        meets = 2 * _ALIKE * ends[:, index].std() / (apart + 1e-12) * (len(ends) > 3)
        if (evidence := np.maximum(together, meets)).max() > 1:
            peers.setdefault(name, names[driven[evidence.argmax()]])
    for state, goal in logs.goals.items():
        if isinstance(goal, str) and state in peers:
            peers[goal] = peers[state]
    return peers
