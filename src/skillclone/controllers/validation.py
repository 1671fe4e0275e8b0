"""Checks a loaded controller in full, since the kernel checks no bounds."""

from __future__ import annotations

from typing import TYPE_CHECKING

from skillclone import limits
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.steps import Law, Step
from skillclone.dynamics.model import PlantModel, Response
from skillclone.errors import ControllerError
from skillclone.expr.nodes import walk
from skillclone.expr.operators import check
from skillclone.models.model import rule_count

if TYPE_CHECKING:
    from skillclone.controllers.controller import Controller


def validate(controller: Controller) -> None:
    names = controller.inputs + controller.actions
    if not controller.actions or len(set(names)) < len(names):
        raise ControllerError("It needs at least one action, and a distinct name for each column.")
    if not controller.sample_time > 0:
        raise ControllerError("Its sample time is not positive.")
    if any(len(actuator.levels) > limits.LEVELS for actuator in controller.actuators):
        raise ControllerError(f"A discrete actuator may have {limits.LEVELS} levels at most.")
    for actuator in controller.actuators:
        if not all(actuator.low <= level <= actuator.high for level in actuator.levels):
            raise ControllerError(f"A level of {actuator.name!r} lies outside its limits.")
    size = 0
    for step in controller.steps:
        size = checked_size(step, size)
    stated = controller.specification
    for test in (*stated.requirements, stated.until or 0.0):
        check(test)
    if not all(size > 0 for _, size in (*stated.tolerances, *controller.periods)):
        raise ControllerError("Its tolerances and its angles' periods must be positive.")
    if controller.plant:
        _validate_plant(controller.plant)
    _ = controller.program  # lowering checks that every name has exactly one value


def checked_size(step: Step, size: int) -> int:
    """Check one step, and add its operations to the `size` of those before it."""
    if isinstance(step, Law) and rule_count(step.model) > limits.RULES:
        raise ControllerError(f"A law may have {limits.RULES} rules at most.")
    if isinstance(step, LocalInverse):
        size += step.model.operations
        for lever in step.model.levers:
            _validate_response(lever.response)
    for expr in step.expressions():
        check(expr)
        size += sum(1 for _ in walk(expr))
    if size > limits.CONTROLLER_OPERATIONS:
        raise ControllerError(f"It has over {limits.CONTROLLER_OPERATIONS:,} operations.")
    return size


def _validate_plant(plant: PlantModel) -> None:
    for equation in plant.equations:
        check(equation.rate.expr())
    for response in plant.responses:
        _validate_response(response)
    if not plant.sample_time > 0:
        raise ControllerError("Its plant's sample time is not positive.")


def _validate_response(response: Response) -> None:
    if not (0 <= response.dead_time <= limits.DELAY_STEPS and 0 < response.weight <= 1):
        raise ControllerError(f"The plant's response to {response.action!r} is impossible.")
