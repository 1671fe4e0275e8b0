"""The learned plant, linearised where the operator left it, and its LQ regulator."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import LinAlgError, expm, solve_discrete_are

from skillclone.arrays import Array
from skillclone.identification.identified import Identified
from skillclone.problem.problem import Problem

_NUDGE = 0.02  # of a variable's journey
_WIDEST_ANGLE = 0.7  # radians; swings of a half turn say nothing of how closely to hold an angle
_ABSURD = 1e6  # a gain, between usual sizes, that only an all but uncontrollable model asks for
_DECAY = 1e-5  # lets Riccati's equation be solved even where some state cannot be steered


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
        a, b = step[:states, :states] * (1 - _DECAY), step[:states, states:]
        q, r = np.diag(np.ones(states) if weights is None else weights), effort * np.eye(actions)
        try:
            p = solve_discrete_are(a, b, q, r)
        except (LinAlgError, ValueError):
            return None
        scaled = -np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a)
        if not np.abs(scaled).max() < _ABSURD:
            return None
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


def linearise(identified: Identified, problem: Problem) -> Linearised:
    """About where the operator's attempts ended."""
    states = identified.plant.states
    variables = [problem.variables[name] for name in (*states, *problem.logs.actions)]
    scales = np.array([each.journey for each in variables])
    point = {each.name: each.rest for each in variables}
    a, b = np.hsplit(identified.jacobian(point, list(point), _NUDGE * scales), [len(states)])
    for index, actuator in enumerate(problem.logs.actuators):
        if actuator.levels or not b[:, index].any():
            b[:, index] = [identified.gains[state][index] for state in states]
    scales = np.minimum(scales, [_WIDEST_ANGLE if each.angle else np.inf for each in variables])
    count = len(states)
    return Linearised(a, b, scales[:count], scales[count:], identified.plant.sample_time)
