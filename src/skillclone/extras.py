"""Optional dependencies."""

from importlib import import_module
from types import ModuleType

from skillclone.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. "
            f'In a clone of skillclone, run: pip install ".[{extra}]"'
        ) from error
