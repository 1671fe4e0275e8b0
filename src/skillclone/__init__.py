"""Learn a readable controller from a few logs of an operator."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skillclone.batch import learn_many as learn_many
    from skillclone.cloning.learning import learn as learn
    from skillclone.controllers.controller import Controller as Controller
    from skillclone.controllers.controller import load as load
    from skillclone.controllers.run import Run as Run
    from skillclone.distilling.distillation import distil as distil
    from skillclone.errors import SkillcloneError as SkillcloneError
    from skillclone.estimators.rules import RuleListClassifier as RuleListClassifier
    from skillclone.estimators.trees import ModelTreeRegressor as ModelTreeRegressor
    from skillclone.evaluation.closed_loop import evaluate as evaluate
    from skillclone.evaluation.replay import evaluate_logs as evaluate_logs
    from skillclone.exporting.export import export as export
    from skillclone.exporting.prolog import to_prolog as to_prolog
    from skillclone.exporting.table import to_table as to_table
    from skillclone.logs.inspection import inspect as inspect
    from skillclone.logs.reading import read_logs as read_logs
    from skillclone.papers.catalogue import reproduce as reproduce
    from skillclone.plants.catalogue import open_plant as open_plant
    from skillclone.plants.demonstrations import demonstrate as demonstrate
    from skillclone.plants.demonstrations import learn_options as learn_options
    from skillclone.plants.operator import Operator as Operator
    from skillclone.recording.recorder import record as record
    from skillclone.reporting.report import write_report as write_report

# Names load on first use, so that running a controller imports nothing that learning needs.
_HOMES = {
    "Controller": "controllers.controller",
    "ModelTreeRegressor": "estimators.trees",
    "RuleListClassifier": "estimators.rules",
    "Operator": "plants.operator",
    "Run": "controllers.run",
    "reproduce": "papers.catalogue",
    "record": "recording.recorder",
    "write_report": "reporting.report",
    "SkillcloneError": "errors",
    "demonstrate": "plants.demonstrations",
    "distil": "distilling.distillation",
    "evaluate": "evaluation.closed_loop",
    "evaluate_logs": "evaluation.replay",
    "export": "exporting.export",
    "inspect": "logs.inspection",
    "learn": "cloning.learning",
    "learn_many": "batch",
    "learn_options": "plants.demonstrations",
    "load": "controllers.controller",
    "open_plant": "plants.catalogue",
    "read_logs": "logs.reading",
    "to_prolog": "exporting.prolog",
    "to_table": "exporting.table",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skillclone' has no attribute {name!r}")
    return getattr(import_module(f"skillclone.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
