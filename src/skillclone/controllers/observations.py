"""How the parts of a nested observation meet a controller's columns.

Parts are named as in a Minari dataset's logs: `observation.goal_1` is element 1 of the vector under
the key "goal", and a tuple's keys are 0, 1, ...
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from skillclone.arrays import Array


def parts_of(observation: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Each array or number within nested dicts and tuples, under its keys joined by dots."""
    if isinstance(observation, Mapping | tuple):
        keyed = observation.items() if isinstance(observation, Mapping) else enumerate(observation)
        for key, part in keyed:
            yield from parts_of(part, f"{path}.{key}" if path else str(key))
    else:
        yield path, observation


def element_names(path: str, shape: tuple[int, ...]) -> list[str]:
    """The name of each number in a part, in row-major order."""
    return [f"{path}_{at}" for at in range(int(np.prod(shape)))] if shape else [path]


def match_elements(columns: Iterable[str], elements: Collection[str]) -> dict[str, str]:
    """For each column that names one of `elements`, that element.

    Letter case is ignored, and so is a stem such as `observation.`. `x` names `x_0` if there is no
    `x_1`.
    """
    known = {name.casefold(): name for name in elements}
    lone = {
        key.removesuffix("_0"): name
        for key, name in known.items()
        if key.endswith("_0") and f"{key[:-1]}1" not in known
    }
    known = lone | known | {name: name for name in elements}
    matches = {}
    for column in columns:
        unstemmed = column.partition(".")[2]
        spellings = (column, unstemmed, column.casefold(), unstemmed.casefold())
        if found := next((known[each] for each in spellings if each in known), None):
            matches[column] = found
    return matches


def named_readings(observation: Any, columns: list[str]) -> tuple[dict[str, Array], bool]:
    """The `columns` that a nested observation holds, each over a batch; and whether it was one.

    No space says what shape a part has. So it is a batch if, with a first axis of one length taken
    off every part that is read, they still hold as many of the columns.
    """
    parts = {path: np.asarray(part) for path, part in parts_of(observation)}
    numeric = {path: part for path, part in parts.items() if part.dtype.kind in "biuf"}
    single = _readings({path: part[None] for path, part in numeric.items()}, columns)
    batch = _readings({path: part for path, part in numeric.items() if part.ndim}, columns)
    if len(batch) >= len(single) and len({*map(len, batch.values())}) == 1:
        return batch, True
    return single, False


def _readings(batches: Mapping[str, Array], columns: list[str]) -> dict[str, Array]:
    """`batches` holds each part as (episode, ...)."""
    elements = {
        name: values
        for path, part in batches.items()
        if any(path.casefold() in column.casefold() for column in columns)  # spares an image
        for name, values in zip(
            element_names(path, part.shape[1:]), part.reshape(len(part), -1).T, strict=True
        )
    }
    return {column: elements[name] for column, name in match_elements(columns, elements).items()}
