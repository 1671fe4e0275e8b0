"""Gain, phase and delay margins of the loop through the learned plant, linearised at its goals."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array
from skillclone.assessment.frequency import stability_limits
from skillclone.assessment.linearisation import Linearised, OpenLoop
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.machine import Machine, find_machine
from skillclone.controllers.steps import Signal, Step
from skillclone.controllers.verdict import Margin
from skillclone.expr.numbers import significant
from skillclone.problem.study import Study

_MARGINAL = 1e-6  # a pole this near the unit circle is on it, as far as slopes by differences show
_GROWTH = 3.0  # within the length of a run, for an instability to be more than the model's error
_MOST_CELLS = 150  # of memory in the loop; the work grows with their cube
_SMALL, _WIDE = 0.01, 3.0  # moves of a state, in its tolerances
_PROBED_STEPS = 3  # in which the actions' answer to such a move is watched
_KINK = 0.25  # by which the answers to opposite moves may differ in size
_DEAD = 0.05  # the gain for a small move, against that for a wide one

_DISCRETE = "a discrete actuator has no gain to vary"
_ADAPTIVE = "its local model changes as it runs"
_TOO_LARGE = f"the loop has over {_MOST_CELLS} states"
_NO_REST = "the loop has no point of rest at its goals"
_DEAD_BAND = "the goal lies in a dead band, where small errors get no answer"
_SWITCHES = "the rules switch or meet a limit right at the goal"
_IDLE = "it takes no part in holding the goals"
_UNSTABLE = "the loop is unstable at its goals"
_DRIFTS = "the loop is unstable at its goals, though too slowly to show within a run"


@dataclass(frozen=True)
class Stability:
    """The margins, and a sentence for each instability that is evidence against the clone."""

    margins: tuple[Margin, ...] = ()
    doubts: tuple[str, ...] = ()


def stability(study: Study, steps: Sequence[Step]) -> Stability:
    """A margin for each actuator, in each stage that holds the goals. None without goals."""
    if not study.problem.goals:
        return Stability()
    if any(each.levels for each in study.logs.actuators):
        return _without(study, None, _DISCRETE)
    if any(isinstance(step, LocalInverse) for step in steps):
        return _without(study, None, _ADAPTIVE)
    if not (machine := find_machine(steps)):
        return _of_one_law(study, steps, None, stays=True)
    stages = [
        _of_one_law(study, [*_held_in(number, machine, steps, study)], number, stays=not each.exits)
        for number, each in enumerate(machine.stages, 1)
    ]
    holding = [e for e in stages if any(m.obstacle not in (_NO_REST, _IDLE) for m in e.margins)]
    if not holding:
        return _without(study, None, "no stage holds the goals")
    return Stability(
        tuple(margin for each in holding for margin in each.margins),
        tuple(doubt for each in holding for doubt in each.doubts),
    )


def _held_in(number: int, machine: Machine, steps: Sequence[Step], study: Study) -> Iterator[Step]:
    """The steps as if the machine had long been in one stage, with its clock stopped."""
    for step in steps:
        if step.targets == (machine.stage,):
            yield Signal(machine.stage, float(number))
        elif isinstance(step, Signal) and machine.is_clock(step):
            yield Signal(step.name, float(study.problem.steps))
        else:
            yield step


def _of_one_law(
    study: Study, steps: Sequence[Step], stage: int | None, *, stays: bool
) -> Stability:
    """`stays` says whether this law is meant to hold the goals for good."""
    loop, problem = OpenLoop(study, steps), study.problem
    if len(loop) > _MOST_CELLS:
        return _without(study, stage, _TOO_LARGE)
    with np.errstate(all="ignore"):
        if (rest := loop.rest()) is None:
            return _without(study, stage, _NO_REST)
        a, b, c = system = loop.linearised(rest)
        if obstacle := _nonlinearity(loop, rest, system, study):
            return _without(study, stage, obstacle)
    poles, own = np.linalg.eigvals(a + b @ c), np.linalg.eigvals(a)
    if (growth := np.log(np.abs(poles).max(initial=1))) * problem.steps > np.log(_GROWTH):
        doubling = f"{np.log(2) / growth * problem.logs.sample_time:.2g} {study.logs.time_unit}"
        doubt = (
            f"Linearised at its goals{f' in stage {stage}' if stage else ''}, the loop is "
            f"unstable: a small error doubles in a time of {doubling.strip()}."
        )
        doubts = (doubt,) if stays and not problem.finish else ()
        return Stability(_without(study, stage, _UNSTABLE).margins, doubts)
    # A pole that feedback does not move, such as an undriven integrator's, is not the loop's doing.
    if any(abs(p) > 1 + _MARGINAL and np.abs(own - p).min() > _MARGINAL for p in poles):
        return _without(study, stage, _DRIFTS)
    return Stability(tuple(_margin(system, at, stage, study) for at in range(len(c))))


def _margin(system: Linearised, at: int, stage: int | None, study: Study) -> Margin:
    """With the loop broken at one actuator, and closed at all the others."""
    (a, b, c), name = system, study.logs.actions[at]
    if not (b[:, at].any() and c[at].any()):
        return Margin(name, stage, obstacle=_IDLE)
    low, high, phase, steps = stability_limits(
        a + np.delete(b, at, axis=1) @ np.delete(c, at, axis=0), b[:, at], c[at]
    )
    figures = (low, high, phase, steps and steps * study.logs.sample_time)
    low, high, phase, delay = (each and significant(each) for each in figures)
    return Margin(name, stage, low, high, phase, delay)


def _nonlinearity(loop: OpenLoop, rest: Array, system: Linearised, study: Study) -> str:
    """Why slopes at rest would mislead, if they would, by how the actions answer small moves."""
    variables = study.problem.variables
    spans = np.array([variables[name].span for name in study.logs.actions])[:, None]
    if not all(np.isfinite(each).all() for each in system):
        return _SWITCHES
    for name, cell in loop.goal_cells.items():
        moves = np.array([0, _SMALL, -_SMALL, _WIDE, -_WIDE]) * variables[name].tolerance
        states, answers = np.repeat(rest[:, None], len(moves), axis=1), []
        states[cell] += moves
        for _ in range(_PROBED_STEPS):
            states, actions = loop.step(states)
            answers.append((actions[:, 1:] - actions[:, :1]) / spans / moves[1:])
        up, down, far_up, far_down = np.vstack(answers).T
        small, wide = (np.abs(gains).max() / 2 for gains in (up + down, far_up + far_down))
        # A jump at the goal answers both ways alike, but has no slope that agrees with its answer.
        jump = (up + down)[: len(spans)] / 2 - system.c[:, cell] / spans[:, 0]
        if small < _DEAD * wide:
            return _DEAD_BAND
        if wide and np.abs([*(up - down), *jump]).max() > _KINK * small:
            return _SWITCHES
    return ""


def _without(study: Study, stage: int | None, obstacle: str) -> Stability:
    return Stability(tuple(Margin(name, stage, obstacle=obstacle) for name in study.logs.actions))
