"""All that is learned from the logs before any controller: columns, plant and problem."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from skillclone.angles import distance
from skillclone.controllers.specification import Specification
from skillclone.controllers.steps import Signal, Step, reads_of
from skillclone.errors import OptionError
from skillclone.expr.nodes import Call, Expr, names_in
from skillclone.expr.printing import format_expr
from skillclone.fitting.predictions import with_states
from skillclone.identification.identified import Identified
from skillclone.identification.modelling import model_plant
from skillclone.identification.traces import Traces
from skillclone.logs.angles import in_radians
from skillclone.logs.demonstrations import Demonstrations
from skillclone.preprocessing.columns import join_angles
from skillclone.preprocessing.episodes import before_events, good_episodes, thinned_logs
from skillclone.preprocessing.screening import Screening, screen
from skillclone.problem.inference import infer_problem
from skillclone.problem.problem import Problem
from skillclone.problem.references import with_references
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.settings import Pace

_ROWS_TO_IMITATE, _ROWS_TO_REPLAY = 40_000, 12_000
_UNSTATED = Specification()


@dataclass(frozen=True)
class Study:
    """What the logs show.

    Attributes:
        logs: The episodes to imitate, with only the columns that matter.
        conversions: Signals that only restate columns, such as an angle from its sine and cosine.
        memories: Signals that stand in for inner states of the plant.
        screening: The role of each column. Its modes are among the states of `logs`.
        identified: The plant model, if one could be fitted.
        contact: Whether the machine pushes or picks up something.
        obstacle: If controllers cannot be rehearsed in it, a sentence that says why.
    """

    logs: Demonstrations
    conversions: tuple[Signal, ...]
    memories: tuple[Signal, ...]
    screening: Screening
    identified: Identified | None
    problem: Problem
    contact: bool
    obstacle: str
    remarks: tuple[str, ...]
    specification: Specification

    @property
    def modes(self) -> list[str]:
        return self.screening.modes

    def notes(self, steps: Sequence[Step]) -> tuple[str, ...]:
        """What was made of the logs, for a controller of these `steps`."""
        return (*self.remarks, *self.screening.notes(reads_of(steps)))


def study_logs(
    logs: Demonstrations,
    names: Names,
    stated: Specification = _UNSTATED,
    pace: Pace = "operator",
    needed: Collection[str] = (),
) -> Study:
    """The `needed` columns are kept, as are those that the user `stated` something of."""
    logs, turns = in_radians(logs, names.fresh)
    converted = _in_radians(stated, turns)
    good, notes = good_episodes(logs)
    if len(sample := thinned_logs(good, _ROWS_TO_IMITATE)) < len(good):
        notes.append(
            f"Learned from {len(sample):,} rows, in blocks spread across all {len(good):,}."
        )
    joined, angles = join_angles(thinned_logs(logs), names)
    good, guessed = _in_roles(with_states(sample, angles), joined), not logs.goals
    if guessed:  # before screening, to which a set-point can look idle, or driven
        good = with_references(good)
        joined = _in_roles(joined, good)
        notes += [f"Took {goal!r} as the set-point of {n!r}." for n, goal in good.goals.items()]
    screened = screen(
        joined,
        good,
        [
            *needed,
            *dict(converted.tolerances),
            *names_in(*stated.requirements, stated.until or 0.0),
        ],
    )
    model = model_plant(screened.traces, screened.columns, names, aimed=not guessed)
    identified, obstacle, modes = model.identified, model.obstacle, screened.modes
    good = replace(good.without(screened.dropped), disturbances=tuple(screened.traces.inputs))
    good = with_states(good, model.memories)

    moving = thinned_logs(good, _ROWS_TO_REPLAY)
    moving = moving.select(before_events(moving, modes)).without(modes) if modes else moving
    moving = _until(moving, stated.until) if stated.until else moving
    readings = moving.table
    if not (obstacle or len(Traces(moving).double_steps)):
        obstacle = "The episodes worth imitating are too short to show the task."
    if identified and not obstacle:
        moving = identified.estimate(Traces(moving))
    noise = {
        name: distance(readings[name], moving.table[name], angle=name in moving.angles)
        for name in moving.states
        if name in readings
    }
    speeds = identified.speeds.values() if identified else ()
    problem = infer_problem(moving, noise, modes, speeds, converted, pace, guessed=guessed)
    return Study(
        good,
        (*turns, *angles),
        model.memories,
        screened,
        identified,
        problem,
        model.contact,
        obstacle,
        tuple(notes),
        stated,
    )


def _in_radians(stated: Specification, turns: Sequence[Signal]) -> Specification:
    """With each tolerance on an angle in other units put on its column in radians."""
    tolerances = dict(stated.tolerances)
    for signal in turns:
        match signal.expr:
            case Call("div", (str() as column, float() as radian)) if column in tolerances:
                tolerances[signal.name] = tolerances.pop(column) / radian
    return Specification(stated.requirements, tuple(tolerances.items()), stated.until)


def _until(logs: Demonstrations, test: Expr) -> Demonstrations:
    """The rows of each episode before the job is done."""
    flagged = replace(logs, table={"done": evaluate([test], logs.table, logs.edges)[:, 0]})
    before = before_events(flagged, ["done"])
    if before.sum() < 2 * logs.episode_count:
        raise OptionError(f"{format_expr(test)} holds as the logs begin, so it cannot end the job.")
    return logs.select(before)


def _in_roles(logs: Demonstrations, like: Demonstrations) -> Demonstrations:
    roles = ("states", "goals", "angles", "disturbances")
    return replace(logs, **{role: getattr(like, role) for role in roles})
