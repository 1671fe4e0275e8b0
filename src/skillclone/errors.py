"""Errors that a user can cause. Each message names the cause and, where known, the remedy."""

from collections.abc import Iterable

from skillclone.wording import listed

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


class PlantError(SkillcloneError, ValueError):
    """A plant cannot be opened, or does not fit the controller."""


class TeacherError(SkillcloneError, ValueError):
    """A teacher cannot be loaded, or gives no usable action."""


class ExportError(SkillcloneError, ValueError):
    """A controller cannot be exported as asked, or its export fails its test."""


class JobError(SkillcloneError):
    """A job raised an unforeseen error, or its worker died."""


class OutputError(SkillcloneError, OSError):
    """A result cannot be written."""


class MissingExtraError(SkillcloneError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """The message for a name that is not among the valid ones."""
    return f"There is no {kind} {name!r}. Choose from: {listed(valid, _MOST_NAMES_LISTED)}."
