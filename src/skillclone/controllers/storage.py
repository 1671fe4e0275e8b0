"""The controller file: JSON with a format version."""

from __future__ import annotations

import codecs
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from skillclone import limits
from skillclone.errors import ControllerError, SkillcloneError
from skillclone.files import PathLike, check_replaceable, write_atomically
from skillclone.wording import printable

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller

FORMAT_VERSION = 1


class _Envelope(msgspec.Struct):
    skillclone_format: int
    controller: msgspec.Raw


def write(controller: Controller, path: PathLike) -> None:
    check_replaceable(path, "controller")
    write_atomically(path, encode(controller))


def encode(controller: Controller) -> bytes:
    body = msgspec.Raw(msgspec.json.encode(controller, enc_hook=float))
    encoded = msgspec.json.encode(_Envelope(FORMAT_VERSION, body))
    return msgspec.json.format(encoded, indent=1) + b"\n"


def read(
    path: PathLike, kind: type[Controller], validate: Callable[[Controller], None]
) -> Controller:
    try:
        with Path(path).open("rb") as file:
            content = file.read(limits.CONTROLLER_BYTES + 1)
    except OSError as error:
        raise ControllerError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > limits.CONTROLLER_BYTES:
        megabytes = limits.CONTROLLER_BYTES >> 20
        raise ControllerError(f"{path} is larger than the {megabytes} MB a controller may have.")
    try:
        envelope = msgspec.json.decode(content.removeprefix(codecs.BOM_UTF8), type=_Envelope)
        if envelope.skillclone_format == FORMAT_VERSION:
            controller = msgspec.json.decode(envelope.controller, type=kind)
            validate(controller)
            return controller
    except (msgspec.DecodeError, UnicodeDecodeError, SkillcloneError, RecursionError) as error:
        reason = (
            "it nests too deeply" if isinstance(error, RecursionError) else printable(str(error))
        )
        raise ControllerError(f"{path} is damaged, or is not a controller: {reason}") from None
    raise ControllerError(
        f"{path} has format version {envelope.skillclone_format}, and this skillclone reads "
        f"version {FORMAT_VERSION}. Upgrade skillclone to open it."
    )
