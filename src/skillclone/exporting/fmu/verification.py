"""Validates an FMU with FMPy, and runs it against the library's results."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skillclone.exporting.columns import resting
from skillclone.exporting.draft import Draft
from skillclone.exporting.fmu.variables import period
from skillclone.exporting.toolchain import failure, scratch
from skillclone.exporting.verification import advice
from skillclone.extras import import_extra
from skillclone.program import kernel

_FAILURES_SHOWN = 5


def verify_fmu(draft: Draft) -> str:
    """The result of the vectors, if the FMU is valid and passes them all."""
    fmpy, fmi2 = import_extra("fmpy", "fmu"), import_extra("fmpy.fmi2", "fmu")
    with scratch(draft.files) as folder:
        path = str(folder / f"{draft.listing.title}.fmu")
        if problems := import_extra("fmpy.validation", "fmu").validate_fmu(path):
            raise failure("pass FMPy's validation", problems)
        description = fmpy.read_model_description(path, validate=False)
        unit = fmi2.FMU2Slave(
            guid=description.guid,
            modelIdentifier=draft.listing.title,
            unzipDirectory=fmpy.extract(path, folder / "unpacked"),
        )
        # The vectors hold faults on purpose, so the FMU gets no logger to warn of them. A silent
        # one will not do: FMPy would go on calling it for every FMU in this process.
        unit.instantiate(callbacks=fmi2.fmi2CallbackFunctions())
        try:
            outcomes = list(_outcomes(unit, draft))
        finally:
            unit.freeInstance()
    failed = [row for row, (agrees, _) in enumerate(outcomes) if not agrees]
    result = (
        f"{len(outcomes) - len(failed)} of {len(outcomes)} vectors agree; "
        f"the largest difference in an action is {max(each for _, each in outcomes):g}"
    )
    if failed:
        lines = [f"vector {row} differs" for row in failed[:_FAILURES_SHOWN]]
        raise failure("pass its test", [*lines, result], advice(draft))
    return f"{result} (validated and run by FMPy)"


def _outcomes(unit: Any, draft: Draft) -> Iterator[tuple[bool, float]]:
    """For each vector, whether the FMU agrees, and the largest difference in an action."""
    controller = draft.listing.controller
    seconds, steps = period(controller), 0
    sizes = [len(controller.sensors), 1, len(controller.actions), len(controller.actions), 3]
    references = np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1]))
    sensors, manual, actuals, actions, reports = (each.tolist() for each in references)
    held = at_rest = [resting(each) for each in controller.actuators]
    for vector in draft.vectors:
        if vector.restart:
            unit.reset()
            unit.setupExperiment(startTime=0.0)
            unit.enterInitializationMode()
            unit.exitInitializationMode()
            steps, held = 0, at_rest
        unit.setReal(sensors + actuals, vector.inputs + vector.actions)
        unit.setBoolean(manual, [vector.manual])
        unit.doStep(steps * seconds, seconds)
        steps += 1
        given = unit.getReal(actions)
        expected = vector.actions if vector.status == kernel.OK else held
        differences, held = abs(np.subtract(given, expected)), given
        reported = unit.getInteger(reports) == [vector.status, vector.outside, vector.stage]
        yield reported and bool((differences <= draft.allowed).all()), float(differences.max())
