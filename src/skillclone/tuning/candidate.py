"""A controller that competes to be chosen, and the price of its complexity."""

from dataclasses import dataclass
from functools import cached_property

from skillclone.controllers.steps import Law, Step
from skillclone.expr.nodes import Call, walk
from skillclone.models.model import rule_count

_PRICE_OF_A_BEND = 0.025
_PRICE_OF_A_LINE, _FREE_LINES = 0.05, 22


@dataclass(frozen=True)
class Candidate:
    """Those of its numbers that are `Parameter`s may be tuned."""

    name: str
    method: str
    steps: tuple[Step, ...]

    @property
    def rules(self) -> int:
        return sum(rule_count(step.model) for step in self.steps if isinstance(step, Law))

    @cached_property
    def complexity(self) -> float:
        """Products and branches are harder to read, and riskier away from the logs."""
        bends = 0.0
        for step in self.steps:
            nodes = (node for expr in step.expressions() for node in walk(expr))
            count = sum(_bends(node) for node in nodes if isinstance(node, Call))
            # A controller that cancels the plant model's own bends flatters itself in that model.
            bends += count + rule_count(step.model) - 1 if isinstance(step, Law) else count / 2
        lines = sum(
            len(step.targets) * (rule_count(step.model) if isinstance(step, Law) else 1)
            for step in self.steps
        )
        return _PRICE_OF_A_BEND * bends + _PRICE_OF_A_LINE * max(lines - _FREE_LINES, 0)


def _bends(node: Call) -> int:
    if node.operator == "mul":
        return max(len(node.arguments) - 2, 0)
    return node.operator in ("abs", "max", "square")
