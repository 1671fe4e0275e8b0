"""Builds programs, and spells out the operators that have memory.

    previous(x)     x a step ago
    delayed(x, n)   x n steps ago
    change(x)       x - previous(x)
    smooth(x, w)    s + w*(x - s), where s is its own value a step ago

Before the first step, x is taken to have held its first value. A name that is assigned later in
the step, such as an action, has no first value yet: it held its entry in `starts`, or 0.
"""

from collections.abc import Iterable, Mapping

from skillclone import limits
from skillclone.errors import ExpressionError
from skillclone.expr.nodes import Call, Expr, call, names_in
from skillclone.expr.operators import MEMORY_FUNCTIONS
from skillclone.program.program import Assignment, Memory, Program


class Names:
    """Hands out names that clash with none already taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._copies: dict[str, int] = {}

    def copy(self) -> "Names":
        return Names(self._taken)

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            self._copies[wish] = self._copies.get(wish, 1) + 1
            name = f"{wish}_{self._copies[wish]}"
        self._taken.add(name)
        return name


class Builder:
    """Collects one step's assignments. `reserved` holds the names that the caller will assign."""

    def __init__(
        self,
        inputs: Iterable[str] = (),
        reserved: Iterable[str] = (),
        starts: Mapping[str, float] | None = None,
    ) -> None:
        self._inputs = list(inputs)
        self._known = set(self._inputs)
        self._names = Names([*self._inputs, *reserved])
        self._starts = starts or {}
        self._assignments: list[Assignment] = []
        self._memory: list[Memory] = []
        self._recalled: dict[Expr, Expr] = {}
        self._started = ""
        self._subject = ""  # the name being assigned, after which its parts are named

    def input(self, wish: str) -> str:
        """Add an input under a fresh name."""
        self._inputs.append(self._declare(self._names.fresh(wish)))
        return self._inputs[-1]

    def fresh(self, wish: str) -> str:
        """Reserve a name to assign later."""
        return self._names.fresh(wish)

    def assign(self, name: str, expr: Expr, note: str = "") -> str:
        """Assign a name that was reserved."""
        self._subject = name
        expanded = self._expand(expr)
        self._assignments.append(Assignment(self._declare(name), expanded, note))
        return name

    def let(self, wish: str, expr: Expr, note: str = "") -> str:
        """Assign a fresh name."""
        return self.assign(self._names.fresh(wish), expr, note)

    def remember(self, name: str, initial: float, source: str | float) -> str:
        """Make a reserved name hold what `source` held a step before."""
        if len(self._memory) >= limits.CONTROLLER_OPERATIONS:
            raise ExpressionError("The expressions need more memory than a controller may have.")
        self._memory.append(Memory(self._declare(name), initial, source))
        return name

    def finish(self, outputs: Iterable[str]) -> Program:
        """The program, without whatever the outputs do not depend on."""
        outputs = tuple(outputs)
        reads = {each.name: names_in(each.expr) for each in self._assignments}
        reads |= {each.name: names_in(each.source) for each in self._memory}
        needed: set[str] = set()
        pending = list(outputs)
        while pending:
            name = pending.pop()
            if name not in self._known:
                raise ExpressionError(f"{name!r} is never given a value.")
            if name not in needed:
                needed.add(name)
                pending += reads.get(name, ())
        return Program(
            tuple(self._inputs),
            tuple(each for each in self._memory if each.name in needed),
            tuple(each for each in self._assignments if each.name in needed),
            outputs,
        )

    def _declare(self, name: str) -> str:
        if name in self._known:
            raise ExpressionError(f"{name!r} is given a value twice.")
        self._known.add(name)
        return name

    def _expand(self, expr: Expr) -> Expr:
        if isinstance(expr, str) and expr not in self._known:
            raise ExpressionError(f"{expr!r} is read before it has a value.")
        if not isinstance(expr, Call):
            return expr
        if expr.operator not in MEMORY_FUNCTIONS:
            return Call(expr.operator, tuple(map(self._expand, expr.arguments)))
        if expr not in self._recalled:
            self._recalled[expr] = self._recall(expr)
        return self._recalled[expr]

    def _recall(self, expr: Call) -> Expr:
        operand, *rest = expr.arguments
        subject = self._subject
        name = operand if isinstance(operand, str) else self.let(f"{subject}_raw", operand)
        self._subject = subject
        match expr.operator, rest:
            case "previous", _:
                return self._previous(name)
            case "change", _:
                return self._expand(call("sub", name, call("previous", name)))
            case "delayed", [float() as steps]:
                earlier: Expr = name
                for _ in range(int(steps)):
                    earlier = self._expand(call("previous", earlier))
                return earlier
        smoothed = self.fresh(f"{name}_smoothed")
        before = self.remember(self.fresh(f"{smoothed}_before"), 0.0, smoothed)
        moved = call("add", before, call("mul", rest[0], call("sub", name, before)))
        return self.assign(smoothed, call("where", self._has_started(), moved, name))

    def _previous(self, name: str) -> str:
        # A chain of delays is named after its source: x_before, x_before_2, ...
        stem = name.partition("_before")[0]
        wish = f"{stem}_before"
        if name not in self._known:
            return self.remember(self.fresh(wish), self._starts.get(name, 0.0), name)
        kept = self.remember(self.fresh(f"{stem}_kept"), 0.0, name)
        return self.let(wish, call("where", self._has_started(), kept, name))

    def _has_started(self) -> str:
        self._started = self._started or self.remember(self.fresh("started"), 0.0, 1.0)
        return self._started
