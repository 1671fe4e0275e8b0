"""What the page is told: the plant once, the status when it changes, and a scene for each step."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from skillclone.plants.plant import Ending
from skillclone.plants.success import succeeded, targets_of
from skillclone.recording.drive import Drive
from skillclone.recording.session import PACES, Phase, Session

View = dict[str, Any]

_JPEG_QUALITY = 85
_OUTCOMES = {
    Ending.LOST: "Lost control",
    Ending.DIVERGED: "The simulation diverged",
    Ending.UNDEFINED: "The rules gave no finite action",
}


def setup(session: Session) -> View:
    plant = session.plant
    tolerances = {target.state: target.tolerance for target in targets_of(plant)}
    return {
        "name": plant.name,
        "task": plant.task,
        "folder": str(session.logbook.folder),
        "steps": plant.steps,
        "step_seconds": plant.step_seconds,
        "paces": sorted({*PACES, plant.pace}),
        "states": [
            {"name": state.name, "unit": state.unit, "tolerance": tolerances.get(state.name)}
            for state in plant.states
        ],
        "controls": [
            {"actuator": actuator, "keys": control.keys, "rest": control.rest}
            for actuator, control in zip(plant.actuators, session.hands.controls, strict=True)
        ],
        "sliders": session.sliders,
    }


def status(session: Session) -> View:
    drive, lesson = session.drive, session.lesson
    return {
        "phase": session.phase,
        "pace": session.pace,
        "runs": [path.name for path in session.runs],
        "complaint": session.complaint,
        "progress": lesson.progress if lesson and session.phase == Phase.LEARNING else None,
        "outcome": None if drive.running else _outcome(drive),
        "settings": {name: drive.conditions[name] for name in session.sliders},
    }


def clone(session: Session) -> View | None:
    if (controller := session.clone) is None:
        return None
    return {
        "rules": str(controller),
        "strategy": controller.strategy,
        "trust": controller.verdict.trust,
        "reasons": controller.verdict.reasons,
    }


def scene(session: Session) -> View:
    drive, plant = session.drive, session.plant
    errors = {
        target.state: float(target.errors(plant, drive.state[None], drive.conditions)[0])
        for target in targets_of(plant)
    }
    return {
        "step": drive.steps,
        "values": drive.state.tolist(),
        "errors": [errors.get(state.name) for state in plant.states],
        "actions": drive.held,
        "reward": drive.reward,
        "look": _look(drive),
        "ghost": session.ghost and _look(session.ghost),
    }


def _look(drive: Drive) -> View:
    names = (actuator.name for actuator in drive.plant.actuators)
    picture = drive.plant.picture({**drive.readings, **dict(zip(names, drive.held, strict=True))})
    if picture or (frame := drive.simulation.frame()) is None:
        return {"picture": picture}
    jpeg = io.BytesIO()
    Image.fromarray(np.asarray(frame, np.uint8)).save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return {"frame": "data:image/jpeg;base64," + base64.b64encode(jpeg.getvalue()).decode()}


def _outcome(drive: Drive) -> View:
    plant = drive.plant
    won = succeeded(plant, drive.episode())
    if won:
        text = "Goal reached"
    elif drive.ending in _OUTCOMES:
        text = _OUTCOMES[drive.ending]
    elif plant.finish or targets_of(plant):
        text = "Goal not reached" if plant.finish else "Not settled at the goal"
    else:
        text = "Run over" if drive.reward is None else f"Return: {drive.reward:.4g}"
    return {"won": won, "text": text}
