"""The learned plant as a program: from the states and actions now to the states a step later."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.expr.nodes import Call, Expr, call, product, total
from skillclone.program.builder import Builder


class Past(NamedTuple):
    """What a memory cell holds when a run begins: `signal`, `rows` rows before the start."""

    signal: Expr
    rows: int


def effective(response: Response, action: Expr | None = None) -> Expr:
    """The action once its dead time and lag have passed."""
    expr = response.action if action is None else action
    if response.dead_time:
        expr = call("delayed", expr, response.dead_time)
    return call("smooth", expr, response.weight) if response.weight < 1 else expr


class PlantStep:
    """Writes one step of `plant` into `builder`, such that a run can begin at any logged row.

    Attributes:
        now: The memory cell that holds each state.
        later: The name that `advance` gives to each state's next value.
        history: What each of the plant's memory cells must hold at the start.
    """

    def __init__(self, plant: PlantModel, builder: Builder) -> None:
        self._plant, self._builder = plant, builder
        self.history: dict[str, Past] = {}
        self.later = {name: builder.fresh(f"{name}_later") for name in plant.states}
        self.now = {name: self._cell(later, Past(name, 0)) for name, later in self.later.items()}

    def advance(self, rates: Sequence[Expr], commands: Mapping[str, str]) -> dict[str, Expr]:
        """Each state a step later. The caller assigns these to the names in `later`.

        `rates` holds an expression for each equation, in the plant's names. `commands` names each
        action's value in this step. Outside inputs are read under their own names.
        """
        plant = self._plant
        start: dict[str, Expr] = {**self.now}
        start |= {each.action: self._arrived(each, commands) for each in plant.responses}
        logged = {each.action: effective(each) for each in plant.responses}
        cells, lags = dict[tuple[str, int], str](), dict[Expr, str]()

        def earlier(name: str, rows: int) -> str:
            for back in range(1, rows + 1):
                if (name, back) not in cells:
                    source = cells.get((name, back - 1), str(start.get(name, name)))
                    cells[name, back] = self._cell(source, Past(logged.get(name, name), back))
            return cells[name, rows]

        def read(expr: Expr, at: Mapping[str, Expr]) -> Expr:
            match expr:
                case Call("change", (str() as name,)):
                    return call("sub", start[name], earlier(name, 1))
                case Call("delayed", (str() as name, float() as rows)):
                    return earlier(name, int(rows))
                case Call("smooth", (str() as name, float() as weight)):
                    if expr not in lags:
                        past = call("smooth", logged.get(name, name), weight)
                        lags[expr] = self._lagged(str(start.get(name, name)), weight, past)
                    return lags[expr]
                case Call(operator, arguments):
                    return Call(operator, tuple(read(each, at) for each in arguments))
            return at.get(expr, expr) if isinstance(expr, str) else expr

        def moved(at: Mapping[str, Expr], duration: float) -> dict[str, Expr]:
            return {
                name: self._builder.let(
                    f"{name}_moved", total([start[name], product([duration, read(rate, at)])])
                )
                for name, rate in zip(plant.states, rates, strict=True)
            }

        at = start
        if plant.integrator == "midpoint":
            at = start | moved(start, plant.sample_time / 2)
        later = moved(at, plant.sample_time)
        for equation in plant.equations:
            _confine(equation, later, self._builder)
        return later

    def _cell(self, source: str, past: Past) -> str:
        name = self._builder.remember(self._builder.fresh(f"{source}_held"), 0.0, source)
        self.history[name] = past
        return name

    def _arrived(self, response: Response, commands: Mapping[str, str]) -> str:
        """`effective`, with what was on its way at the start taken from the logs."""
        name = commands[response.action]
        for rows in range(1, response.dead_time + 1):
            name = self._cell(name, Past(response.action, rows))
        weight = response.weight
        return name if weight == 1 else self._lagged(name, weight, effective(response))

    def _lagged(self, name: str, weight: float, logged: Expr) -> str:
        """A first-order lag of `name`, which begins as `logged` stood in the row before."""
        lagged = self._builder.fresh(f"{name}_lagged")
        before = self._cell(lagged, Past(logged, 1))
        closed = product([weight, call("sub", name, before)])
        return self._builder.assign(lagged, total([before, closed]))


def _confine(equation: StateEquation, states: dict[str, Expr], builder: Builder) -> None:
    """Wrap an angle. At a stop, hold the state and take away the speed that ran it there."""
    name, terms = equation.name, equation.rate.terms
    if equation.angle:
        states[name] = builder.let(f"{name}_wrapped", call("wrap", states[name]))
    speed = terms[0].feature if terms else None
    for stop, passed, held in ((equation.floor, "lt", "max"), (equation.ceiling, "gt", "min")):
        if stop is None:
            continue
        if isinstance(speed, str) and speed in states and speed != name:
            halted = call("where", call(passed, states[name], stop), 0.0, states[speed])
            states[speed] = builder.let(f"{speed}_halted", halted)
        states[name] = builder.let(f"{name}_stopped", call(held, states[name], stop))
