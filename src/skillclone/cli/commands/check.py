"""`skillclone check`"""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import skillclone
from skillclone.cli.help import WORK
from skillclone.cli.job_options import Requirements, Tolerances, Until, job_options
from skillclone.cli.log_options import with_log_options
from skillclone.cli.outputs import check_outputs, print_and_save
from skillclone.logs.options import LogOptions


@with_log_options
def check(
    controller: Annotated[Path, typer.Argument(help="A saved controller, or its source text.")],
    logs: Annotated[list[str], typer.Argument(help="Files, folders or patterns.")],
    log_options: LogOptions,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Save it with its new verdict.")
    ] = None,
    tune: Annotated[bool, Option("--tune", help="Refine its numbers, and keep its form.")] = False,
    require: Requirements = None,
    tolerance: Tolerances = None,
    until: Until = None,
    seed: Annotated[
        int, Option(help="For the scenarios and the search.", rich_help_panel=WORK)
    ] = 0,
    workers: Annotated[int, Option(help="Cores to use; -1 for all.", rich_help_panel=WORK)] = -1,
) -> None:
    """Judge any controller afresh against logs. The actions and goals are the controller's.

    \b
      skillclone check edited.txt run*.csv --time t --tune -o crane.json
    """
    check_outputs([output], logs)
    options: dict[str, Any] = job_options(require, tolerance, until)
    options |= {
        "tune": tune,
        "seed": seed,
        "workers": workers,
    }
    print_and_save(skillclone.check(controller, logs, **options, **log_options), output, {})
