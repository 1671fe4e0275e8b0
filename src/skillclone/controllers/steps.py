"""A controller is a list of steps, each of which gives a value to one or more names.

Direct, indirect, incremental and subgoal controllers differ only in their steps, so one printer,
one lowering and one file format serve them all. A step that names an actuator sets it.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.schema import Actuator
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr, names_in
from skillclone.models.model import Model, expressions, lower_model
from skillclone.models.rules import RuleList
from skillclone.models.trees import branches
from skillclone.program.builder import Builder


class Signal(Struct, frozen=True, tag="signal", omit_defaults=True):
    """`name = expr`. `note` says in words what it is."""

    name: str
    expr: Expr
    note: str = ""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.name,)

    def expressions(self) -> Iterator[Expr]:
        yield self.expr

    def lower(self, builder: Builder) -> list[Expr]:
        return [self.expr]


class Law(Struct, frozen=True, tag="law", omit_defaults=True):
    """A learned model that gives a value to each of its targets."""

    targets: tuple[str, ...]
    model: Model
    note: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.model, RuleList):
            widths = {1}
        else:
            widths = {len(leaf.formulas) for _, leaf in branches(self.model)}
        if not self.targets or widths != {len(self.targets)}:
            raise ControllerError("A law needs one formula for each of its targets.")

    def expressions(self) -> Iterator[Expr]:
        return expressions(self.model)

    def lower(self, builder: Builder) -> list[Expr]:
        return lower_model(self.model, self.targets, builder)


Step = Signal | Law | LocalInverse


def targets_of(steps: Iterable[Step]) -> list[str]:
    return [name for step in steps for name in step.targets]


def reads_of(steps: Iterable[Step]) -> list[str]:
    return names_in(*(expr for step in steps for expr in step.expressions()))


def needed_steps(steps: Sequence[Step], wanted: Iterable[str]) -> tuple[Step, ...]:
    """The steps that the `wanted` names depend on, now or through memory."""
    needed = set(wanted)
    while True:
        kept = tuple(step for step in steps if needed.intersection(step.targets))
        if needed.issuperset(reads := reads_of(kept)):
            return kept
        needed.update(reads)


def lower_steps(steps: Iterable[Step], actuators: Iterable[Actuator], builder: Builder) -> None:
    """Assign each step's targets in `builder`, which must have reserved their names."""
    by_name = {actuator.name: actuator for actuator in actuators}
    for step in steps:
        for name, expr in zip(step.targets, step.lower(builder), strict=True):
            if name in by_name:
                wish = builder.let(f"{name}_wish", expr, step.note)
                builder.assign(name, by_name[name].limited(wish))
            else:
                builder.assign(name, expr, step.note)
