"""Simulated players who have only the arrow keys, see the plant late, and change keys slowly."""

from collections import deque

import numpy as np

from skillclone.recording.session import Phase

REACTION_SECONDS = 0.3
KEY_SECONDS = 0.2  # the shortest press


def _side(value, slack):
    return 0 if abs(value) <= slack else int(np.sign(value))


def _crane(seen):
    """Far from the wanted speed it holds a key. Near it, it taps and waits to see the effect."""
    cruise = np.clip(0.12 * (seen["position_goal"] - seen["position"]), -2, 2)
    paying_out = np.clip(0.2 * (seen["rope_goal"] - seen["rope"]), -0.6, 0.6)
    tapping = seen["step"] % 6 < 2
    return (
        _side(cruise - seen["speed"], 0.04 if tapping else 0.6),
        _side(seen["rope_speed"] - paying_out, 0.02 if tapping else 0.2),
    )


def _cart_pole(seen):
    lean = 0.04 * np.clip(seen["x_goal"] - seen["x"], -1, 1) - 0.07 * seen["v"]
    return (_side(seen["tilt"] + 0.25 * seen["tilt_rate"] - lean, 0.03),)


def _ice_cube(seen):
    return (_side(np.clip(2 * (seen["x_goal"] - seen["x"]), -2, 2) - seen["v"], 0),)


def _acrobot(seen):
    return (_side(-seen["swing_rate"] + 0.6 * seen["swing"], 0.02),)


PLAYERS = {"crane": _crane, "cart-pole": _cart_pole, "ice-cube": _ice_cube, "acrobot": _acrobot}


def play(session):
    """Play one run at the plant's own pace, up to its review."""
    seen = deque(maxlen=round(REACTION_SECONDS / session.step_seconds) + 1)
    session.start()
    while session.phase == Phase.PLAYING:
        seen.append({**session.drive.readings, "step": session.drive.steps})
        if session.drive.steps % max(round(KEY_SECONDS / session.step_seconds), 1) == 0:
            for index, side in enumerate(PLAYERS[session.plant.name](seen[0])):
                keys = session.hands.controls[index].keys
                session.hold(index, keys[side > 0].value if side else None)
        session.tick()
