"""`learn_many`: one controller for each of many loops or operators, on many cores or machines."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Any

from skillclone.controllers.controller import Controller
from skillclone.errors import OptionError, SkillcloneError, unknown
from skillclone.learning.learn import learn
from skillclone.logs.options import LogOptions, LogSource
from skillclone.logs.reading import read_logs
from skillclone.parallel import run_all
from skillclone.plants.catalogue import anchored, is_borrowed
from skillclone.settings import Progress
from skillclone.wording import aligned, printable


@dataclass(frozen=True)
class Batch:
    """Each job's name is in one of these. `print` it for a table."""

    controllers: dict[str, Controller]
    failures: dict[str, SkillcloneError]

    def __str__(self) -> str:
        rows = [
            [name, each.method, str(each.rule_count), each.verdict.trust]
            for name, each in self.controllers.items()
        ]
        lines = [f"Learned {len(rows)} of {len(rows) + len(self.failures)} controllers."]
        lines += ["", *aligned([["Name", "Method", "Rules", "Verdict"], *rows])] if rows else []
        if self.failures:
            failed = (printable(f"  {name}: {error}") for name, error in self.failures.items())
            lines += ["", "Failed", *failed]
        return "\n".join(lines)

    __repr__ = __str__


def learn_many(
    logs: Mapping[str, LogSource],
    *,
    each: Mapping[str, Mapping[str, Any]] | None = None,
    workers: int = -1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Batch:
    """Run `learn` on each named set of logs. One that fails is reported, and loses no other.

    Args:
        logs: For each loop or operator, its logs. They are read here, so workers need no files.
        each: For some of the names, options of their own, such as other columns.
        workers: The number of processes; -1 for all cores. It does not change the result.
        scheduler: The address of a Dask scheduler, whose workers then do the learning.
        progress: Called with what is being done, and the share of the work that is done.
        **options: Those of `learn`, for every job.
    """
    each, report = each or {}, progress or (lambda doing, done: None)
    _check(logs, each, options)
    jobs: dict[str, partial[Controller]] = {}
    outcomes: dict[str, Controller | SkillcloneError] = {}
    for name, source in logs.items():
        report("Reading the logs", 0.1 * len(jobs) / len(logs))
        own = {**options, **each.get(name, {}), "workers": 1}
        roles: Any = {key: own.pop(key) for key in LogOptions.__annotations__ if key in own}
        if is_borrowed(own.get("simulator")):
            workers, scheduler = 1, None
        if not scheduler:
            own["simulator"] = anchored(own.get("simulator"))
        try:
            jobs[name] = partial(learn, read_logs(source, **roles), **own)
        except SkillcloneError as error:
            outcomes[name] = error
    results = run_all(
        list(jobs.values()),
        workers=workers,
        scheduler=scheduler,
        progress=lambda done: report("Learning", 0.1 + 0.9 * done),
    )
    outcomes |= zip(jobs, results, strict=True)
    return Batch(
        {name: made for name in logs if isinstance(made := outcomes[name], Controller)},
        {name: why for name in logs if isinstance(why := outcomes[name], SkillcloneError)},
    )


def _check(logs: object, each: Mapping[str, Mapping[str, Any]], shared: Mapping[str, Any]) -> None:
    if not (isinstance(logs, Mapping) and logs):
        raise OptionError('Give the logs by name, as in {"boiler": "boiler/*.csv"}.')
    if strangers := [name for name in each if name not in logs]:
        raise OptionError(unknown("set of logs", strangers[0], logs))
    keywords = [p.name for p in signature(learn).parameters.values() if p.kind == p.KEYWORD_ONLY]
    valid = [*keywords, *LogOptions.__annotations__]
    for options in (shared, *each.values()):
        if strangers := [name for name in options if name not in valid]:
            raise OptionError(unknown("option", strangers[0], valid))
