"""What an evaluation measured: the headline, where and why it failed, and the tables."""

from dataclasses import dataclass
from typing import Literal

from skillclone.evaluation.results import Evaluation, Point, figures
from skillclone.evaluation.trials import keeps_up
from skillclone.plants.plant import Ending
from skillclone.wording import counted

MOST_POINTS = 200  # of a sweep, in its tables
_MOST_FAILURES = 6
_MOST_COLUMNS = 6  # that a printed page holds


@dataclass(frozen=True)
class Headline:
    """`failures` are sentences on where and why, the worst first."""

    tone: Literal["passed", "failed", "unjudged"]
    words: str
    failures: list[str]


def fails(point: Point) -> bool:
    """Whether it succeeds too seldom there to be trusted, or breaks down with no test to fail."""
    if point.success:
        return not keeps_up(point.success, None, None)
    return bool(point.endings.keys() & {Ending.DIVERGED, Ending.UNDEFINED})


def place_of(point: Point) -> str:
    return ", ".join(f"{name}={value:g}" for name, value in point.settings.items())


def headline(evaluation: Evaluation) -> Headline:
    points, success = evaluation.points, evaluation.success
    failing = sum(map(fails, points))
    if failing and len(points) > 1:
        words = f"fails at {failing:,} of {len(points):,} points"
    elif success is not None:
        episodes = evaluation.episodes * sum(bool(each.success) for each in points)
        words = f"succeeds in {round(success * episodes):,} of {counted(episodes, 'episode')}"
    elif failing:
        words = "breaks down"
    elif returns := [each.reward.mean for each in points if each.reward]:
        ends = dict.fromkeys(f"{each:.5g}" for each in (min(returns), max(returns)))
        words = f"a mean return of {' to '.join(ends)}"
    else:
        words = "no test of success"
    flawed = [each for each in points if any(run.cause for run in each.trajectories)]
    flawed.sort(key=lambda point: point.success.mean if point.success else 0)
    failures = [*map(_failure, flawed[:_MOST_FAILURES])]
    if more := len(flawed) - len(failures):
        failures.append(f"Episodes failed at {counted(more, 'more point')}.")
    tone: Literal["passed", "unjudged"] = "unjudged" if success is None else "passed"
    return Headline("failed" if failing else tone, words, failures)


def _failure(point: Point) -> str:
    share = f"{1 - point.success.mean:.0%} of the" if point.success else "some"
    cause = next(run.cause for run in point.trajectories if run.cause)
    where = f"At {place_of(point)}, {share}" if point.settings else share.capitalize()
    return f"{where} episodes fail. In one, {cause}."


def result_tables(evaluation: Evaluation) -> list[list[list[str]]]:
    """The figures as the command prints them, in tables that are narrow enough to print.

    Each table's first row holds its headings.
    """
    points = evaluation.points[:MOST_POINTS]
    if not points[0].settings:
        return [[["Figure", "Mean (95% interval)"], *map(list, figures(points[0], brief=False))]]
    rows = [dict(figures(point, brief=True)) for point in points]
    swept = [*points[0].settings]
    labels = [*dict.fromkeys(label for row in rows for label in row if label not in swept)]
    room = max(_MOST_COLUMNS - len(swept), 2)
    groups = ([*swept, *labels[first : first + room]] for first in range(0, len(labels), room))
    return [[each, *([row.get(label, "-") for label in each] for row in rows)] for each in groups]
