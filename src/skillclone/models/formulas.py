"""What a rule concludes: a weighted sum, or the level with the highest score."""

from msgspec import Struct

from skillclone import limits
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Call, Expr, all_of, call, product, total


class Term(Struct, frozen=True, array_like=True):
    coefficient: float
    feature: Expr

    def expr(self) -> Expr:
        """The coefficient leads the feature's own factors, so that 2*x*y needs no brackets."""
        feature = self.feature
        if isinstance(feature, Call) and feature.operator == "mul":
            return product([self.coefficient, *feature.arguments])
        if isinstance(feature, Call) and feature.operator == "div":
            return call(
                "div", Term(self.coefficient, feature.arguments[0]).expr(), feature.arguments[1]
            )
        return product([self.coefficient, feature])


class Linear(Struct, frozen=True, tag="linear"):
    """A weighted sum. With products and functions as its features, it is an equation."""

    terms: tuple[Term, ...] = ()
    intercept: float = 0.0

    def expr(self) -> Expr:
        return total([*(term.expr() for term in self.terms), self.intercept])


class Choice(Struct, frozen=True, tag="choice"):
    """The level whose score is highest; of equal scores, the first."""

    levels: tuple[float, ...]
    scores: tuple[Linear, ...]

    def __post_init__(self) -> None:
        if not self.levels or len(self.levels) != len(self.scores):
            raise ControllerError("A choice needs one score for each of its levels.")
        if len(self.levels) > limits.LEVELS:
            raise ControllerError(f"A choice may have {limits.LEVELS} levels at most.")


Formula = Linear | Choice


def highest(levels: tuple[float, ...], scores: list[Expr]) -> Expr:
    """The level whose score is highest. Each score is read many times, so pass names."""
    chosen: Expr = levels[-1]
    for index in reversed(range(len(levels) - 1)):
        beats = [call("ge", scores[index], later) for later in scores[index + 1 :]]
        chosen = call("where", all_of(beats), levels[index], chosen)
    return chosen
