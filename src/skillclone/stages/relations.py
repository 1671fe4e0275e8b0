"""The relations that laws and tests are written in, each with a price in place of a prior.

Cheapest is an action's own servo error: the column that it drives, or that column's difference from
a *peer*, which is a column on the same axis. Peers are told by how they behave, never by name.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.expr.nodes import Expr, call, minus, total
from skillclone.expr.numbers import significant
from skillclone.expr.printing import format_expr
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.tables import evaluate
from skillclone.stages.actions import episode_edges
from skillclone.stages.drives import Drive, unwrapped, window

# In units of `Evidence.unit`: how much a relation must explain to be used.
PEER = 0.7  # a driven column against a peer or its goal
PLACE = 1.0  # a driven column against a constant
STRANGER = 2.5  # a driven column against a column of no known axis
OTHER = 6.0  # anything else: dearer than a further stage, which is easier to read
NONSENSE = 8.0  # a difference of columns on different axes

CLOCK = 0  # the index of the stage's clock, whose values depend on the alignment

_SATURATIONS = (0.15, 0.3, 0.6)  # of the greatest error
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

    @property
    def plain(self) -> bool:
        """Whether it is a column, a difference of peers, an angle's wave, or the user's own."""
        is_wave = not (self.slopes or self.place) and self.price == OTHER
        return self.test_price < STRANGER or is_wave


@dataclass(frozen=True)
class Relations:
    """The relations, and what each is to each action.

    Attributes:
        values: (relation, row).
        prices: (action, relation).
        feedback: (action, relation). The sign with which the action changes it, if that is known.
        damping: (action, relation). The speed that a law on this position needs too; else -1.
    """

    each: tuple[Relation, ...]
    values: Array
    prices: Array
    feedback: Array
    damping: Indices

    def column(self, name: Expr | None) -> Array:
        """The values of a plain column; zeros if it is not among the relations."""
        return self.values[next((i for i, r in enumerate(self.each) if r.expr == name), CLOCK)]

    @cached_property
    def favoured(self) -> Mask:
        return self.prices < OTHER


def find_relations(
    logs: Demonstrations, drives: Mapping[str, Drive], known: Sequence[Relation], clock: str
) -> Relations:
    """Columns, their differences and the goal errors, after the clock and the `known` relations."""
    names = tuple(n for n in (*logs.states, *logs.goal_columns) if np.ptp(logs.table[n]) > 0)
    # A gripper seems to drive the load that the arm moves while it is shut.
    switches = [each.name for each in logs.actuators if each.levels]
    moved = _peers(logs, names, {d.column: a for a, d in drives.items() if a not in switches})
    drives = {a: d for a, d in drives.items() if a not in switches or d.column not in moved}
    positions = {drive.position: action for action, drive in drives.items() if drive.position}
    owners = positions | {drive.column: action for action, drive in drives.items()}
    found = {r.expr: r for r in (Relation(clock, NONSENSE), *known)}
    peers = _peers(logs, names, owners)
    for relation in (*_goal_errors(logs, owners, positions), *_plain(logs, names, owners, peers)):
        found.setdefault(relation.expr, relation)
    return _tabulated(tuple(found.values()), logs, drives, peers)


def _tabulated(
    each: tuple[Relation, ...],
    logs: Demonstrations,
    drives: Mapping[str, Drive],
    peers: Mapping[str, str],
) -> Relations:
    values = np.zeros((len(each), len(logs)))
    if len(each) > 1:
        values[1:] = evaluate([r.expr for r in each[1:]], logs.table, logs.edges).T
    prices = np.array(
        [[r.own_price if r.owner == a else r.price for r in each] for a in logs.actions]
    )
    feedback, damping = np.zeros(prices.shape), np.full(prices.shape, -1)
    for index, action in enumerate(logs.actions):
        if drive := drives.get(action):
            inner, outer = (
                np.array([dict(r.slopes).get(column, 0.0) for r in each])
                for column in (drive.column, drive.position)
            )
            loads = [n for n in logs.states if peers.get(n) == drive.column != n]
            carried = np.array([sum(slope for n, slope in r.slopes if n in loads) for r in each])
            response = inner + drive.direction * outer + carried / 2  # a load moves only at times
            feedback[index] = np.sign(drive.gain) * response
            speeds = [i for i, r in enumerate(each) if r.slopes == ((drive.column, 1.0),)]
            damping[index, (outer != 0) & (inner == 0)] = speeds[0] if speeds else -1
    return Relations(each, np.nan_to_num(values), prices, feedback, damping)


def _goal_errors(
    logs: Demonstrations, owners: Mapping[str, str], positions: Mapping[str, str]
) -> Iterator[Relation]:
    """Each error; and for a position, the saturating errors that ask for a limited speed."""
    for state, goal in logs.goals.items():
        if state not in logs.states:
            continue
        error = minus(goal, state) if isinstance(goal, str) else total([state, -goal])
        error = call("wrap", error) if state in logs.angles else error
        slopes = ((goal, 1.0), (state, -1.0)) if isinstance(goal, str) else ((state, 1.0),)
        relation = Relation(error, STRANGER, owners.get(state, ""), PEER, PEER, slopes, goal)
        yield relation
        if state in positions and (reach := np.abs(evaluate([error], logs.table)).max()):
            for share in _SATURATIONS:
                easing = call("tanh", call("div", error, significant(share * reach, 2)))
                deed = "ease", f"{format_expr(state)} to {format_expr(goal)}"
                yield Relation(easing, OTHER, relation.owner, PLACE, NONSENSE, slopes, deed=deed)


def _plain(
    logs: Demonstrations, names: Sequence[str], owners: Mapping[str, str], peers: Mapping[str, str]
) -> Iterator[Relation]:
    for name in names:
        owner, slopes = owners.get(name, ""), ((name, 1.0),)
        if name in logs.angles:
            yield from (Relation(call(wave, name)) for wave in ("sin", "cos"))
        if name not in logs.angles or np.ptp(logs.table[name]) < np.pi:
            yield Relation(name, OTHER, owner, PLACE, PLACE if owner else 1.5 * PLACE, slopes, 0.0)
    for pair in combinations(names, 2):
        left, right = sorted(pair, key=lambda name: name in owners)
        alike = peers.get(left, left) == peers.get(right, right)
        if (left in logs.angles) != (right in logs.angles) or logs.goals.get(left) == right:
            continue
        if alike or right in owners or len(names) <= _ALL_PAIRS:
            difference = (
                call("wrap", minus(left, right)) if left in logs.angles else minus(left, right)
            )
            unplaced = right in owners and left not in peers  # a peer, perhaps, that was missed
            price = PEER if alike else STRANGER if unplaced else NONSENSE
            both = (left, 1.0), (right, -1.0)
            yield Relation(
                difference, max(price, OTHER), owners.get(right, ""), price, price, both, left
            )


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
