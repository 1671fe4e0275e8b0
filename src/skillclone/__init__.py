"""Learn a readable controller from a few logs of an operator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skillclone.batch import learn_many as learn_many
    from skillclone.controllers.controller import Controller as Controller
    from skillclone.controllers.controller import load as load
    from skillclone.controllers.run import Run as Run
    from skillclone.controllers.schema import Actuator as Actuator
    from skillclone.controllers.source.document import to_source as to_source
    from skillclone.distilling.distillation import distil as distil
    from skillclone.errors import ControllerError as ControllerError
    from skillclone.errors import ExportError as ExportError
    from skillclone.errors import ExpressionError as ExpressionError
    from skillclone.errors import InputError as InputError
    from skillclone.errors import JobError as JobError
    from skillclone.errors import LogError as LogError
    from skillclone.errors import MissingExtraError as MissingExtraError
    from skillclone.errors import OptionError as OptionError
    from skillclone.errors import OutputError as OutputError
    from skillclone.errors import PlantError as PlantError
    from skillclone.errors import SkillcloneError as SkillcloneError
    from skillclone.errors import TeacherError as TeacherError
    from skillclone.estimators.rules import RuleListClassifier as RuleListClassifier
    from skillclone.estimators.trees import ModelTreeRegressor as ModelTreeRegressor
    from skillclone.evaluation.closed_loop import evaluate as evaluate
    from skillclone.evaluation.replay import evaluate_logs as evaluate_logs
    from skillclone.exporting.export import export as export
    from skillclone.exporting.prolog import to_prolog as to_prolog
    from skillclone.exporting.table import to_table as to_table
    from skillclone.learning.check import check as check
    from skillclone.learning.learn import learn as learn
    from skillclone.logs.inspection import inspect as inspect
    from skillclone.logs.reading import read_logs as read_logs
    from skillclone.papers.catalogue import reproduce as reproduce
    from skillclone.plants.catalogue import open_plant as open_plant
    from skillclone.plants.demonstrations import demonstrate as demonstrate
    from skillclone.plants.demonstrations import learn_options as learn_options
    from skillclone.plants.equations import EquationPlant as EquationPlant
    from skillclone.plants.operator import Operator as Operator
    from skillclone.plants.plant import Plant as Plant
    from skillclone.plants.plant import Simulation as Simulation
    from skillclone.plants.plant import State as State
    from skillclone.recording.recorder import record as record
    from skillclone.reporting.report import write_report as write_report
    from skillclone.showcase import demo as demo

# Names load on first use, so that running a controller imports nothing that learning needs.
_HOMES = {
    "learn_many": "batch",
    "check": "learning.check",
    "learn": "learning.learn",
    "Controller": "controllers.controller",
    "load": "controllers.controller",
    "Run": "controllers.run",
    "Actuator": "controllers.schema",
    "to_source": "controllers.source.document",
    "distil": "distilling.distillation",
    "ControllerError": "errors",
    "ExportError": "errors",
    "ExpressionError": "errors",
    "InputError": "errors",
    "JobError": "errors",
    "LogError": "errors",
    "MissingExtraError": "errors",
    "OptionError": "errors",
    "OutputError": "errors",
    "PlantError": "errors",
    "SkillcloneError": "errors",
    "TeacherError": "errors",
    "RuleListClassifier": "estimators.rules",
    "ModelTreeRegressor": "estimators.trees",
    "evaluate": "evaluation.closed_loop",
    "evaluate_logs": "evaluation.replay",
    "export": "exporting.export",
    "to_prolog": "exporting.prolog",
    "to_table": "exporting.table",
    "inspect": "logs.inspection",
    "read_logs": "logs.reading",
    "reproduce": "papers.catalogue",
    "open_plant": "plants.catalogue",
    "demonstrate": "plants.demonstrations",
    "learn_options": "plants.demonstrations",
    "EquationPlant": "plants.equations",
    "Operator": "plants.operator",
    "Plant": "plants.plant",
    "Simulation": "plants.plant",
    "State": "plants.plant",
    "record": "recording.recorder",
    "write_report": "reporting.report",
    "demo": "showcase",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("skillclone")
    if name not in _HOMES:
        raise AttributeError(f"module 'skillclone' has no attribute {name!r}")
    return getattr(import_module(f"skillclone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
