"""Finds the memory that would wind up while the actuators are in manual.

A delay, a filter or an observer forgets its past, and may run on. An integrator, a timer, a latch
or a stage does not: it feeds on its own last value, with a gain that is not known to be under 1.
"""

import math
from collections.abc import Mapping

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import targets_of
from skillclone.expr.nodes import Call, Expr, names_in
from skillclone.expr.numbers import significant
from skillclone.program.program import Assignment, Memory


def accumulators(controller: Controller) -> dict[Memory, dict[tuple[str, str], float]]:
    """Each cell that would wind up, with a gain for each (action, wish) that it can make agree.

    Only a linear integrator has gains: those of back-calculation, by least squares. One that slows
    down far from the goal, as a trim does, could not soon undo a value that was forced on it.
    """
    program, actions = controller.program, set(controller.actions)
    signals = set(targets_of(controller.steps)) - actions
    cells = [cell for cell in program.memory if cell.source in signals]
    if not cells:
        return {}
    # The actions are given from outside, and an integrator's own limits do not stop it being one.
    sources = {cell.source for cell in cells}
    rules = [_unclipped(x) if x.name in sources else x for x in program.assignments]
    rules = [each for each in rules if each.name not in actions]
    slopes = {cell: _slopes(rules, cell.name) for cell in cells}

    matrix = np.array([[_slope(row.source, slopes[cell]) for cell in cells] for row in cells])
    reaches = np.linalg.matrix_power((matrix != 0) | np.eye(len(cells), dtype=bool), len(cells))
    winding, integrators = [], []
    for cell, loop in zip(cells, reaches & reaches.T, strict=True):
        gains = matrix[np.ix_(loop, loop)]
        if not (np.isfinite(gains).all() and abs(np.linalg.eigvals(gains)).max() < 1):
            winding.append(cell)
            integrators += [cell] if gains.tolist() == [[1.0]] else []

    continuous = {each.name for each in controller.actuators if not each.levels}
    pairs = [(x.name, names_in(x.expr)[0]) for x in program.assignments if x.name in continuous]
    sensed = [_slopes(rules, name) for name in controller.inputs] if integrators else []
    effects = {}
    for cell in integrators:
        rates = [_slope(cell.source, each) for each in sensed]
        effect = [_slope(wish, slopes[cell]) for _, wish in pairs]
        if any(rates) and any(effect) and np.isfinite([*rates, *effect]).all():
            effects[cell] = effect
    rows = np.linalg.pinv(np.array([*effects.values()]).T).tolist() if effects else []
    return {cell: {} for cell in winding} | {
        cell: {pair: significant(gain, 12) for pair, gain in zip(pairs, row, strict=True) if gain}
        for cell, row in zip(effects, rows, strict=True)
    }


def _unclipped(assignment: Assignment) -> Assignment:
    match assignment.expr:
        case Call("clip", (inner, float(), float())):
            return Assignment(assignment.name, inner)
    return assignment


def _slopes(rules: list[Assignment], origin: str) -> dict[str, float]:
    """The derivative of each name with respect to `origin`, within one step."""
    slopes = {origin: 1.0}
    for rule in rules:
        slopes[rule.name] = _slope(rule.expr, slopes)
    return slopes


def _slope(expr: Expr, slopes: Mapping[str, float]) -> float:
    """The derivative of `expr` if that is a constant, and otherwise NaN."""
    if not isinstance(expr, Call):
        return slopes.get(expr, 0.0) if isinstance(expr, str) else 0.0
    parts = [_slope(argument, slopes) for argument in expr.arguments]
    if not any(parts):
        return 0.0
    numbers = [float(each) for each in expr.arguments if isinstance(each, float)]
    match expr.operator:
        case "add" | "wrap":
            return sum(parts)
        case "sub":
            return parts[0] - parts[1]
        case "neg":
            return -parts[0]
        case "mul" if len(numbers) == len(parts) - 1:
            return math.prod(numbers) * sum(parts)
        case "div" if parts[0] and any(numbers):
            return parts[0] / numbers[0]
    return math.nan
