"""`skillclone inspect`"""

from typing import Annotated

import typer

import skillclone
from skillclone.cli.log_options import with_log_options
from skillclone.logs.options import LogOptions


@with_log_options
def inspect(
    logs: Annotated[list[str], typer.Argument(help="Files, folders or patterns.")],
    log_options: LogOptions,
) -> None:
    """Say what was understood of some logs, and suggest a command that learns from them."""
    print(skillclone.inspect(logs, **log_options))
