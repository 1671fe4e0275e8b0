"""`learn_procedure`: from logs to a state machine, or to the finding that one law does the job."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from skillclone.controllers.machine import Counters, Stage, machine_steps
from skillclone.controllers.steps import Step, needed_steps
from skillclone.expr.nodes import Expr
from skillclone.fitting.predictions import run_steps
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names
from skillclone.stages.actions import episode_edges, logged_actions
from skillclone.stages.drives import find_drives
from skillclone.stages.machines import fit_machine
from skillclone.stages.paths import path_stages
from skillclone.stages.pauses import working_rows
from skillclone.stages.pens import find_pen
from skillclone.stages.tempo import at_one_tempo

_MOST_ROWS = 30_000
_SCREEN = 60  # lines
_PREAMBLE = 7  # lines of a printed machine besides its actuators and stages
_EXACT = 1.0  # nats a value: a machine that costs less explains nearly all but the tremor
_CLOSER = 0.7  # how much nearer the logs one controller must come, to displace a simpler one
_ON_THE_PATH = 0.03  # of its size: how near strokes must replay for there to be one path at all


@dataclass(frozen=True)
class Procedure:
    """A learned state machine.

    Attributes:
        steps: What a controller runs.
        stage_count: How many stages it has.
        error: The share of the actions' variance that it leaves unexplained, when it runs down the
            median log on its own tests and memory. The logs are those that it was fitted to.
        one_law_error: The same for the best single stage.
        sentences: For each stage, what it does and until when.
        decisive: Whether the logs alone show that the skill has stages. If not, the machine may be
            a patchwork of some smooth law, and should have to win in closed loop.
        tunable: False for the strokes of a path, which converge only as they were made.
    """

    steps: tuple[Step, ...]
    stage_count: int
    error: float
    one_law_error: float
    sentences: tuple[str, ...]
    decisive: bool
    tunable: bool


def learn_procedure(
    logs: Demonstrations,
    names: Names,
    *,
    features: Sequence[Expr] = (),
    most_stages: int = 12,
    other_lines: int = 0,
    insist: bool = False,
) -> Procedure | None:
    """Learn the stages of a skill, or return None where one law does the job.

    Args:
        logs: The episodes to imitate, with all their columns.
        names: The names already in use. Those of the machine's signals are added.
        features: Background knowledge that laws and tests may read, over the columns of `logs`.
        most_stages: There are fewer if these would not print on one screen.
        other_lines: How much of that screen the rest of the controller needs.
        insist: Return the best machine in any case, even if it has a single stage.
    """
    logs = _sample(logs)
    counters, drives = Counters.fresh(names), find_drives(logs)
    logs = logs.select(working_rows(logs, logged_actions(logs), drives))
    logs = at_one_tempo(logs, logged_actions(logs), drives)
    room = _SCREEN - _PREAMBLE - len(logs.actions) - other_lines
    most_stages = min(most_stages, max(room // (len(logs.actions) + 2), 2))
    fit = partial(fit_machine, logs, drives, features, counters, names, insist=insist)
    fitted = fit(most_stages)
    while len(fitted.stages) > 2 and _lines(fitted.stages) + 2 * len(fitted.signals) > room:
        fitted = fit(len(fitted.stages) - 1)

    def steps_of(stages: Sequence[Stage], names: Names) -> tuple[Step, ...]:
        steps = machine_steps(stages, logs.actions, counters, names)
        return needed_steps([*fitted.signals, *steps], logs.actions)

    stages, decisive = fitted.stages if fitted.worthwhile or insist else [], fitted.decisive
    tunable = True
    if (pen := find_pen(logs, drives)) and (path := path_stages(pen, most_stages, counters.waited)):
        by_path, by_laws, by_one_law = (
            pen.stray(steps_of(each, names.copy()), names.copy())
            for each in (path, stages or fitted.one_law, fitted.one_law)
        )
        # Strokes are sure to converge, so laws must be the operator's own or replay better.
        handicap = _CLOSER if fitted.cost < _EXACT else 1 / _CLOSER
        if by_path < min(_CLOSER * by_one_law, handicap * by_laws):
            stages, decisive, tunable = path, by_path < _ON_THE_PATH, False
    if not stages:
        return None
    one_law_error = _unexplained(steps_of(fitted.one_law, names.copy()), logs)
    steps, sentences = steps_of(stages, names), tuple(stage.sentence for stage in stages)
    error = _unexplained(steps, logs)
    if decisive or insist or error < _CLOSER * one_law_error:
        return Procedure(steps, len(stages), error, one_law_error, sentences, decisive, tunable)
    return None


def _sample(logs: Demonstrations) -> Demonstrations:
    """The rows in which the operator acted, of evenly spaced episodes if there are very many."""
    keep = logs.episode_of_row % -(-len(logs) // _MOST_ROWS) == 0
    keep[logs.unacted] = False
    return logs.select(keep & (np.cumsum(keep) <= _MOST_ROWS))


def _lines(stages: Sequence[Stage]) -> int:
    return sum(1 + len(stage.law.formulas) + len(stage.exits) for stage in stages)


def _unexplained(steps: Sequence[Step], logs: Demonstrations) -> float:
    """The share of the varying actions' variance that the steps miss, in the median episode.

    A machine that misses one switch is wrong for the rest of that log, which would swamp a mean.
    """
    edges, varied = episode_edges(logs), [a for a in logs.actions if np.ptp(logs.table[a])]
    if not varied:
        return 0.0
    given = run_steps(steps, logs.table, edges, logs.actuators)
    shares = np.mean(
        [(given[a] - logs.table[a]) ** 2 / logs.table[a].var() for a in varied], axis=0
    )
    return float(np.median(np.add.reduceat(shares, edges[:-1]) / np.diff(edges)))
