"""What a closed-loop evaluation found, as data, text and JSON."""

from collections.abc import Iterator

import msgspec
from msgspec import Struct

from skillclone.arrays import Array
from skillclone.evaluation.estimates import Estimate
from skillclone.plants.plant import Ending
from skillclone.wording import aligned, counted, printable

_STYLES = {"tracking_error": ".3g", "overshoot": ".1%", "effort": ".4g", "switching": ".3g"}
_MISHAPS = {
    Ending.LOST: "lost",
    Ending.DIVERGED: "diverged",
    Ending.UNDEFINED: "with no finite action",
}


class Trajectory(Struct, frozen=True):
    """One episode. `table` holds each state, set-point and series at `time`, and each action.

    The last row has no action, so the actions are one shorter. Words go by their levels.
    `cause` says why it failed, if it did, and `units` holds those that the plant states.
    """

    time: Array
    table: dict[str, Array]
    ending: Ending
    succeeded: bool | None
    cause: str = ""
    units: dict[str, str] = {}


class Point(Struct, frozen=True):
    """The results at one point of a sweep. A figure that does not apply is None, or is left out.

    Attributes:
        settings: The swept values.
        reward: An episode's return.
        settling_time: When a successful episode wins, or comes within tolerance for good.
        tracking_error: Under series, the root mean square of each state's distance from its goal.
        overshoot: How far a state passes a fixed goal, as a share of its first distance.
        effort: The root mean square of each continuous action.
        switching: How often each discrete action changes, per unit of time.
        out_of_range: The share of steps at which an input lay outside what the logs covered.
        longest: The steps of the longest episode.
        endings: How many episodes ended in each way.
        trajectories: A few episodes, with a failure among them if there was one.
    """

    settings: dict[str, float]
    success: Estimate | None
    reward: Estimate | None = msgspec.field(name="return")
    settling_time: Estimate | None
    tracking_error: dict[str, Estimate]
    overshoot: dict[str, Estimate]
    effort: dict[str, Estimate]
    switching: dict[str, Estimate]
    out_of_range: float
    longest: int
    endings: dict[Ending, int]
    trajectories: tuple[Trajectory, ...]


class Evaluation(Struct, frozen=True):
    """`episodes` were run at each of `points`. `criterion` says what counts as success."""

    plant: str
    episodes: int
    seed: int
    criterion: str
    notes: tuple[str, ...]
    points: tuple[Point, ...]

    @property
    def success(self) -> float | None:
        """The share of all episodes that succeeded, if the plant has a test of success."""
        shares = [point.success.mean for point in self.points if point.success]
        return sum(shares) / len(shares) if shares else None

    def to_json(self) -> str:
        """Everything but the trajectories. A number that is not finite is null."""
        results = msgspec.to_builtins(self, enc_hook=lambda array: None)
        for point in results["points"]:
            del point["trajectories"]
        return json_text(results)

    def __str__(self) -> str:
        swept = f" at each of {len(self.points)} points" if self.points[0].settings else ""
        episodes = counted(self.episodes, "episode")
        lines = [f"{self.plant}: {episodes}{swept}, with 95% confidence intervals"]
        lines += [f"Success: {self.criterion}."] if self.criterion else []
        rows = [dict(figures(point, brief=bool(swept))) for point in self.points]
        labels = list(dict.fromkeys(label for row in rows for label in row))
        table = [labels, *([row.get(label, "-") for label in labels] for row in rows)]
        lines += ["", *aligned(table if swept else list(zip(*table, strict=True)))]
        lines += ["", *self.notes] if self.notes else []
        return "\n".join(map(printable, lines))

    __repr__ = __str__


def json_text(results: object) -> str:
    return msgspec.json.format(msgspec.json.encode(results), indent=1).decode()


def figures(point: Point, *, brief: bool) -> Iterator[tuple[str, str]]:
    yield from ((name, f"{value:g}") for name, value in point.settings.items())
    if point.success:
        yield "success", _estimate(point.success, ".0%")
    if point.reward:
        yield "return", _estimate(point.reward, ".5g")
    if point.settling_time:
        yield "settling time", _estimate(point.settling_time, ".4g", brief=brief)
    for kind, style in _STYLES.items():
        for name, estimate in getattr(point, kind).items():
            yield f"{name} {kind.replace('_', ' ')}", _estimate(estimate, style, brief=brief)
    if point.out_of_range:
        yield "outside the logs", f"{point.out_of_range:.1%} of steps"
    for ending, words in _MISHAPS.items():
        if ending in point.endings:
            yield f"episodes {words}", str(point.endings[ending])


def _estimate(estimate: Estimate, style: str, *, brief: bool = False) -> str:
    if brief or estimate.low is None:
        return format(estimate.mean, style)
    return f"{estimate.mean:{style}} ({estimate.low:{style}} to {estimate.high:{style}})"
