"""What a verdict was based on, kept beside the controller for as long as it is in memory."""

from dataclasses import dataclass

from skillclone.controllers.controller import Controller
from skillclone.controllers.steps import Step
from skillclone.evaluation.results import Trajectory
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.study import Study

_KEY = "_judged"


@dataclass(frozen=True)
class Judged:
    """Enough to run `steps` again exactly as they were judged, in `LearnedPlant(study, seed)`.

    If the verdict was measured in a simulator instead, `measured` holds some of those episodes.
    """

    study: Study
    seed: int
    steps: tuple[Step, ...]
    measured: tuple[Trajectory, ...] = ()


def remember(controller: Controller, logs: Demonstrations, judged: Judged) -> Controller:
    """`controller`, with `judged` outside its fields: never saved, compared, copied or pickled."""
    vars(controller)[_KEY] = _fingerprint(logs), judged
    return controller


def recall(controller: Controller, logs: Demonstrations) -> Judged | None:
    """What was remembered of `controller`, if these are the logs that it was judged against."""
    fingerprint, judged = vars(controller).get(_KEY, (None, None))
    return judged if fingerprint == _fingerprint(logs) else None


def _fingerprint(logs: Demonstrations) -> object:
    return len(logs), {name: float(column.sum()) for name, column in logs.table.items()}
