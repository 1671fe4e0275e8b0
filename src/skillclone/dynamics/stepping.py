"""The learned plant as a program: from the states and actions now to the states a step later."""

from collections.abc import Mapping, Sequence

from skillclone.dynamics.model import PlantModel, Response, StateEquation
from skillclone.expr.nodes import Expr, call, product, substitute, total
from skillclone.program.builder import Builder


def effective(response: Response, action: Expr | None = None) -> Expr:
    """The action once its dead time and lag have passed."""
    expr = response.action if action is None else action
    if response.dead_time:
        expr = call("delayed", expr, response.dead_time)
    return call("smooth", expr, response.weight) if response.weight < 1 else expr


def advance(
    plant: PlantModel, now: Mapping[str, Expr], rates: Sequence[Expr], builder: Builder
) -> dict[str, Expr]:
    """Each state a step later.

    `now` gives the states and the effective actions. `rates` holds one expression for each
    equation, in the plant's names; it may read other names of the builder's too.
    """

    def moved(at: Mapping[str, Expr], duration: float) -> dict[str, Expr]:
        states: dict[str, Expr] = {}
        for name, rate in zip(plant.states, rates, strict=True):
            slope = substitute(rate, lambda read: at.get(read, read))
            states[name] = builder.let(
                f"{name}_moved", total([now[name], product([duration, slope])])
            )
        return states

    at = now
    if plant.integrator == "midpoint":
        at = {**now, **moved(now, plant.sample_time / 2)}
    later = moved(at, plant.sample_time)
    for equation in plant.equations:
        _confine(equation, later, builder)
    return later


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
        states[name] = builder.let(f"{name}_held", call(held, states[name], stop))
