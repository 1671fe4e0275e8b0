"""The factors from which plant equations are built. They follow from the data, never from names."""

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.schema import Actuator
from skillclone.dynamics.model import Response
from skillclone.expr.nodes import Expr, call, minus
from skillclone.expr.numbers import rounded, significant

Recipe = tuple[Expr, float, str]  # a factor's expression, oddness and family

_ACTIONS = "actions"
_FAR_FROM_ZERO = 8.0  # deviations
# Over less, a root or a sine is all but straight: a least value against the greatest, and radians.
_VARIED, _ARC = 0.8, 0.7
_TAIL, _CORNERS = (
    0.02,
    (0.15, 0.4),
)  # quantiles of a state: left out of its range, and tried as bends
_BOTH_WAYS = 0.02  # of its range; a state that is less on one side of zero is there by noise
_STICTION = 0.1  # of a speed's deviation, within which friction is taken to build up
_DEAD_ZONES = (0.25, 0.5)  # that are tried, of an actuator's range
_TOP_SPEEDS = (0.1, 0.17, 0.28, 0.45)  # that are tried, of a servo's greatest lag
# A factor's oddness is its price, where being nonlinear at all costs 1.
_COSINE = _LEVEL = 0.1
_POSITION, _ROOT, _RECIPROCAL, _UNDECLARED_ANGLE = 0.45, 0.6, 0.7, 1.0
_EVEN, _DEAD_ZONE, _CORNER = 1.2, 1.5, 1.8
_SERVO = 3.0  # a corner, and the two further terms that a plain lag would need


def state_factors(name: str, values: Array, *, angle: bool, position: bool) -> list[Recipe]:
    """A plant rarely cares where a `position` is, so its factors must do more to earn a place."""
    if angle:
        return [(call("sin", name), 0.0, ""), (call("cos", name), _COSINE, "")]
    low, high, extra = values.min(), values.max(), _POSITION * position
    recipes: list[Recipe] = [(centred(name, values, _FAR_FROM_ZERO), extra, "")]
    if 0 < low < _VARIED * high:
        recipes += [
            (call("sqrt", call("max", name, 0)), _ROOT + extra, name),
            (call("div", 1, call("max", name, significant(low / 2, 1))), _RECIPROCAL, name),
        ]
    elif min(-low, high) > _BOTH_WAYS * (high - low):
        recipes.append((call("abs", name), _EVEN + extra, name))
    if max(-low, high) < 2 * np.pi and high - low > _ARC:  # an angle that nobody declared?
        recipes += [
            (call(function, name), _UNDECLARED_ANGLE, f"{name} turned")
            for function in ("sin", "cos")
        ]
    return recipes + [(shape, _CORNER + extra, name) for shape in _shapes(name, values)]


def _shapes(name: str, values: Array) -> list[Expr]:
    """Bends for a terrain or a valve's curve, a steep rise for a reaction, and dry friction."""
    spread = values.std()
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    corners = {
        rounded(each, spread / 20)
        for each in (*np.quantile(values, _CORNERS), *np.linspace(low, high, 5)[1:-1])
    }
    shapes: list[Expr] = [call("max", name, corner) for corner in sorted(corners)]
    if low > 0:
        centre, scale = rounded(high, spread / 5), significant((high - low) / 2 or 1, 1)
        shapes.append(call("exp", call("min", call("div", minus(name, centre), scale), 2)))
    elif high > 0:
        edge = significant(_STICTION * spread, 1)
        shapes.append(call("clip", name, -edge, edge))
    return shapes


def action_factors(actuator: Actuator, response: Response, values: Array) -> list[Recipe]:
    name, levels = actuator.name, actuator.levels
    recipes: list[Recipe] = [] if actuator.labels else [(centred(name, values), 0.0, _ACTIONS)]
    if levels and response.weight == 1 and (len(levels) > 2 or actuator.labels):
        recipes += [(call("eq", name, level), _LEVEL, _ACTIONS) for level in levels]
    elif not levels:
        recipes.append((call("square", name), _EVEN, _ACTIONS))
        if values.min() < 0 < values.max():  # a thruster pushes one way; a valve has a dead zone
            shapes: list[Expr] = [call("max", name, 0), call("gt", name, 0)]
            for share in _DEAD_ZONES:
                edge = significant(share * min(-actuator.low, actuator.high), 1)
                beyond = minus(name, call("clip", name, -edge, edge))
                shapes += [beyond, call("sign", beyond)]
            recipes += [(shape, _DEAD_ZONE, _ACTIONS) for shape in shapes]
    return recipes


def servo_factors(action: str, commands: Array, states: dict[str, Array]) -> list[Recipe]:
    """A state that tracks an action is a servo, and a servo has a top speed."""
    recipes: list[Recipe] = []
    for name, values in states.items():
        gaps = np.abs(commands - values)
        if 0 < np.median(gaps) < 0.5 * commands.std():
            edges = {significant(share * gaps.max(), 2) for share in _TOP_SPEEDS}
            lead = minus(action, name)
            recipes += [
                (call("clip", lead, -edge, edge), _SERVO, _ACTIONS) for edge in sorted(edges)
            ]
    return recipes


def centred(name: str, values: Array, spreads: float = 2.0) -> Expr:
    """Far from zero, a product with the raw value would be all but a copy of its other factor."""
    centre, spread = values.mean(), values.std()
    return minus(name, rounded(centre, spread / 2)) if abs(centre) > spreads * spread else name
