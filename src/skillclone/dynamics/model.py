"""The plant as it was learned from the logs."""

from typing import Literal

from msgspec import Struct

from skillclone.models.formulas import Linear


class StateEquation(Struct, frozen=True):
    """How one state changes: d(name)/dt = rate.

    A state that is not in the logs is the `rate_of` one that is. `noise` is the deviation of
    the state's sensor. `fit` is the share of its changes that the model predicts over held-out
    stretches of log. The state cannot pass `floor` or `ceiling`, where the logs show such stops.
    """

    name: str
    rate: Linear
    noise: float = 0.0
    fit: float = 0.0
    angle: bool = False
    rate_of: str = ""
    floor: float | None = None
    ceiling: float | None = None

    @property
    def hidden(self) -> bool:
        return bool(self.rate_of)


class Response(Struct, frozen=True):
    """How late an action takes effect: `dead_time` steps, then a first-order lag.

    `weight` is the share of the remaining gap that closes in each step; 1 means no lag.
    """

    action: str
    dead_time: int = 0
    weight: float = 1.0


class PlantModel(Struct, frozen=True):
    """In the equations, an action's name stands for its value once it has taken effect.

    `integrator` says where in a step the rates apply. `horizon` is the number of steps over which
    each equation's `fit` was measured.
    """

    equations: tuple[StateEquation, ...]
    responses: tuple[Response, ...]
    sample_time: float
    integrator: Literal["start", "midpoint"] = "midpoint"
    horizon: int = 1

    @property
    def states(self) -> list[str]:
        return [equation.name for equation in self.equations]

    def equation(self, name: str) -> StateEquation:
        return self.equations[self.states.index(name)]
