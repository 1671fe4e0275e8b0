"""The learned plant, linearised where the operator left it, and its LQ regulator."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, expm, solve_discrete_are

from skillclone.arrays import Array
from skillclone.identification.identified import Identified
from skillclone.program.tables import evaluate
from skillclone.rehearsal.task import Task


@dataclass(frozen=True)
class Linearised:
    """x' = A x + B u about a resting point. `scales` are the states' and actions' usual sizes."""

    a: Array
    b: Array
    state_scales: Array
    action_scales: Array
    sample_time: float

    def gains(self, effort: float = 1.0, weights: Array | None = None) -> Array | None:
        """K of u = K x, as (action, state), where each state and action costs 1 at its usual size.

        `effort` multiplies the cost of the actions, and `weights` that of each state.
        """
        states, actions = self.b.shape
        system = np.zeros((states + actions, states + actions))
        system[:states] = np.hstack([self.a * self.state_scales, self.b * self.action_scales])
        system[:states] /= self.state_scales[:, None]
        step = expm(system * self.sample_time)
        # A slight decay lets the equation be solved even where some state cannot be steered.
        a, b = step[:states, :states] * (1 - 1e-5), step[:states, states:]
        q, r = np.diag(np.ones(states) if weights is None else weights), effort * np.eye(actions)
        try:
            p = solve_discrete_are(a, b, q, r)
        except (LinAlgError, ValueError):
            return None
        scaled = -np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        return scaled * self.action_scales[:, None] / self.state_scales

    def shift(self, moved: int, held: list[int]) -> tuple[Array, Array]:
        """How the resting states and actions change when one of the `held` states moves by 1."""
        free = [index for index in range(len(self.a)) if index not in held]
        scales = np.append(self.state_scales[free], self.action_scales)
        effects = np.hstack([self.a[:, free], self.b]) * scales / self.state_scales[:, None]
        solved = (
            np.linalg.lstsq(effects, -self.a[:, moved] / self.state_scales, rcond=1e-4)[0] * scales
        )
        states = np.zeros(len(self.a))
        states[free] = solved[: len(free)]
        return states, solved[len(free) :]


def linearise(found: Identified, task: Task, point: dict[str, float] | None = None) -> Linearised:
    """About `point`; by default, where the operator's attempts ended."""
    plant, actuators = found.plant, task.logs.actuators
    names = [*plant.states, *task.logs.actions]
    point = {name: task.habits[name].rest for name in names} | (point or {})
    scales = np.array([task.habits[name].reach for name in names])
    nudges = np.vstack([np.diag(scales), -np.diag(scales)]) * 0.02
    table = {name: point[name] + nudges[:, index] for index, name in enumerate(names)}
    rates = evaluate([equation.rate.expr() for equation in plant.equations], table)
    slopes = np.nan_to_num(
        ((rates[: len(names)] - rates[len(names) :]) / (0.04 * scales[:, None])).T
    )
    count = len(plant.states)
    for index, actuator in enumerate(actuators):
        if actuator.levels or not slopes[:, count + index].any():
            slopes[:, count + index] = [found.gains[state][index] for state in plant.states]
    # Swings of a half turn say nothing about how closely an angle should be held.
    scales[:count] = [
        min(s, 0.7) if e.angle else s for s, e in zip(scales, plant.equations, strict=False)
    ]
    return Linearised(
        slopes[:, :count], slopes[:, count:], scales[:count], scales[count:], plant.sample_time
    )
