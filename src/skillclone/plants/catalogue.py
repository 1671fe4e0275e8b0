"""From what a user types to a plant."""

import sys
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from skillclone.errors import PlantError, SkillcloneError, unknown
from skillclone.plants.builtin.acrobot import Acrobot
from skillclone.plants.builtin.cart_pole import CartPole
from skillclone.plants.builtin.crane import Crane
from skillclone.plants.builtin.ice_cube import IceCube
from skillclone.plants.plant import Plant

BUILT_IN: dict[str, Plant] = {
    plant.name: plant for plant in (IceCube(), CartPole(), Crane(), Acrobot())
}


def open_plant(source: object, *, sample_time: float = 1.0) -> Plant:
    """The plant that `source` stands for. An FMU is stepped every `sample_time`.

    `source` is a built-in plant's name, "gym:ID", "model.fmu" or "file.py:object"; or a `Plant` or
    Gymnasium environment, or a class or function that makes one.
    """
    if isinstance(source, str | Path):
        return _from_text(str(source), sample_time)
    return _from_object(source, getattr(source, "__name__", type(source).__name__))


def anchored(plant: object) -> object:
    """A plant's file by its full path, as a worker may have started in another folder."""
    if isinstance(plant, str | Path) and plant not in BUILT_IN and str(plant)[:4] != "gym:":
        return str(Path(plant).absolute())
    return plant


def is_borrowed(plant: object) -> bool:
    """Whether it is, or runs in, the user's own environment object, which must not be copied."""
    if isinstance(plant, Plant):
        return plant.borrowed
    return hasattr(plant, "action_space") and not callable(plant)


def _from_text(text: str, sample_time: float) -> Plant:
    if text in BUILT_IN:
        return BUILT_IN[text]
    if text.startswith("gym:"):
        from skillclone.plants.gym import GymPlant, gymnasium

        return GymPlant(partial(gymnasium.make, text.removeprefix("gym:")), text)
    if text.lower().endswith(".fmu"):
        from skillclone.plants.fmu import FmuPlant

        return FmuPlant(text, sample_time)
    file, _, name = text.rpartition(":")
    if not file.endswith(".py"):
        forms = [*BUILT_IN, "gym:ID", "model.fmu", "file.py:object"]
        raise PlantError(unknown("plant", text, forms))
    try:
        return _from_object(read_object(Path(file), name), name)
    except SkillcloneError:
        raise
    except Exception as error:  # whatever the user's file raises
        raise PlantError(f"Cannot load {text}: {type(error).__name__}: {error}") from error


def read_object(path: Path, name: str) -> object:
    spec = spec_from_file_location(f"skillclone_plant_{path.stem}", path)
    assert spec and spec.loader, "a .py file always has a loader"
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path.append(str(path.resolve().parent))  # it may import its neighbours
    spec.loader.exec_module(module)
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise PlantError(f"In {path}: {unknown('object', name, public)}")
    return getattr(module, name)


def _from_object(source: Any, name: str) -> Plant:
    made = source() if callable(source) else source
    if isinstance(made, Plant):
        for needed in ("states", "actuators", "sample_time"):
            if not getattr(made, needed, None):
                raise PlantError(f"The plant {name!r} does not state its {needed}.")
        return made
    if not hasattr(made, "action_space"):
        raise PlantError(f"{name!r} is neither a Plant nor a Gymnasium environment.")
    from skillclone.plants.gym import GymPlant

    if made is source:
        return GymPlant(source, name, tunable=False)
    made.close()
    return GymPlant(source, name, tunable=isinstance(source, type))
