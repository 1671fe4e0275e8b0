"""What a user can ask of learning, besides how to read the logs."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Literal, get_args

from skillclone import limits
from skillclone.errors import OptionError, unknown

Method = Literal["auto", "direct", "indirect", "subgoals", "stages"]
ModelKind = Literal["auto", "linear", "tree", "rules", "equation"]
Formulation = Literal["auto", "state", "goal", "background"]
DynamicsKind = Literal["global", "local"]
Pace = Literal["operator", "faster", "gentler"]
Progress = Callable[[str, float], None]  # what is being done, and the share of all work done

_SIMULATOR_EPISODES = 50, 100_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`learning.learn` describes each."""

    method: Method = "auto"
    model: ModelKind = "auto"
    features: Mapping[str, str] = field(default_factory=dict)
    background: Sequence[str | os.PathLike[str]] = ()
    depth: int = 1
    formulation: Formulation = "auto"
    dependent: Sequence[str] = ()
    dynamics: DynamicsKind = "global"
    max_rules: int = 32
    m: float | None = None
    ordered: bool = True
    refine: bool = True
    pace: Pace = "operator"
    requirements: Sequence[str] = ()
    tolerances: Mapping[str, float] = field(default_factory=dict)
    until: str | None = None
    simulator: object = None
    simulator_episodes: int = 600
    simulator_settings: Mapping[str, float | tuple[float, float]] = field(default_factory=dict)
    seed: int = 0
    workers: int = -1

    def __post_init__(self) -> None:
        pairs = self.features.items() if isinstance(self.features, Mapping) else [(None, None)]
        if not all(isinstance(name, str) and isinstance(text, str) for name, text in pairs):
            raise OptionError('Give features as names and expressions: {"error": "x - goal"}.')
        choices = {"method": Method, "model": ModelKind, "formulation": Formulation}
        for name, kind in (choices | {"dynamics": DynamicsKind, "pace": Pace}).items():
            if getattr(self, name) not in get_args(kind):
                raise OptionError(unknown(name, getattr(self, name), get_args(kind)))
        if not (isinstance(self.max_rules, Integral) and 1 <= self.max_rules <= limits.RULES):
            raise OptionError(
                f"max_rules must be from 1 to {limits.RULES}, not {self.max_rules!r}."
            )
        if not (isinstance(self.seed, Integral) and self.seed >= 0):
            raise OptionError(f"The seed must be a whole number from 0 up, not {self.seed!r}.")
        if not (isinstance(self.workers, Integral) and (self.workers > 0 or self.workers == -1)):
            raise OptionError(
                f"workers must be from 1 up, or -1 for all cores, not {self.workers!r}."
            )
        budget, (fewest, most) = self.simulator_episodes, _SIMULATOR_EPISODES
        if not (isinstance(budget, Integral) and fewest <= budget <= most):
            raise OptionError(
                f"The simulator's episodes must number from {fewest} to {most:,}, not {budget!r}."
            )
        if self.simulator_settings and self.simulator is None:
            raise OptionError("Starts, goals and parameters can be set only with a simulator.")
        if self.dependent and self.method not in ("auto", "indirect", "stages"):
            raise OptionError("Dependent variables belong to the indirect method, or to stages.")
        if self.dynamics == "local" and self.method not in ("auto", "indirect"):
            raise OptionError("Local dynamics belong to the indirect method.")
        if self.model == "rules" and self.needs_plant:
            raise OptionError(
                "Rule lists choose actions directly. Use the direct method with them."
            )
        if self.formulation != "auto" and self.needs_plant:
            raise OptionError(
                "A formulation is for direct controllers. Leave it out, or the method."
            )

    @property
    def needs_plant(self) -> bool:
        return (
            self.method in ("indirect", "subgoals")
            or bool(self.dependent)
            or self.dynamics == "local"
        )

    @property
    def is_free(self) -> bool:
        """Whether the user has asked for more than plain imitation."""
        return self.formulation == "auto" and self.refine and self.m is None

    def wants(self, method: Method, model: ModelKind) -> bool:
        asked = "indirect" if self.method == "auto" and self.needs_plant else self.method
        return asked in ("auto", method) and self.model in ("auto", model)
