"""Learning from the kept runs, in the background so that the page stays alive."""

from collections.abc import Sequence
from pathlib import Path
from threading import Thread
from typing import Any

from skillclone.controllers.controller import Controller
from skillclone.errors import SkillcloneError
from skillclone.plants.demonstrations import learn_options
from skillclone.plants.plant import Plant


class Lesson(Thread):
    """Starts at once. When it is no longer alive, it holds a `controller` or a `complaint`."""

    def __init__(self, plant: Plant, logs: Sequence[Path]) -> None:
        super().__init__(daemon=True)  # Ctrl+C need not wait for it
        self._plant, self._logs = plant, logs
        self.progress = ("Reading your runs", 0.0)
        self.controller: Controller | None = None
        self.complaint = "Learning failed unexpectedly. The terminal has the details."
        self.start()

    def run(self) -> None:
        from skillclone.learning.learn import (
            learn,
        )  # slow to import, and playing needs none of it

        def report(text: str, share: float) -> None:
            self.progress = (text, share)

        actuators = self._plant.actuators
        # Keys give a continuous action few values, so nothing is left to be guessed.
        options: dict[str, Any] = learn_options(self._plant) | {
            "continuous": [each.name for each in actuators if not each.levels],
            "discrete": [each.name for each in actuators if each.levels],
            "state_after_action": False,
        }
        try:
            controller = learn(list(self._logs), progress=report, **options)
            controller.start()  # loads the kernel here, where it holds up no frame
            self.controller = controller
        except SkillcloneError as error:
            self.complaint = str(error)
