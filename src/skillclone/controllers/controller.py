"""The controller: immutable data that prints, saves, and lowers to a program."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from skillclone.controllers import notebook, storage, text
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Law, Step, lower_steps, targets_of
from skillclone.controllers.verdict import Verdict
from skillclone.dynamics.model import PlantModel
from skillclone.files import PathLike
from skillclone.models.model import rule_count
from skillclone.program.builder import Builder
from skillclone.program.program import Program
from skillclone.wording import counted, listed, printable

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from skillclone.arrays import Array
    from skillclone.controllers.batch import Table
    from skillclone.controllers.run import Run
    from skillclone.program.bytecode import Bytecode


class Controller(Struct, frozen=True, dict=True, kw_only=True, forbid_unknown_fields=True):
    """A learned controller. `print` it to read its rules, and `start` it to run them.

    Attributes:
        method: How it acts, such as "direct" or "indirect".
        sample_time: The time between calls of `act`, in the unit of the logs' time column.
        time_unit: That unit, if the logs state it.
        sensors: The columns that it reads.
        actuators: The columns that it sets.
        steps: What it computes, in order.
        columns: The state and goal columns of the logs, in order, whether it reads them or not.
        goals: For each state with a goal, the set-point column or the constant.
        angles: The columns that wrap at 2 pi.
        periods: Each column that wraps at another period, such as 360, with that period.
        specification: The requirements, tolerances and finish that the user stated.
        plant: The plant equations found in the logs, if any.
        verdict: What was chosen over what, and how far to trust it.
        strategy: What the operator does, in plain sentences.
    """

    method: str
    sample_time: float
    time_unit: str = ""
    sensors: tuple[Sensor, ...]
    actuators: tuple[Actuator, ...]
    steps: tuple[Step, ...]
    columns: tuple[str, ...] = ()
    goals: tuple[tuple[str, str | float], ...] = ()
    angles: tuple[str, ...] = ()
    periods: tuple[tuple[str, float], ...] = ()
    specification: Specification = Specification()
    plant: PlantModel | None = None
    verdict: Verdict = Verdict()
    strategy: tuple[str, ...] = ()

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that it reads, in the order that `act` takes an array."""
        return [sensor.name for sensor in self.sensors]

    @property
    def actions(self) -> list[str]:
        """The names of the columns that it sets, in the order that `act` returns an array."""
        return [actuator.name for actuator in self.actuators]

    @property
    def rule_count(self) -> int:
        return sum(rule_count(step.model) for step in self.steps if isinstance(step, Law))

    @cached_property
    def program(self) -> Program:
        starts = {actuator.name: actuator.start for actuator in self.actuators}
        builder = Builder(self.inputs, targets_of(self.steps), starts)
        lower_steps(self.steps, self.actuators, builder)
        return builder.finish(self.actions)

    @cached_property
    def bytecode(self) -> Bytecode:
        from skillclone.program.bytecode import compile_program  # `show` starts without NumPy

        return compile_program(self.program)

    def start(self, actions: Mapping[str, float] | None = None) -> Run:
        """Begin an episode. To take over without a bump, pass the actuators' present values."""
        from skillclone.controllers.run import Run  # `show` starts without Numba

        return Run(self, actions)

    def replay(self, table: Table) -> dict[str, NDArray[Any]]:
        """A column for each action: what `act` gives down the rows of one episode's log."""
        from skillclone.controllers.batch import replay

        return replay(self, table)

    def predict(
        self,
        observation: Any,
        state: tuple[Array, ...] | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], tuple[Array, ...]]:
        """Act as a Stable-Baselines3 policy does, on one observation or a batch.

        Args:
            observation: The values of `columns`, or of `inputs`, in order; or a dict or tuple
                whose parts the columns name, as those of a Minari dataset do.
            state: The memory that the last call returned. Without it, an episode begins.
            episode_start: Which of the batch begin a new episode.
            deterministic: Ignored, as a controller always is.

        Returns:
            The actions and the memory. Actions are float32, as a `Box` wants. If all take whole
            levels or words they are integers, and a single one has no axis, as `Discrete` wants.
        """
        from skillclone.controllers.batch import predict

        return predict(self, observation, state, episode_start)

    def save(self, path: PathLike) -> None:
        """Write the controller as JSON. If that fails, an existing file stays as it was."""
        storage.write(self, path)

    def describe(self) -> str:
        """The rules, the strategy, the plant equations and the verdict."""
        return text.describe(self)

    def __str__(self) -> str:
        return text.rules(self)

    def __repr__(self) -> str:
        return (
            f"<Controller from {listed(self.inputs) or 'nothing'} to {listed(self.actions)}: "
            f"{printable(self.method)}, {counted(self.rule_count, 'rule')}, {self.verdict.trust}>"
        )

    def _repr_html_(self) -> str:
        return notebook.as_html(self)


def load(path: PathLike) -> Controller:
    """Read a saved controller or its source text. If it was edited, its verdict is "unchecked".

    Raises:
        ControllerError: It says what is wrong with the file.
    """
    if isinstance(content := storage.read(path), bytes):
        return storage.decode(content, Controller, path)
    from skillclone.controllers.source.document import from_source  # which builds a `Controller`

    return from_source(content, path)


def loaded(controller: Controller | PathLike) -> Controller:
    """The controller itself, or the one saved at that path."""
    return controller if isinstance(controller, Controller) else load(controller)
