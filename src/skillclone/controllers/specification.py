"""What the user stated of the job, beyond its goals."""

from msgspec import Struct

from skillclone.expr.nodes import Expr


class Specification(Struct, frozen=True, omit_defaults=True):
    """It is saved with a controller, so that `check` judges by the same terms as `learn` did.

    Attributes:
        requirements: Tests of the columns that must hold at every step.
        tolerances: For some states, how near its goal counts as there.
        until: A test that holds once the job is done.
    """

    requirements: tuple[Expr, ...] = ()
    tolerances: tuple[tuple[str, float], ...] = ()
    until: Expr | None = None
