"""Learning from the kept runs, in the background so that the page stays alive."""

from collections.abc import Sequence
from threading import Thread
from typing import Any

from skillclone.controllers.controller import Controller
from skillclone.errors import SkillcloneError
from skillclone.logs.formats.recordings import REWARD
from skillclone.plants.demonstrations import learn_options
from skillclone.plants.plant import Plant
from skillclone.plants.success import targets_of
from skillclone.recording.logbook import KeptRun


class Lesson(Thread):
    """Starts at once. When it is no longer alive, it holds a `controller` or a `complaint`."""

    def __init__(self, plant: Plant, runs: Sequence[KeptRun]) -> None:
        super().__init__(daemon=True)  # Ctrl+C need not wait for it
        self._plant, self._runs = plant, runs
        self.progress = ("Reading your runs", 0.0)
        self.controller: Controller | None = None
        self.complaint = "Learning failed unexpectedly. The terminal has the details."
        self.start()

    def run(self) -> None:
        from skillclone.learning.learn import learn  # slow, and playing needs none of it

        def report(text: str, share: float) -> None:
            self.progress = (text, share)

        actuators = self._plant.actuators
        # Keys give a continuous action few values, so nothing is left to be guessed.
        options: dict[str, Any] = learn_options(self._plant) | {
            "continuous": [each.name for each in actuators if not each.levels],
            "discrete": [each.name for each in actuators if each.levels],
            "state_after_action": False,
        }
        if not any(run.outcome and run.outcome.good for run in self._runs):
            # A state with only a tolerance is taken to belong where it rests, and here it may not.
            options["goals"] = {each.state: each.goal for each in targets_of(self._plant)}
        if len({run.reward is None for run in self._runs}) > 1:
            options["ignore"] = [REWARD]  # a run with none would be ranked as if it earned nothing
        try:
            controller = learn([run.path for run in self._runs], progress=report, **options)
            controller.start()  # loads the kernel here, where it holds up no frame
            self.controller = controller
        except SkillcloneError as error:
            self.complaint = str(error)
