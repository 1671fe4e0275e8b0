"""What the recorder is doing, and everything that a person can ask of it."""

from enum import StrEnum, auto

import numpy as np

from skillclone.controllers.controller import Controller
from skillclone.errors import InputError, LogError, unknown
from skillclone.files import PathLike
from skillclone.plants.operator import Policy
from skillclone.plants.plant import Conditions, Ending, Plant, Range
from skillclone.recording import coaching
from skillclone.recording.drive import Drive, Take
from skillclone.recording.hands import Hands
from skillclone.recording.lesson import Lesson
from skillclone.recording.logbook import KeptRun, Logbook
from skillclone.recording.pilot import Pilot

PACES = (0.1, 0.25, 0.5, 1.0, 2.0)
_SHORTEST_RUN = 2  # steps
_PARAMETER_CHANGE = 0.4  # how far a slider moves a parameter, as a share of its usual value


class Phase(StrEnum):
    READY = auto()
    PLAYING = auto()
    REVIEW = auto()
    LEARNING = auto()
    WATCHING = auto()


class Session:
    """A request that does not fit the phase is ignored, as the page may be a moment behind.

    Attributes:
        drive: The episode on show: the person's, or while watching, the clone's.
        ghost: While watching, the last kept run, played again.
        left_out: The names of the kept runs that the person does not want cloned.
        discarded: The runs that can still be brought back, the latest last.
        sliders: The range of each set-point and parameter that can be moved while watching.
        complaint: Why the last request failed.
    """

    def __init__(self, plant: Plant, folder: PathLike) -> None:
        plant = plant.flattened()
        self.plant = plant.filmed()
        self.logbook = Logbook(plant, folder)
        self.sliders = _sliders(plant)
        self.pace, self.phase, self.complaint = plant.pace, Phase.READY, ""
        self.lesson: Lesson | None = None
        self.clone: Controller | None = None
        self.ghost: Drive | None = None
        self.left_out: set[str] = set()
        self.discarded: list[Take] = []
        self._moved: Conditions = {}
        self.drive = self._fresh_drive()

    @property
    def step_seconds(self) -> float:
        return self.plant.step_seconds / self.pace

    def tick(self) -> None:
        """Take one step of whatever is going on."""
        if self.phase == Phase.PLAYING:
            self.drive.step()
            if not self.drive.running:
                self.finish()
        elif self.phase == Phase.WATCHING and self.drive.running:
            self.drive.step()
            if self.ghost:
                self.ghost.step()
        elif self.phase == Phase.LEARNING and self.lesson and not self.lesson.is_alive():
            self.phase = Phase.READY
            if self.lesson.controller is None:
                raise LogError(self.lesson.complaint)
            self.clone = self.lesson.controller
            self.watch()

    def hold(self, control: int, value: float | None) -> None:
        """Work a control. The first touch starts the run."""
        if self.phase in (Phase.READY, Phase.PLAYING):
            self.hands.hold(control, value)
        if value is not None:
            self.start()

    def set_pace(self, pace: float) -> None:
        if pace not in (*PACES, self.plant.pace):
            raise InputError(unknown("pace", pace, map(str, PACES)))
        self.pace = pace

    def start(self) -> None:
        if self.phase == Phase.READY:
            self.phase = Phase.PLAYING

    def finish(self) -> None:
        if self.phase == Phase.PLAYING:
            self.drive.stop()
            self.phase = Phase.REVIEW
            if self.drive.steps < _SHORTEST_RUN:
                self._get_ready()

    def keep(self) -> None:
        if self.phase == Phase.REVIEW:
            self._write(self.drive.take())  # if this fails, the run stays under review

    def discard(self) -> None:
        if self.phase == Phase.REVIEW:
            self.discarded.append(self.drive.take())
            self._get_ready()

    def undo(self) -> None:
        """Keep the run that was last discarded."""
        if self.phase == Phase.READY and self.discarded:
            self._write(self.discarded[-1])
            self.discarded.pop()

    def include(self, name: str, included: bool) -> None:
        """Say whether the kept run in the file of that name is to be cloned."""
        if name not in (names := [path.name for path in self.logbook.runs().values()]):
            raise InputError(unknown("run", name, names))
        self.left_out = self.left_out - {name} if included else self.left_out | {name}

    def play(self) -> None:
        """Take the controls back from the clone."""
        if self.phase == Phase.WATCHING:
            self._get_ready()

    def learn(self) -> None:
        if self.phase in (Phase.READY, Phase.WATCHING):
            if obstacle := coaching.obstacle(self.plant, runs := self._usable()):
                raise LogError(obstacle)
            self.play()
            self.lesson, self.phase = Lesson(self.plant, runs), Phase.LEARNING

    def watch(self, moved: Conditions | None = None) -> None:
        """Let the clone drive from where the last kept run began, with the sliders `moved`."""
        if self.clone is None or self.phase not in (Phase.READY, Phase.WATCHING):
            return
        moved = moved or (self._moved if self.phase == Phase.WATCHING else {})
        last = self._usable()[-1]
        number, (first, actions) = last.number, self.logbook.read(last.path)
        conditions = self.plant.draw(seed=number)
        conditions |= {name: value for name, value in first.items() if name in conditions}
        drive = self._begin(Pilot(self.clone, self.plant, number), {**conditions, **moved}, number)
        self._moved = moved  # only now, as the plant may refuse a value
        if self.plant.borrowed:  # it has no room for a ghost
            self._show(Phase.WATCHING, drive)
            return
        # Once the logged actions run out, the ghost has none, and stays where it is.
        logged, nothing = iter(actions), np.full(len(self.plant.actuators), np.nan)
        ghost = self._begin(lambda _: next(logged, nothing)[:, None], conditions, number)
        self._show(Phase.WATCHING, drive, ghost)
        if not np.allclose(ghost.state, [first[state.name] for state in self.plant.states]):
            self._show(Phase.WATCHING, drive)  # no ghost, as its start cannot be had again

    def move(self, name: str, value: float) -> None:
        """Move a set-point or parameter under the clone, which carries on from where it is."""
        if name not in self.sliders:
            raise InputError(unknown("slider", name, self.sliders))
        if self.phase != Phase.WATCHING:
            return
        moved = {**self._moved, name: float(np.clip(value, *self.sliders[name]))}
        drive = self.drive
        placeable = all(state.start for state in self.plant.states)
        if placeable and drive.ending in (Ending.RUNNING, Ending.TIME_UP):
            conditions = {**drive.readings, **moved}
            onward = Drive(self.plant, drive.policy, conditions, drive.seed, drive.held)
            self._show(Phase.WATCHING, onward, self.ghost)
            self._moved = moved
        else:
            self.watch(moved)

    def close(self) -> None:
        for each in filter(None, (self.drive, self.ghost)):
            each.close()

    def _usable(self) -> list[KeptRun]:
        if runs := coaching.usable(self.logbook.kept(), self.left_out):
            return runs
        raise LogError(coaching.obstacle(self.plant, runs))

    def _write(self, take: Take) -> None:
        self.left_out.discard(self.logbook.keep(take).name)  # a deleted run may have had that name
        self._get_ready()

    def _get_ready(self) -> None:
        self._show(Phase.READY, self._fresh_drive())

    def _fresh_drive(self) -> Drive:
        """A run's number seeds it, which is how its ghost finds the same start."""
        self.hands = Hands(self.plant)
        number = self.logbook.next_number()
        return self._begin(self.hands, self.plant.draw(seed=number), number)

    def _begin(self, policy: Policy, conditions: Conditions, seed: int) -> Drive:
        return Drive(self.plant, policy, conditions, seed, self.hands.positions)

    def _show(self, phase: Phase, drive: Drive, ghost: Drive | None = None) -> None:
        for old in {self.drive, self.ghost} - {drive, ghost}:
            if old:
                old.close()
        self.phase, self.drive, self.ghost = phase, drive, ghost


def _sliders(plant: Plant) -> dict[str, Range]:
    """Set-points reach half as far again, on each side, as those that the person is given."""
    sliders = {}
    for column in plant.goals.values():
        low, high = plant.ranges[column]
        margin = (high - low) / 2 or abs(high) / 2 or 1.0
        sliders[column] = (low - margin, high + margin)
    for name, usual in plant.parameters.items():
        if change := abs(usual) * _PARAMETER_CHANGE:
            sliders[name] = (usual - change, usual + change)
    return sliders
