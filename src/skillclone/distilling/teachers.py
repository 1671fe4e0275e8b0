"""Teachers: a function, a policy with `predict`, or the name of either."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.errors import SkillcloneError, TeacherError
from skillclone.plants.catalogue import read_object
from skillclone.plants.operator import Policy, Readings, nearest_setting, numbered_levels
from skillclone.plants.plant import Plant
from skillclone.wording import listed


class Teacher:
    """Asks the user's function or policy, one state at a time and in an episode's order."""

    def __init__(self, source: object) -> None:
        self._source: Any = _load(str(source)) if isinstance(source, str | Path) else source
        usable = callable(self._source) or hasattr(self._source, "predict")
        if not usable or isinstance(self._source, type):
            raise TeacherError(
                "A teacher is a function from an observation to an action, or an object with "
                f"`predict`. This is a {type(self._source).__name__}."
            )

    def policy(self, plant: Plant, seeds: Sequence[int]) -> Policy:
        """The teacher at the start of one episode for each seed."""
        askers = [self._asker(plant) for _ in seeds]

        def act(readings: Readings) -> Array:
            rows = np.column_stack([readings[name] for name in plant.columns])
            return _allowed(plant, [ask(row) for ask, row in zip(askers, rows, strict=True)]).T

        return act

    def labels(self, plant: Plant, rows: Array) -> Array:
        """From one episode's (step, column) to what the teacher would have done: (step, action)."""
        return _allowed(plant, list(map(self._asker(plant), rows)))

    def _asker(self, plant: Plant) -> Callable[[Array], list[float]]:
        """A function from each row of one episode to the teacher's action."""
        source, columns, memory = self._source, plant.columns, None
        predicts = hasattr(source, "predict")
        numbered = numbered_levels(plant) if predicts and plant.named else {}
        by_name = plant.named and not predicts

        def answer(observation: Any) -> list[float]:
            nonlocal memory
            try:
                if predicts:
                    action, memory = source.predict(observation, state=memory, deterministic=True)
                else:
                    action = source(observation)
            except Exception as error:  # whatever the user's code raises
                raise TeacherError(
                    f"The teacher failed on {_described(observation)}: "
                    f"{type(error).__name__}: {error}"
                ) from error
            return [numbered.get(each, each) for each in _numbers(action, plant.actuators)]

        def ask(row: Array) -> list[float]:
            if by_name:
                return answer(dict(zip(columns, row.tolist(), strict=True)))
            failures = []
            for observation in plant.observations(row):
                try:
                    return answer(observation)
                except TeacherError as failure:
                    failures.append(failure)
            raise failures[0]

        return ask


def _described(observation: Any) -> str:
    if isinstance(observation, Mapping):
        return f"a dict of {listed(map(str, observation))}"
    if isinstance(observation, tuple):
        return f"a tuple of {len(observation)}"
    return f"{observation.dtype} of shape {observation.shape}"


def _numbers(answer: Any, actuators: Sequence[Actuator]) -> list[float]:
    try:
        if isinstance(answer, Mapping):
            values = [answer[each.name] for each in actuators]
        else:
            # A tensor that tracks gradients becomes a list, but no array.
            plain = answer.tolist() if hasattr(answer, "tolist") else answer
            values = np.array(plain, dtype=object).ravel().tolist()
        numbers = [
            float(actuator.labels.index(value) if isinstance(value, str) else value)
            for actuator, value in zip(actuators, values, strict=True)
        ]
    except (KeyError, TypeError, ValueError):
        numbers = [np.nan]
    if not np.isfinite(numbers).all():
        names = ", ".join(repr(each.name) for each in actuators)
        raise TeacherError(
            f"The teacher must give one finite value for each of {names}, but gave {answer!r:.200}."
        )
    return numbers


def _allowed(plant: Plant, wishes: list[list[float]]) -> Array:
    columns = np.reshape(wishes, (-1, len(plant.actuators))).T
    return np.column_stack([*map(nearest_setting, plant.actuators, columns)])


def _load(text: str) -> object:
    if text.lower().endswith((".zip", ".pkl", ".pt", ".pth")):
        raise TeacherError(
            f"Loading {text} would unpickle it, which can run any code. If you trust it, load it "
            "in a file of your own, as in `policy = PPO.load(...)`, and name that: file.py:policy"
        )
    home, _, name = text.rpartition(":")
    if not (home and name):
        raise TeacherError(f"Name a teacher as file.py:object or module:object, not {text!r}.")
    try:
        if home.endswith(".py"):
            return read_object(Path(home), name)
        sys.path.append(str(Path.cwd()))  # as `python -m` would find it
        return reduce(getattr, name.split("."), import_module(home))
    except SkillcloneError:
        raise
    except Exception as error:  # whatever the user's file raises
        raise TeacherError(f"Cannot load {text}: {type(error).__name__}: {error}") from error
