"""What the page is told: the plant once, a scene for each step, and the rest when it changes."""

import base64
import io
from typing import Any

import numpy as np
from PIL import Image

from skillclone.plants.success import targets_of
from skillclone.recording import coaching
from skillclone.recording.drive import Drive
from skillclone.recording.outcomes import explanation, holding
from skillclone.recording.pilot import Pilot
from skillclone.recording.session import PACES, Phase, Session
from skillclone.wording import joined

View = dict[str, Any]

_JPEG_QUALITY = 85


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
        "discarded": len(session.discarded[-1].episode.actions) if session.discarded else None,
        "complaint": session.complaint,
        "progress": lesson.progress if lesson and session.phase == Phase.LEARNING else None,
        "outcome": None if drive.running else _outcome(drive),
        "settings": {name: drive.conditions[name] for name in session.sliders},
    }


def runs(session: Session) -> View:
    """The kept runs as the folder holds them now, and what to play next."""
    kept = session.logbook.kept()
    usable = coaching.usable(kept, session.left_out)
    obstacle = coaching.obstacle(session.plant, usable)
    if kept and not usable:
        obstacle = "Every run is left out. Tick one, or play another."
    return {
        "kept": [
            {
                "name": run.path.name,
                "steps": run.steps,
                "outcome": run.outcome if run.steps else "cannot be read",
                "won": run.outcome and run.outcome.good,
                "reward": run.reward,
                "ticked": run.path.name not in session.left_out,
                "used": run in usable,
            }
            for run in kept
        ],
        "enough": not obstacle,
        "advice": obstacle or coaching.advice(usable, session.clone),
    }


def clone(session: Session) -> View | None:
    if (controller := session.clone) is None:
        return None
    return {
        "rules": str(controller),
        "strategy": controller.strategy,
        "trust": controller.verdict.trust,
        # The page is a simulator, so advice to find one would only puzzle.
        "reasons": [each for each in controller.verdict.reasons if "simulator" not in each],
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
        "hold": holding(plant, drive.episode()),
        "stage": drive.policy.stage if isinstance(drive.policy, Pilot) else "",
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
    take = drive.take()
    why = explanation(drive.plant, take.episode, take.outcome)
    pilot = drive.policy
    if isinstance(pilot, Pilot) and take.outcome.good is False and pilot.unfamiliar:
        why += f" By then it had left what your runs showed of {joined(pilot.unfamiliar)}."
    return {"won": take.outcome.good, "text": take.outcome.capitalize(), "why": why}
