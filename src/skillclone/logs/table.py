"""A table as a file holds it, before its columns have roles."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from skillclone.arrays import Array, Indices, Mask
from skillclone.errors import LogError
from skillclone.wording import listed

Cells = Any  # an array of NumPy's or, for text, one of pandas' own


@dataclass(frozen=True)
class Column:
    """Each cell is a number, a word or blank.

    Attributes:
        numbers: NaN where a cell is no number.
        words: The text of each cell that is no number. Absent if there is none.
        stamps: Whether it holds timestamps: as words, or else as numbers of seconds.
        bookkeeping: Whether it is no reading of the plant, and so no state unless named as one.
        coded: Whether the file says that its numbers are codes for choices.
    """

    numbers: Array
    words: pd.Categorical | None = None
    unit: str = ""
    stamps: bool = False
    bookkeeping: bool = False
    coded: bool = False

    @property
    def worded(self) -> Mask:
        return np.zeros(len(self.numbers), bool) if self.words is None else self.words.codes >= 0

    @property
    def blank(self) -> Mask:
        return np.isnan(self.numbers) & ~self.worded

    @property
    def is_text(self) -> bool:
        """Whether words outnumber numbers."""
        return self.words is not None and bool(
            np.count_nonzero(self.worded) > np.count_nonzero(np.isfinite(self.numbers))
        )

    def take(self, rows: Indices | Mask | slice) -> Column:
        words = None if self.words is None else self.words[rows]
        return replace(self, numbers=self.numbers[rows], words=words)

    def only(self, kept: Mask) -> Column:
        """With the other cells blank."""
        words = self.words
        if words is not None:
            words = as_words(np.where(kept, words.codes, -1), words.categories)
        return replace(self, numbers=np.where(kept, self.numbers, np.nan), words=words)

    def labels(self) -> tuple[Indices, list[str]]:
        """Each cell's place among the distinct cells (-1 if blank), and those as text."""
        codes, texts = np.empty(0, np.int64), []
        if self.words is None or not np.isnan(self.numbers).all():
            codes, numbers = pd.factorize(self.numbers)
            texts = [f"{number:.15g}" for number in numbers]
        if self.words is None:
            return codes, texts
        used = np.zeros(len(self.words.categories) + 1, bool)
        used[self.words.codes] = True
        places = np.append(len(texts) + np.cumsum(used[:-1]) - 1, -1)[self.words.codes]
        words = list(self.words.categories[used[:-1]])
        return np.maximum(codes, places) if texts else places, texts + words


@dataclass(frozen=True)
class Table:
    """Columns of equal length. `origin` names the file, or its part, in messages.

    Attributes:
        time: Each row's time, once known.
        episodes: Each row's episode label, once known.
        reward: The column of rewards, if the format names one.
        clock: The column that gave the time.
        time_unit: The unit of the time, if known.
        padded: Whether the format forces every episode to one length.
    """

    origin: str
    columns: dict[str, Column]
    time: Array | None = None
    episodes: Indices | None = None
    reward: str | None = None
    clock: str | None = None
    time_unit: str = ""
    padded: bool = False

    def __len__(self) -> int:
        return next((len(column.numbers) for column in self.columns.values()), 0)

    @cached_property
    def opens(self) -> Mask:
        """The first row of each episode."""
        return changes(np.zeros(len(self), bool) if self.episodes is None else self.episodes)

    @cached_property
    def intervals(self) -> Array:
        """The time from each row to the next."""
        assert self.time is not None
        return np.diff(self.time)

    @cached_property
    def steps(self) -> Array:
        """The intervals that lie within an episode."""
        return self.intervals[~self.opens[1:]] if self.opens[1:].any() else self.intervals

    @cached_property
    def readings(self) -> list[str]:
        """The columns that could be signals of the plant or of its operator."""
        return [n for n, each in self.columns.items() if not (each.stamps or each.bookkeeping)]

    def take(self, rows: Indices | Mask | slice) -> Table:
        return replace(
            self,
            columns={name: column.take(rows) for name, column in self.columns.items()},
            time=None if self.time is None else self.time[rows],
            episodes=None if self.episodes is None else self.episodes[rows],
        )

    def without(self, *names: str) -> Table:
        return replace(self, columns={n: c for n, c in self.columns.items() if n not in names})


def stacked(tables: Sequence[Table]) -> Table:
    """Tables that have the same columns, end to end."""
    if len(tables) == 1:
        return tables[0]
    columns = {}
    for name in tables[0].columns:
        parts = [table.columns[name] for table in tables]
        if len(units := {part.unit for part in parts} - {""}) > 1:
            raise LogError(f"The logs give {name!r} different units: {listed(sorted(units))}.")
        columns[name] = end_to_end(parts)
    times = [table.time for table in tables if table.time is not None]
    episodes = [table.episodes for table in tables if table.episodes is not None]
    return replace(
        tables[0],
        origin="the logs",
        columns=columns,
        time=np.concatenate(times) if len(times) == len(tables) else None,
        episodes=np.concatenate(episodes) if len(episodes) == len(tables) else None,
    )


def end_to_end(columns: Sequence[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    words = None
    if any(column.words is not None for column in columns):
        words = pd.api.types.union_categoricals(
            [
                as_words(np.full(len(c.numbers), -1), []) if c.words is None else c.words
                for c in columns
            ]
        )
    unit = next((column.unit for column in columns if column.unit), "")
    numbers = np.concatenate([column.numbers for column in columns])
    return replace(columns[0], numbers=numbers, words=words, unit=unit)


def as_words(codes: Cells, texts: Iterable[str]) -> pd.Categorical:
    """Words from distinct texts, and each cell's place among them or -1."""
    return pd.Categorical.from_codes(codes, pd.Index(list(texts), dtype=object), validate=False)


def changes(values: Cells) -> Mask:
    """The first row, and each row that differs from the one before."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]
