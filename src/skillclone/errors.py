"""Errors that a user can cause. Each message names the cause and, where known, the remedy."""

from collections.abc import Iterable

_MOST_NAMES_LISTED = 40


class SkillcloneError(Exception):
    """The root of every error that skillclone raises on purpose."""


class OptionError(SkillcloneError, ValueError):
    """An option is malformed, or conflicts with another."""


class LogError(SkillcloneError, ValueError):
    """A log cannot be read, or holds too little to learn from."""


class ExpressionError(SkillcloneError, ValueError):
    """An expression cannot be parsed, or is not well formed."""


class ControllerError(SkillcloneError, ValueError):
    """A controller, or the file that holds it, is damaged."""


class InputError(SkillcloneError, ValueError):
    """A running controller was given readings that it cannot act on."""


class OutputError(SkillcloneError, OSError):
    """A result cannot be written."""


class MissingExtraError(SkillcloneError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    names = [repr(each) for each in valid]
    listed = ", ".join(names[:_MOST_NAMES_LISTED])
    if len(names) > _MOST_NAMES_LISTED:
        listed += f" and {len(names) - _MOST_NAMES_LISTED} more"
    return f"There is no {kind} {name!r}. Choose from: {listed}."
