"""What was chosen over what, and how far to trust it."""

from typing import Literal

from msgspec import Struct

Trust = Literal["trustworthy", "doubtful", "unchecked"]


class Contender(Struct, frozen=True):
    """One candidate controller.

    Imitations are compared by `fit`, the share of the operator's held-out actions that they
    explain. Rehearsed candidates are compared by `cost`; that and `success` are predictions.
    """

    name: str
    rules: int
    fit: float | None = None
    success: float | None = None
    cost: float | None = None


class Verdict(Struct, frozen=True):
    """`contenders` come best first, so the first is the one chosen.

    `reasons` are sentences that support `trust`. `notes` are sentences on how the logs were read.
    """

    trust: Trust = "unchecked"
    reasons: tuple[str, ...] = ()
    contenders: tuple[Contender, ...] = ()
    notes: tuple[str, ...] = ()
