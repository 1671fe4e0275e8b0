"""Rule lists, which choose one level of a discrete target."""

from msgspec import Struct

from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr


class Rule(Struct, frozen=True):
    """`counts` holds the rows of each of the list's levels that met the conditions."""

    conditions: tuple[Expr, ...]
    level: float
    counts: tuple[int, ...]


class RuleList(Struct, frozen=True, tag="rules"):
    """Ordered, the first rule that holds decides. Unordered, all that hold vote with their counts.

    Where no rule holds, the level is `default`.
    """

    levels: tuple[float, ...]
    rules: tuple[Rule, ...]
    default: float
    ordered: bool = True

    def __post_init__(self) -> None:
        if not {self.default, *(rule.level for rule in self.rules)} <= set(self.levels):
            raise ControllerError("A rule concludes a level that its list does not have.")
        if any(len(rule.counts) != len(self.levels) for rule in self.rules):
            raise ControllerError("A rule needs one count for each level of its list.")
