"""The controller file: JSON with a format version, and the digest that its verdict belongs to."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from skillclone import limits
from skillclone.controllers.edits import digest, unjudged
from skillclone.controllers.validation import validate
from skillclone.errors import ControllerError, SkillcloneError
from skillclone.files import PathLike, check_replaceable, write_atomically
from skillclone.wording import printable

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

FORMAT_VERSION = 2
# Format 1 has no digest. The fields that format 2 added all have defaults, which is its migration.
_UNSEALED_VERSION = 1


class _Envelope(msgspec.Struct, kw_only=True):
    skillclone_format: int
    digest: str | None = None
    controller: msgspec.Raw


def write(controller: Controller, path: PathLike) -> None:
    check_replaceable(path, "controller")
    write_atomically(path, encode(controller))


def encode(controller: Controller, indent: int = 1) -> bytes:
    body = msgspec.Raw(msgspec.json.encode(controller, enc_hook=float))
    envelope = _Envelope(
        skillclone_format=FORMAT_VERSION, digest=digest(controller), controller=body
    )
    return msgspec.json.format(msgspec.json.encode(envelope), indent=indent) + b"\n"


def read(path: PathLike) -> bytes | str:
    """The file's JSON as UTF-8, or else its text."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(limits.CONTROLLER_BYTES + 1)
    except OSError as error:
        raise ControllerError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limits.CONTROLLER_BYTES:
        megabytes = limits.CONTROLLER_BYTES >> 20
        raise ControllerError(f"{path} is larger than the {megabytes} MB a controller may have.")
    if content.startswith((b"{\n", b'{"', codecs.BOM_UTF8 + b"{")):
        return content.removeprefix(codecs.BOM_UTF8)
    from skillclone.encoding import decode as text_of  # a saved controller opens without it

    text = text_of(content)[0]
    return text.encode(errors="replace") if text.lstrip().startswith("{") else text


def decode(content: bytes, kind: type[Controller], path: PathLike) -> Controller:
    """The controller in `content`. If it no longer matches its digest, it has no verdict."""
    try:
        envelope = msgspec.json.decode(content, type=_Envelope)
        if _UNSEALED_VERSION <= (version := envelope.skillclone_format) <= FORMAT_VERSION:
            controller = msgspec.json.decode(envelope.controller, type=kind)
            validate(controller)
            unsealed = version == _UNSEALED_VERSION and envelope.digest is None
            intact = unsealed or envelope.digest == digest(controller)
            return controller if intact else unjudged(controller)
    except (msgspec.DecodeError, UnicodeDecodeError, SkillcloneError, RecursionError) as error:
        reason = (
            "it nests too deeply" if isinstance(error, RecursionError) else printable(str(error))
        )
        raise ControllerError(f"{path} is damaged, or is not a controller: {reason}") from None
    raise ControllerError(
        f"{path} has format version {version}, and this skillclone reads "
        f"versions up to {FORMAT_VERSION}. Upgrade skillclone to open it."
    )
