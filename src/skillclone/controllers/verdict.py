"""The evidence on a controller, what it was chosen over, and how far to trust it."""

from typing import Literal

from msgspec import Struct

Trust = Literal["trustworthy", "doubtful", "unchecked"]


class Estimate(Struct, frozen=True):
    """The mean of `count` values, with its 95% confidence interval. One value gives none."""

    mean: float
    low: float | None
    high: float | None
    count: int


class Figure(Struct, frozen=True):
    """One measure of the clone's runs from the logged starts, beside the operator's own.

    Attributes:
        measure: "error", "final error", "settling time", "overshoot", "peak", "path", "travel",
            "moves", "duration", or "margin" for one of the user's requirements.
        subject: The column that it concerns, or the requirement.
        clone: None if the runs diverged.
    """

    measure: str
    subject: str
    clone: Estimate | None
    operator: Estimate | None


class Outcome(Struct, frozen=True):
    """The share of the runs that do the job, in one kind of scenario."""

    scenario: str
    success: Estimate


class Margin(Struct, frozen=True, omit_defaults=True):
    """How much may change at one actuator before the loop, linearised at its goals, is unstable.

    A figure is None if no such change makes it unstable, or if there is an `obstacle`.

    Attributes:
        stage: The number of the stage that holds the goals, if the controller has stages.
        gain_low, gain_high: The factors on the actuator's gain between which it is stable.
        phase: In degrees.
        delay: The further dead time, in the unit of the sample time.
        obstacle: Why no margin applies, if none does.
    """

    actuator: str
    stage: int | None = None
    gain_low: float | None = None
    gain_high: float | None = None
    phase: float | None = None
    delay: float | None = None
    obstacle: str = ""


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
    """`contenders` begin with the one chosen.

    `reasons` are sentences that support `trust`, which follows from `figures` and `outcomes`.
    `notes` are sentences on how the logs were read.
    """

    trust: Trust = "unchecked"
    reasons: tuple[str, ...] = ()
    contenders: tuple[Contender, ...] = ()
    notes: tuple[str, ...] = ()
    figures: tuple[Figure, ...] = ()
    outcomes: tuple[Outcome, ...] = ()
    margins: tuple[Margin, ...] = ()
