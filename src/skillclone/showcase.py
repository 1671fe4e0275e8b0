"""The demonstration: from three simulated crane logs to a clone, and how well that clone does."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from skillclone.controllers import text
from skillclone.controllers.controller import Controller
from skillclone.evaluation.closed_loop import evaluate
from skillclone.evaluation.results import Evaluation
from skillclone.files import PathLike, write_atomically
from skillclone.learning.learn import learn
from skillclone.logs.options import FLAGS
from skillclone.plants.builtin.crane import Crane
from skillclone.plants.demonstrations import TIME, demonstrate, learn_options
from skillclone.plants.operator import Operator
from skillclone.plants.plant import Settings, units_of
from skillclone.settings import Progress
from skillclone.wording import aligned

_CRANE = Crane()
_LOGS = 3
_EPISODES = 30
_TASKS: dict[str, Settings] = {
    "The logged task": {},
    "An unseen goal": {"position_goal": (100, 120), "rope_goal": (12, 15)},
    "A heavier load": {"load": 18},
}


@dataclass(frozen=True)
class Demo:
    """The files, the clone, and each driver's evaluation on each task. `print` it for the story."""

    logs: tuple[Path, ...]
    saved: Path
    controller: Controller
    evaluations: Mapping[str, Mapping[str, Evaluation]]

    def __str__(self) -> str:
        parts = self._story(), self._clone(), self._comparison(), self._next_commands()
        return "\n\n".join("\n".join(lines) for lines in parts)

    __repr__ = __str__

    def _story(self) -> Iterator[str]:
        low, high = _CRANE.ranges["position_goal"]
        yield "1. The logs\n"
        yield (
            f"A simulated operator, who reacts late and has a tremor, carried a "
            f"{_CRANE.parameters['load']:g} t container to a mark\n{low:g} to {high:g} m along a "
            f"crane, and lowered it without swing. Its {len(self.logs)} runs are in:\n"
        )
        yield from (f"  {path}" for path in self.logs)

    def _clone(self) -> Iterator[str]:
        yield f"2. The clone, learned from those logs alone, and saved as {self.saved}\n"
        yield f"{self.controller}\n"
        yield from text.verdict_lines(self.controller.verdict)

    def _comparison(self) -> Iterator[str]:
        yield "3. The test, on the simulated crane, whose equations the clones never saw\n"
        rows = [[name, *map(_figures, row.values())] for name, row in self.evaluations.items()]
        yield from aligned([["", *_TASKS], *rows])
        (distance, rope), load = _spans(_TASKS["An unseen goal"]), _TASKS["A heavier load"]["load"]
        yield (
            f"\nEach entry is the share of {_EPISODES} runs that came to rest on the mark, and "
            f"their mean time.\nThe unseen goal is {distance} m away, with the rope hauled in to "
            f"{rope} m.\nThe heavier load is {load} t. The operator is told so; the clones are not."
            "\nThe plain clone only imitates the actions, without rehearsal."
        )

    def _next_commands(self) -> Iterator[str]:
        saved, folder = str(self.saved), self.saved.parent
        commands = {
            "Find its limits": ["evaluate", saved, "--plant", "crane", "--sweep", "load=8,14,20"],
            "Write it as C": ["export", saved, "--to", "c", "-o", str(folder / "c")],
            "Learn it yourself": ["learn", *map(str, self.logs), *_learn_flags()],
            "Start on logs of your own": ["inspect", "your-log.csv"],
        }
        yield "4. Try next"
        for purpose, words in commands.items():
            yield f"\n  # {purpose}\n  skillclone {shlex.join(words)}"


def demo(folder: PathLike = "crane-demo", *, progress: Progress | None = None) -> Demo:
    """Write crane logs and their clone to `folder`, and test it. No file there is ever changed."""
    report = progress or (lambda doing, done: None)
    logs = tuple(
        _write_beside(Path(folder, f"run{number}.csv"), _as_csv(log))
        for number, log in enumerate(demonstrate(_CRANE, _LOGS), 1)
    )
    options = learn_options(_CRANE)
    chosen = learn(logs, progress=lambda doing, done: report(doing, 0.8 * done), **options)
    with TemporaryDirectory() as scratch:
        chosen.save(draft := Path(scratch, "crane.json"))
        saved = _write_beside(Path(folder, draft.name), draft.read_bytes())
    report("Testing on the crane", 0.8)
    assert _CRANE.operator
    drivers: dict[str, Controller | Operator] = {
        "Simulated operator": _CRANE.operator,
        "Plain direct clone": learn(logs, method="direct", refine=False, **options),
        "Chosen clone": chosen,
    }
    evaluations = {
        name: {
            # Another seed than that of the logs, so that no test repeats a logged run.
            task: evaluate(driver, _CRANE, episodes=_EPISODES, settings=settings, seed=1)
            for task, settings in _TASKS.items()
        }
        for name, driver in drivers.items()
    }
    return Demo(logs, saved, chosen, evaluations)


def _as_csv(log: pd.DataFrame) -> bytes:
    """With each column's unit in its heading, so that the clone and its report have them."""
    units = {TIME: "s", **units_of(_CRANE)}
    return log.round(5).rename(columns=lambda n: f"{n} [{units[n]}]").to_csv(index=False).encode()


def _write_beside(path: Path, content: bytes) -> Path:
    """Write to `path`, or to a numbered name beside it if something else is there."""
    free, numbers = path, count(2)
    while free.exists() or free.is_symlink():
        if free.is_file() and free.stat().st_size == len(content) and free.read_bytes() == content:
            return free
        free = path.with_stem(f"{path.stem}-{next(numbers)}")
    write_atomically(free, content)
    return free


def _figures(evaluation: Evaluation) -> str:
    settling = evaluation.points[0].settling_time
    return f"{evaluation.success:4.0%}" + (f" in {settling.mean:.0f} s" if settling else "")


def _spans(settings: Mapping[str, object]) -> list[str]:
    return [" to ".join(map(str, span)) for span in settings.values() if isinstance(span, tuple)]


def _learn_flags() -> list[str]:
    options = learn_options(_CRANE)
    values = {
        "time": [options["time"]],
        "actions": options["actions"],
        "goals": [f"{state}={column}" for state, column in options["goals"].items()],
        "limits": [f"{name}={low:g}:{high:g}" for name, (low, high) in options["limits"].items()],
        "tolerances": [f"{name}={each:g}" for name, each in options["tolerances"].items()],
    }
    flags = FLAGS | {"tolerances": "--tolerance"}
    return [word for key, each in values.items() for value in each for word in (flags[key], value)]
