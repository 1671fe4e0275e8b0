"""Relations for a vehicle that goes where it points: the bearing and distance of a place."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Expr, call, minus, total
from skillclone.expr.numbers import rounded
from skillclone.logs.demonstrations import Demonstrations
from skillclone.stages.actions import Actions
from skillclone.stages.alignment import visit_edges
from skillclone.stages.drives import Drive, window
from skillclone.stages.regression import robust_fit
from skillclone.stages.relations import PEER, STRANGER, Relation
from skillclone.stages.sentences import point

_ALONG = 0.9  # the share of its squared moves that a vehicle makes along its heading
_SETS_SPEED = 0.8  # the least correlation of its throttle with its speed
_GUESSES = 30  # places along the way, for a first cut into stages
_ROWS_TO_FIT = 300
_NEW_PLACE = 30.0  # nats that a place must explain beyond those already known
# As shares of the size of the ground covered:
_LOOK_AHEAD = 0.08  # how far before a place a driver usually turns for the next
_PRECISION = 0.002  # to which places are sought and rounded

Plane = NDArray[np.complex128]  # points or directions, as x + iy


@dataclass(frozen=True)
class Vehicle:
    """The columns of its pose, with `heading` from `x` towards `y`, and the action that steers.

    `throttle` is the action that sets its speed, if there is one.
    """

    x: str
    y: str
    heading: str
    steering: str
    throttle: str

    def relations(self, x: Expr, y: Expr) -> Iterator[Relation]:
        """The place's bearing off the bow, its distance, and how far it lies ahead."""
        east, north, place = minus(x, self.x), minus(y, self.y), point((x, y))
        bearing = call("wrap", minus(call("atan2", north, east), self.heading))
        distance = call("sqrt", total([call("square", east), call("square", north)]))
        sides = (east, call("cos", self.heading)), (north, call("sin", self.heading))
        ahead = total(call("mul", *side) for side in sides)
        about = partial(Relation, place=place, own_price=PEER)
        turning = ((self.heading, -1.0),)
        yield about(bearing, owner=self.steering, slopes=turning, deed=("steer for", place))
        yield about(distance, test_price=STRANGER, subject=f"the distance to {place}")
        stop = "pull up at", place
        yield about(ahead, STRANGER, owner=self.throttle, test_price=STRANGER, deed=stop)


def find_vehicle(logs: Demonstrations, drives: Mapping[str, Drive]) -> Vehicle | None:
    """A steered angle, and two columns that move along it."""
    span = window(logs)
    rows = np.flatnonzero(logs.rows_after >= span)
    moves = {n: logs.table[n][rows + span] - logs.table[n][rows] for n in logs.states}
    plain = [name for name in logs.states if name not in logs.angles and moves[name].any()]
    best, found = _ALONG, None
    for steering in (action for action, drive in drives.items() if drive.column in logs.angles):
        heading = drives[steering].column
        cos, sin = (wave(logs.table[heading][rows + span // 2]) for wave in (np.cos, np.sin))
        others = {name: logs.table[name][rows] for name in logs.actions if name != steering}
        for x, y in permutations(plain, 2):
            ahead = moves[x] * cos + moves[y] * sin
            if (share := ahead @ ahead / (moves[x] @ moves[x] + moves[y] @ moves[y])) > best:
                best, found = (
                    float(share),
                    Vehicle(x, y, heading, steering, _throttle(ahead, others)),
                )
    return found


def _throttle(speeds: Array, actions: Mapping[str, Array]) -> str:
    varied = {name: each for name, each in actions.items() if np.ptp(each) and np.ptp(speeds)}
    likeness = {name: abs(np.corrcoef(speeds, each)[0, 1]) for name, each in varied.items()}
    return next((name for name in varied if likeness[name] > _SETS_SPEED), "")


def place_relations(
    vehicle: Vehicle, logs: Demonstrations, actions: Actions, labels: Indices | None = None
) -> list[Relation]:
    """The relations to the goal, and to fixed places that the logs may steer for.

    Those are a little beyond where each stage of `labels` ends, moved to best explain its steering.
    Without labels they are guesses, all along the way.
    """
    pose = logs.columns([vehicle.x, vehicle.y, vehicle.heading])
    spots, courses = pose[:, 0] + 1j * pose[:, 1], np.exp(1j * pose[:, 2])
    size = float(np.hypot(*np.ptp(pose[:, :2], axis=0)))
    x, y = logs.goals.get(vehicle.x), logs.goals.get(vehicle.y)
    found = [] if x is None or y is None else list(vehicle.relations(x, y))
    places = [complex(x, y)] if isinstance(x, float) and isinstance(y, float) else []
    spans = _spans(spots, actions) if labels is None else labels
    lasts = visit_edges(spans, actions.edges)[1:] - 1
    for span in np.unique(spans):
        ends = lasts[spans[lasts] == span]
        place = np.mean(spots[ends] + _LOOK_AHEAD * size * courses[ends])
        if labels is not None:
            rows, steering = np.flatnonzero(spans == span), logs.actions.index(vehicle.steering)
            steered = _Steering(spots[rows], courses[rows], actions, steering, rows)
            place = steered.place(place, size)
            if steered.cost(place) + _NEW_PLACE > min(map(steered.cost, [None, *places])):
                continue
        places.append(place)
        x, y = (rounded(value, _PRECISION * size) for value in (place.real, place.imag))
        found += vehicle.relations(x, y)
    return found


def _spans(spots: Plane, actions: Actions) -> Indices:
    """For each row, which of `_GUESSES` equal parts of its run's way it is in."""
    spans = []
    for run in np.split(spots, actions.edges[1:-1]):
        stride = len(run) // (4 * _GUESSES) + 1  # so that a sensor's noise is not taken for travel
        gone = np.abs(np.diff(run[::stride], prepend=run[0])).cumsum()
        spans.append(np.repeat(_GUESSES * gone / (1.001 * gone[-1] + 1e-300), stride)[: len(run)])
    return np.concatenate(spans).astype(np.int64)


@dataclass(frozen=True)
class _Steering:
    """The steering in some `rows`, with the vehicle's spot and course in each."""

    spots: Plane
    courses: Plane
    actions: Actions
    action: int
    rows: Indices

    def cost(self, place: complex | None) -> float:
        """The loss in nats of steering by the bearing of `place`, or by nothing."""
        some = slice(None, None, len(self.rows) // _ROWS_TO_FIT + 1)
        target = self.actions.values[self.action, self.rows[some]]
        noise = self.actions.noise[self.action]
        low, high = (np.full(len(target), limit) for limit in self.actions.limits[self.action])
        bearings = np.angle(((place or 0) - self.spots[some]) / self.courses[some])
        terms = np.arange(int(place is not None))
        gains, loss, _ = robust_fit(bearings[None], terms, target, low, high, noise)
        return loss + len(target) * (gains[0] / noise) ** 2 / 2  # an intercept would aim beside it

    def place(self, guess: complex, size: float) -> complex:
        """By pattern search. A straight approach fixes only a direction, so `guess` is a prior."""

        def cost(place: complex) -> float:
            return self.cost(place) + abs((place - guess) / (_LOOK_AHEAD * size)) ** 2

        ways = 0, *np.exp(1j * np.arange(8) * np.pi / 4)
        place, step = guess, _LOOK_AHEAD * size / 2
        while step > _PRECISION * size:
            best = min((place + step * way for way in ways), key=cost)
            place, step = best, step / 2 if best == place else step
        return place
