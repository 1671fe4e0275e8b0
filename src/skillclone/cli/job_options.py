"""The options that state the job, which `learn` and `check` share."""

from typing import Annotated, Any

from typer import Option

from skillclone.cli.help import JOB
from skillclone.cli.pairs import pairs

Requirements = Annotated[
    list[str] | None,
    Option(
        "--require",
        metavar="TEST",
        help="Must hold at every step, as in 'abs(swing) < 0.1'. Repeatable.",
        rich_help_panel=JOB,
    ),
]
Tolerances = Annotated[
    list[str] | None,
    Option(
        "--tolerance",
        metavar="STATE=NUMBER",
        help="How near its goal counts as there. Repeatable.",
        rich_help_panel=JOB,
    ),
]
Until = Annotated[
    str | None,
    Option("--until", metavar="TEST", help="The job is done once this holds.", rich_help_panel=JOB),
]


def job_options(require: Requirements, tolerance: Tolerances, until: Until) -> dict[str, Any]:
    tolerances = pairs("--tolerance", "STATE=NUMBER", tolerance, float)
    return {"requirements": require or (), "tolerances": tolerances, "until": until}
