"""How an export presents the columns that it reads and sets."""

from skillclone.controllers.schema import Actuator, Sensor
from skillclone.expr.printing import format_expr


def titled(column: Sensor | Actuator) -> str:
    """The column's name, with its unit if it has one."""
    return f"{column.name} [{column.unit}]" if column.unit else column.name


def described(actuator: Actuator) -> str:
    """The actuator's name and unit, with the values that it takes."""
    levels = [format_expr(level) for level in actuator.levels]
    if actuator.labels:
        levels = [f"{n} for {label}" for n, label in zip(levels, actuator.labels, strict=True)]
    span = f"{format_expr(actuator.low)} to {format_expr(actuator.high)}"
    return f"{titled(actuator)}: {', '.join(levels) or span}"


def resting(actuator: Actuator) -> float:
    """What an output holds before the first step: the possible value nearest to its start."""
    start = min(max(actuator.start, actuator.low), actuator.high)
    return min(actuator.levels, key=lambda level: abs(level - start), default=start)
