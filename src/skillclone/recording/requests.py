"""What the page may ask, as JSON such as {"type": "hold", "control": 0, "value": 1.5}."""

from typing import Literal

import msgspec
from msgspec import Struct

from skillclone.errors import InputError
from skillclone.recording.session import Session


class Look(Struct, tag="look"):
    """Asks for whatever has changed. The page asks once a frame, so nothing ever queues up."""


class Hold(Struct, tag="hold"):
    control: int
    value: float | None


class Pace(Struct, tag="pace"):
    pace: float


class Move(Struct, tag="move"):
    name: str
    value: float


class Include(Struct, tag="include"):
    name: str
    included: bool


class Press(Struct, tag="press"):
    button: Literal["start", "finish", "keep", "discard", "undo", "learn", "watch", "play"]


Request = Look | Hold | Pace | Move | Include | Press

_DECODER = msgspec.json.Decoder(Request)


def decode(message: str | bytes) -> Request:
    try:
        return _DECODER.decode(message)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The recorder cannot read the page's request: {error}") from None


def carry_out(request: Request, session: Session) -> None:
    if isinstance(request, Move | Include | Press):
        session.complaint = ""
    match request:
        case Hold(control, value):
            session.hold(control, value)
        case Pace(pace):
            session.set_pace(pace)
        case Move(name, value):
            session.move(name, value)
        case Include(name, included):
            session.include(name, included)
        case Press(button):
            getattr(session, button)()
