"""Test vectors: episodes of readings, with what the library's own kernel makes of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.exporting.thresholds import crossings
from skillclone.exporting.tracking import Tracking
from skillclone.program import kernel
from skillclone.program.bytecode import Bytecode, compile_program

# How far an action may be from the library's, as a share of its actuator's range.
TOLERANCES = {"double": 1e-12, "float": 1e-4}

_SAMPLES = 1024
_WALKS, _WALK_STEPS = 4, 50
_MANUAL_STEPS = (0, 1, 2, 20, 21, 22, 23, 24, 27)  # from the start, under way, and during a fade
_FLOAT_MARGIN = 1e-3  # of an input's range: nearer a threshold, a float may rightly go either way


@dataclass(frozen=True)
class Vector:
    """One step. `outside` counts the inputs out of range, and `stage` is 0 without stages.

    After a fault, `actions` are zeros. In a `manual` step, they are the actuators' values.
    """

    restart: bool
    manual: bool
    inputs: list[float]
    status: int
    outside: int
    stage: int
    actions: list[float]


def make_vectors(
    controller: Controller,
    tracking: Tracking,
    logs: Iterable[Array] = (),
    *,
    exact: bool,
    smallest: float = 0.0,
) -> list[Vector]:
    """Vectors from `logs`, each (step, input), and from episodes made to reach every branch.

    `exact` is for a target that rounds as the library does, and so can be tried on a threshold.
    Readings between 0 and `smallest` in size are moved out to that.
    """
    made = list(_episodes(controller, exact=exact))
    episodes = [np.where(abs(x) < smallest, np.sign(x) * smallest, x) for x in (*logs, *made)]
    # These come from the controller's own program, so they also show that tracking leaves it alone.
    vectors = [
        vector
        for episode in episodes
        for vector in _replay(controller, controller.bytecode, tracking, episode)
    ]
    walk = made[0][:_WALK_STEPS]
    manual = np.isin(np.arange(len(walk)), _MANUAL_STEPS)
    episode = np.column_stack([walk, manual, _actuals(controller, len(walk))])
    tracked = _replay(controller, compile_program(tracking.program), tracking, episode)
    # A fault changes no memory, so it can be left out. It would lose the actuators' values.
    sound = [vector for vector in tracked if vector.status == kernel.OK]
    return vectors + [replace(vector, restart=not at) for at, vector in enumerate(sound)]


def tolerances(controller: Controller, vectors: list[Vector], precision: str) -> list[float]:
    """The difference allowed in each action. With no limits, its largest value sets the scale."""
    spans = np.array([each.high - each.low for each in controller.actuators])
    largest = abs(np.array([vector.actions for vector in vectors])).max(axis=0)
    scales = np.where((spans > 0) & np.isfinite(spans), spans, largest)
    return [float(f"{scale * TOLERANCES[precision]:.1e}") for scale in scales]


def _episodes(controller: Controller, *, exact: bool) -> Iterator[Array]:
    chance = np.random.default_rng(0)
    lows, highs = np.nan_to_num(_ranges(controller), neginf=-1.0, posinf=1.0)
    middle = lows / 2 + highs / 2
    spans = np.where(highs > lows, highs - lows, np.maximum(abs(middle), 1.0))
    count = len(spans)

    # A delay shows only once an episode has outlasted it.
    steps = _WALK_STEPS + min(len(controller.program.memory), 1000)
    for pace in np.geomspace(0.02, 1, _WALKS):
        phases = chance.uniform(0, 7, count) + chance.normal(0, pace, (steps, count)).cumsum(axis=0)
        yield middle + 0.55 * spans * np.sin(phases)

    for index in range(count):
        faulty = middle + spans * chance.uniform(-0.5, 0.5, (3, count))
        faulty[1, index] = (np.nan, np.inf, -np.inf)[index % 3]
        yield faulty
    if exact:
        yield np.array(
            [lows, highs, 0 * middle, middle + 1e6 * spans, middle - 1e6 * spans, middle]
        )

    # Most samples lie within the logs' range; the rest find thresholds beyond it.
    reach = np.where(np.arange(_SAMPLES) < 0.75 * _SAMPLES, 0.5, 3.0)[:, None, None]
    shape = (_SAMPLES, 2 if controller.program.memory else 1, count)
    samples = middle + spans * reach * chance.uniform(-1, 1, shape)
    for episode, reading, beyond in crossings(controller.program, samples):
        low, high = sorted((episode.flat[reading], beyond))
        margin = _FLOAT_MARGIN * spans[reading % count]
        beside = [np.nextafter(low, -np.inf), low, high, np.nextafter(high, np.inf)]
        for value in beside if exact else (low - margin, high + margin):
            episode.flat[reading] = value
            yield episode.copy()


def _actuals(controller: Controller, steps: int) -> Array:
    """Values for the actuators in manual, as (step, action)."""
    limits = [(each.low, each.high) for each in controller.actuators]
    lows, highs = np.nan_to_num(limits, neginf=-1.0, posinf=1.0).T
    shares = np.random.default_rng(0).random((steps, len(limits)))
    return lows * (1 - shares) + highs * shares


def _replay(
    controller: Controller, bytecode: Bytecode, tracking: Tracking, episode: Array
) -> Iterator[Vector]:
    """Run `bytecode` down `episode`, whose rows hold the readings and then any further inputs."""
    count, width = len(controller.sensors), bytecode.input_count
    registers = bytecode.initial[:, None].copy()
    lows, highs = _ranges(controller)
    for now, row in enumerate(episode):
        registers[:width, 0], readings = row, row[:count]
        status = kernel.step(bytecode.code, registers)
        actions = registers[width : width + bytecode.output_count, 0]
        outside = count - int(((lows <= readings) & (readings <= highs)).sum())
        actions = actions if status == kernel.OK else np.zeros_like(actions)
        manual, stage = width > count and bool(row[count]), 0
        if tracking.stage:
            stage = max(int(registers[bytecode.registers[tracking.stage.name], 0]), 1)
        yield Vector(now == 0, manual, readings.tolist(), status, outside, stage, actions.tolist())


def _ranges(controller: Controller) -> Array:
    return np.array([(each.low, each.high) for each in controller.sensors], float).reshape(-1, 2).T
