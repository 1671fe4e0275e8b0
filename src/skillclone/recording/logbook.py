"""The folder of kept runs: PLANT-001.csv, PLANT-002.csv, ..."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from skillclone import limits
from skillclone.arrays import Array
from skillclone.errors import LogError, OutputError, PlantError
from skillclone.files import PathLike, write_atomically
from skillclone.logs.formats.recordings import ENDING, REWARD
from skillclone.plants.demonstrations import as_log
from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Ending, Plant
from skillclone.plants.success import targets_of
from skillclone.recording.drive import Take
from skillclone.recording.outcomes import Outcome, outcome_of


@dataclass(frozen=True)
class KeptRun:
    """What a run's file holds. One that cannot be read has no steps.

    Attributes:
        outcome: None if the file does not say, and the states do not show.
        reward: The return, if rewards were logged.
        moved: The actuators that did not hold still.
    """

    number: int
    path: Path
    steps: int = 0
    outcome: Outcome | None = None
    reward: float | None = None
    moved: frozenset[str] = frozenset()


class Logbook:
    """The folder is the record, so runs of an earlier day count, and deleted ones do not."""

    def __init__(self, plant: Plant, folder: PathLike) -> None:
        if len(plant.columns) + len(plant.actuators) >= limits.LOG_COLUMNS:
            raise PlantError(
                f"{plant.name} shows {len(plant.columns):,} values, and a log may have "
                f"{limits.LOG_COLUMNS:,} columns. Observe its state rather than its picture."
            )
        self.plant, self.folder = plant, Path(folder)
        self.stem = re.sub(r"\W+", "-", plant.name).strip("-")
        self._known: dict[tuple[Path, int, int], KeptRun] = {}
        try:  # refuse now, not after the first run has been played
            self.folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=self.folder).close()
        except OSError as error:
            raise OutputError(f"Cannot keep runs in {folder}: {error.strerror}.") from error

    def runs(self) -> dict[int, Path]:
        """Each kept run by its number, in order."""
        numbered = {
            int(found[1]): path
            for path in self.folder.glob(f"{self.stem}-*.csv")
            if (found := re.fullmatch(rf"{self.stem}-([0-9]{{3,6}})", path.stem))
        }
        return dict(sorted(numbered.items()))

    def kept(self) -> list[KeptRun]:
        """What each kept run holds now, in order. Only a file that has changed is read again."""
        known = {}
        for number, path in self.runs().items():
            with suppress(OSError):  # it has just gone
                key = path, (stat := path.stat()).st_mtime_ns, stat.st_size
                known[key] = self._known.get(key) or self._summary(number, path)
        self._known = known
        return [*known.values()]

    def next_number(self) -> int:
        return max(self.runs(), default=0) + 1

    def keep(self, take: Take) -> Path:
        """Write the run under a name that nothing has."""
        log = as_log(self.plant, take.episode)
        if not {REWARD, ENDING} & set(log):  # the plant's own columns come first
            if take.rewards is not None:
                log[REWARD] = take.rewards
            log[ENDING] = [*[""] * (len(log) - 1), take.outcome.value]
        path = self._claim()
        try:
            write_atomically(path, log.to_csv(index=False))
        except OutputError:
            path.unlink()
            raise
        return path

    def read(self, path: Path) -> tuple[dict[str, float], Array]:
        """A kept run's first states and set-points, and its actions as (step, actuator)."""
        _, readings, actions = self._parsed(path)
        return dict(zip(self.plant.columns, readings[0].tolist(), strict=True)), actions

    def _parsed(self, path: Path) -> tuple[pd.DataFrame, Array, Array]:
        """The cells as text, and as numbers the plant's columns and its actions, by step."""
        try:
            log = pd.read_csv(path, dtype=str, na_filter=False)  # Python parses floats exactly
            if log.empty:
                raise ValueError("It has no rows.")
            actions = [
                log[each.name].map(each.labels.index) if each.labels else log[each.name]
                for each in self.plant.actuators
            ]
            return log, np.array(log[self.plant.columns], float), np.array(actions, float).T
        except (OSError, LookupError, ValueError) as error:
            raise LogError(f"{path} is not a run of {self.plant.name}. Move it away.") from error

    def _summary(self, number: int, path: Path) -> KeptRun:
        try:
            log, readings, actions = self._parsed(path)
        except LogError:
            return KeptRun(number, path)
        plant, reward = self.plant, None
        outcome = next((each for each in Outcome if each == log.iloc[-1, -1]), None)
        if outcome and log.columns[-2] == REWARD:
            reward = float(pd.to_numeric(log[REWARD], errors="coerce").sum())
        if not outcome and targets_of(plant) and not plant.finish:
            goals = dict(zip(plant.columns, readings[0], strict=True))
            states = readings[:, : len(plant.states)]
            episode = Episode(goals, states, actions[:-1], Ending.STOPPED, None)
            outcome = outcome_of(plant, episode, None, by_hand=True)
        pairs = zip(plant.actuators, actions.T, strict=True)
        moved = frozenset(each.name for each, values in pairs if np.ptp(values))
        return KeptRun(number, path, len(log), outcome, reward, moved)

    def _claim(self) -> Path:
        numbers = count(self.next_number())
        while True:
            path = self.folder / f"{self.stem}-{next(numbers):03}.csv"
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue  # another recorder was quicker
            except OSError as error:
                raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
            return path
