"""Learn a readable controller from a few logs of an operator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller as Controller
    from skillclone.controllers.controller import load as load
    from skillclone.controllers.run import Run as Run
    from skillclone.errors import SkillcloneError as SkillcloneError

# Names load on first use, so that running a controller imports nothing that learning needs.
_HOMES = {
    "Controller": "controllers.controller",
    "Run": "controllers.run",
    "SkillcloneError": "errors",
    "load": "controllers.controller",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skillclone' has no attribute {name!r}")
    return getattr(import_module(f"skillclone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
