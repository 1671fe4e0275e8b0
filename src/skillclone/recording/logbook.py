"""The folder of kept runs: PLANT-001.csv, PLANT-002.csv, ..."""

import re
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from skillclone import limits
from skillclone.arrays import Array
from skillclone.errors import LogError, OutputError, PlantError
from skillclone.files import PathLike, write_atomically
from skillclone.plants.demonstrations import as_log
from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Plant


class Logbook:
    """Holds nothing in memory, so runs of an earlier day count, and deleted ones do not."""

    def __init__(self, plant: Plant, folder: PathLike) -> None:
        if len(plant.columns) + len(plant.actuators) >= limits.LOG_COLUMNS:
            raise PlantError(
                f"{plant.name} shows {len(plant.columns):,} values, and a log may have "
                f"{limits.LOG_COLUMNS:,} columns. Observe its state rather than its picture."
            )
        self.plant, self.folder = plant, Path(folder)
        self.stem = re.sub(r"\W+", "-", plant.name).strip("-")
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

    def next_number(self) -> int:
        return max(self.runs(), default=0) + 1

    def keep(self, episode: Episode) -> Path:
        """Write the run under a name that nothing has."""
        text = as_log(self.plant, episode).to_csv(index=False)
        path = self._claim()
        try:
            write_atomically(path, text)
        except OutputError:
            path.unlink()
            raise
        return path

    def read(self, path: Path) -> tuple[dict[str, float], Array]:
        """A kept run's first states and set-points, and its actions as (step, actuator)."""
        try:
            log = pd.read_csv(path, dtype=str, na_filter=False)  # Python parses floats exactly
            actions = [
                log[each.name].map(each.labels.index) if each.labels else log[each.name]
                for each in self.plant.actuators
            ]
            first = {name: float(log[name].iloc[0]) for name in self.plant.columns}
            return first, np.array(actions, dtype=float).T
        except (OSError, LookupError, ValueError) as error:
            raise LogError(f"{path} is not a run of {self.plant.name}. Move it away.") from error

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
