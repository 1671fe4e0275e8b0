"""NumPy arrays, and the sets of named arrays in which learning frameworks keep episodes."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from skillclone.arrays import Mask
from skillclone.errors import LogError
from skillclone.logs.formats.grids import default_names, flatten, from_cells, stated_names
from skillclone.logs.formats.sizes import check_unpacked
from skillclone.logs.names import find_parts, folded, given, mentioned
from skillclone.logs.notes import Notes
from skillclone.logs.options import LogOptions
from skillclone.logs.table import Cells, Column, Table, changes, end_to_end
from skillclone.wording import listed

# The keys that the frameworks' formats use. The first of each is the name that columns get.
_OBSERVATIONS = ("observation", "observations", "obs", "states", "state")
_ACTIONS = ("action", "actions", "acts", "act")
_REWARDS = ("reward", "rewards", "rews")
_ENDS = ("terminals", "terminations", "truncations", "timeouts", "dones")
_END = ("terminal", "terminated", "truncated", "timeout", "done")
_STARTS = "episode_starts"

_MOST_PARTS_ALIKE = 32  # an axis longer than this counts steps, and not the parts of a row
_ROWS_COMPARED = 200


def read_array(content: bytes) -> Cells | None:
    """The array in an .npy file, or None if it is pickled."""
    file = io.BytesIO(content)
    old = np.lib.format.read_magic(file) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
    shape, _, dtype = read(file)
    if dtype.hasobject:
        return None
    check_unpacked(int(np.prod(shape, dtype=float)) * dtype.itemsize, len(content))
    return np.load(io.BytesIO(content), allow_pickle=False)


def from_array(origin: str, array: Cells, options: LogOptions, notes: Notes) -> Table:
    """(step, column), or (episode, step, column), or an array with named fields."""
    if array.dtype.names and array.ndim == 1:
        fields = array.dtype.names
        return from_cells(origin, fields, [array[name].copy() for name in fields], options, notes)
    if array.ndim not in (2, 3):
        raise LogError(
            f"Its shape is {array.shape}. Give (step, column) or (episode, step, column)."
        )
    count = array.shape[-1]
    names = stated_names(given(options, "names") or default_names(count), count)
    rows = array.reshape(int(np.prod(array.shape[:-1])), count)
    table = from_cells(origin, names, list(rows.T.copy()), options, notes)
    if array.ndim == 2:
        return table
    episodes = np.repeat(np.arange(len(array)), array.shape[1])
    # Zeros at the end go now, as they would look like a restart in a column of times.
    filled = np.logical_or.accumulate(array.astype(bool).any(axis=2)[:, ::-1], axis=1)[:, ::-1]
    notes.count("Left out", (~filled).sum(), "row", "of zeros at the ends of episodes")
    return replace(table, episodes=episodes, padded=True).take(filled.ravel())


def from_named_arrays(
    origin: str, arrays: Mapping[str, Any], options: LogOptions, notes: Notes
) -> Table:
    """Observations and actions under their usual keys, or else arrays that are plain columns."""
    keys = [next((k for k in each if k in arrays), None) for each in (_OBSERVATIONS, _ACTIONS)]
    if keys[0] is None or keys[1] is None:
        return _from_columns(origin, arrays, options, notes)
    observations, actions = arrays[keys[0]], arrays[keys[1]]
    rewards = next((arrays[key] for key in _REWARDS if key in arrays), None)
    if "indices" in arrays:  # imitation: the k-th split of the observations lies k rows later
        cuts = arrays["indices"]
        extra = _length(observations) != _length(actions)
        parts = [
            np.split(observations, cuts + extra * np.arange(1, len(cuts) + 1)),
            np.split(actions, cuts),
            [None] * (len(cuts) + 1) if rewards is None else np.split(rewards, cuts),
        ]
        return from_episodes(origin, list(zip(*parts, strict=True)), options, notes)
    if _is_stacked(observations, actions, rewards):
        return _from_stacked(origin, arrays, (observations, actions, rewards), options, notes)
    table = from_episodes(origin, [(observations, actions, rewards)], options, notes)
    steps = _length(actions)
    opens = np.zeros(len(table), bool)
    others: dict[str, Column] = {}
    for key, array in arrays.items():
        if key in (*_ENDS, *_END, _STARTS) and _length(array) in (steps, len(table)):
            opens |= _opens(key, np.ravel(array), len(table))
        elif key not in (*keys, *_REWARDS) and _length(array) == steps:
            # Such as next observations, which a controller must not read.
            others |= _columns(key, array, len(table), options, notes)
    if unnamed := [key for key in others if key not in mentioned(options)]:
        notes.add(f"Only the observations are states, and not {listed(unnamed)}. See --state.")
    aside = {name: replace(column, bookkeeping=True) for name, column in others.items()}
    episodes = np.cumsum(opens) if opens.any() else None
    return replace(table, columns=table.columns | aside, episodes=episodes)


def with_flagged_episodes(table: Table) -> Table:
    """A table of observations and actions, split at flags such as `terminals` and `timeouts`."""
    flags = [key for key in (*_ENDS, _STARTS) if key in table.columns]
    if not flags or table.episodes is not None:
        return table
    if not any(find_parts(key, table.columns) for key in _ACTIONS):
        return table
    opens = np.any([_opens(k, table.columns[k].numbers == 1, len(table)) for k in flags], axis=0)
    aside = {key: replace(table.columns[key], bookkeeping=True) for key in flags}
    return replace(table, columns=table.columns | aside, episodes=np.cumsum(opens))


def from_episodes(
    origin: str, episodes: list[tuple[Any, Any, Any]], options: LogOptions, notes: Notes
) -> Table:
    """Episodes of (observations, actions, rewards or None). A last observation has no action."""
    if not episodes:
        raise LogError("It has no episodes.")
    stems = [_spelling(each, options) for each in (_OBSERVATIONS, _ACTIONS, _REWARDS)]
    pieces: list[dict[str, Column]] = []
    lengths = []
    for number, episode in enumerate(episodes):
        seen, acted = _length(episode[0]), _length(episode[1])
        if seen - acted not in (0, 1):
            raise LogError(
                f"Episode {number} has {acted} actions and {seen} observations. "
                "It needs as many observations as actions, or one more."
            )
        columns: dict[str, Column] = {}
        for stem, arrays in zip(stems, episode, strict=True):
            if arrays is not None:
                arrays = np.ravel(arrays) if stem == stems[2] else arrays
                columns |= _columns(stem, arrays, seen, options, notes)
        if pieces and columns.keys() != pieces[0].keys():
            raise LogError(f"Episode {number} has other columns than the first.")
        pieces.append(columns)
        lengths.append(seen)
    joined = {name: end_to_end([piece[name] for piece in pieces]) for name in pieces[0]}
    reward = stems[2] if stems[2] in joined else None
    if stated := given(options, "names"):
        plain = [name for name in joined if name != reward]
        renamed = dict(zip(plain, stated_names(stated, len(plain)), strict=True))
        joined = {renamed.get(name, name): column for name, column in joined.items()}
    labels = np.repeat(np.arange(len(lengths)), lengths)
    return Table(origin, joined, episodes=labels, reward=reward)


def by_key(arrays: Any) -> Any:
    """Mappings in the order of their keys, whatever the storage; tuples in their own order."""
    if not isinstance(arrays, Mapping):
        return arrays
    keys = sorted(arrays, key=int if all(map(str.isdecimal, arrays)) else None)
    return {key: by_key(arrays[key]) for key in keys}


def _from_stacked(
    origin: str,
    arrays: Mapping[str, Any],
    stacks: tuple[Any, Any, Any],
    options: LogOptions,
    notes: Notes,
) -> Table:
    """Stacks of (episode, step, ...). Flags split those further, as a simulator resets itself."""
    observations, actions, rewards = stacks
    each_reward = [None] * len(actions) if np.ndim(rewards) < 2 else rewards
    episodes = list(zip(observations, actions, each_reward, strict=True))
    table = from_episodes(origin, episodes, options, notes)
    opens = table.opens.reshape(observations.shape[:2]).copy()
    for key in (*_ENDS, *_END, _STARTS):
        if key in arrays and np.shape(arrays[key])[:2] == actions.shape[:2]:
            # Padding repeats the flag of the step that ended the episode.
            flags = [np.ravel(row).astype(bool) for row in arrays[key]]
            flags = [row & (changes(row) | (key == _STARTS)) for row in flags]
            opens[:, : actions.shape[1]] |= [_opens(key, row, len(row)) for row in flags]
    return replace(table, episodes=np.cumsum(opens), padded=True)


def _opens(key: str, flags: Cells, rows: int) -> Mask:
    """The rows that open an episode. A last observation, which has no flag, opens none."""
    opens = np.zeros(rows, bool)
    if key == _STARTS:
        opens[: len(flags)] = flags
    else:
        opens[1 : len(flags)] = flags[:-1]
    return opens


def _from_columns(
    origin: str, arrays: Mapping[str, Any], options: LogOptions, notes: Notes
) -> Table:
    sized = {key: array for key, array in arrays.items() if _length(array) > 1}
    if not sized:
        raise LogError("It has no arrays of numbers. Pickled arrays are never loaded.")
    only = next(iter(sized.values()))
    if len(sized) == 1 and isinstance(only, np.ndarray):
        return from_array(origin, only, options, notes)
    lengths = [_length(array) for array in sized.values()]
    rows = max(lengths, key=lambda length: (lengths.count(length), length))
    rows += rows + 1 in lengths
    kept = {key: array for key, array in sized.items() if rows - _length(array) in (0, 1)}
    if others := [key for key in sized if key not in kept]:
        notes.add(f"Left out arrays that do not have {rows:,} rows: {listed(others)}.")
    return Table(origin, _columns("", kept, rows, options, notes))


def _columns(
    name: str, arrays: Any, rows: int, options: LogOptions, notes: Notes
) -> dict[str, Column]:
    """The scalar columns of `arrays`, filled out to `rows` with blanks."""
    columns = {}
    for part, cells in flatten(name, arrays, notes):
        if len(cells) > rows:
            raise LogError(f"{part!r} has {len(cells)} rows, where {rows} are expected.")
        if cells.dtype.kind in "biuf":
            column = Column(cells.astype(float), coded=cells.dtype.kind != "f" and bool(name))
        else:
            column = next(iter(from_cells("", [part], [cells], options, notes).columns.values()))
        columns[part] = end_to_end([column, Column(np.full(rows - len(cells), np.nan))])
    return columns


def _spelling(keys: tuple[str, ...], options: LogOptions) -> str:
    """The key that the user wrote, so that `--action acts` works as well as `--action action`."""
    stems = {re.split(r"\.|_\d+$", folded(name))[0] for name in mentioned(options)}
    return next((key for key in keys if key in stems), keys[0])


def _is_stacked(observations: Any, actions: Any, rewards: Any) -> bool:
    """Whether the arrays are (episode, step, ...) rather than a matrix for each step."""
    if isinstance(observations, Mapping) or isinstance(actions, Mapping):
        return False
    if observations.ndim != 3 or actions.ndim < 2 or len(observations) != len(actions):
        return False
    count, length = actions.shape[:2]
    if length > _MOST_PARTS_ALIKE:
        return True
    if observations.shape[1] - length not in (0, 1):
        return False
    if rewards is not None:
        return np.size(rewards) > count
    top = np.nan_to_num(observations[:_ROWS_COMPARED].astype(float))
    down, across = (np.abs(np.diff(top, axis=axis)).sum() for axis in (0, 1))
    return length >= count or 2 * across < down  # time runs along the smoother axis


def _length(arrays: Any) -> int:
    if isinstance(arrays, Mapping):
        return max(map(_length, arrays.values()), default=0)
    return len(arrays) if np.ndim(arrays) else 0
