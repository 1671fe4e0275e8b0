"""From the chosen steps to a whole controller."""

from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Sensor
from skillclone.controllers.steps import needed_steps, reads_of
from skillclone.logs.demonstrations import Demonstrations
from skillclone.problem.study import Study
from skillclone.tuning.candidate import Candidate


def assemble(logs: Demonstrations, study: Study, candidate: Candidate) -> Controller:
    """A controller that has no verdict yet. `logs` are the logs as they were read."""
    steps = needed_steps([*study.conversions, *study.memories, *candidate.steps], logs.actions)
    columns = [name for name in logs.table if name in (*logs.states, *logs.goal_columns)]
    read, table = reads_of(steps), logs.table
    sensors = [
        Sensor(name, float(table[name].min()), float(table[name].max()), logs.units.get(name, ""))
        for name in columns
        if name in read
    ]
    found = {state: goal for state, goal in study.logs.goals.items() if state in columns}
    return Controller(
        method=candidate.method,
        sample_time=logs.sample_time,
        time_unit=logs.time_unit,
        sensors=tuple(sensors),
        actuators=logs.actuators,
        steps=steps,
        columns=tuple(columns),
        goals=tuple((logs.goals or found).items()),
        angles=logs.angles,
        periods=tuple(logs.periods.items()),
        specification=study.specification,
        plant=study.identified.plant if study.identified else None,
    )
