"""`skillclone inspect`"""

from typing import Annotated

import typer

from skillclone.cli.log_options import with_log_options
from skillclone.logs.options import LogOptions


@with_log_options
def inspect(
    logs: Annotated[list[str], typer.Argument(help="Files, folders or patterns.")],
    log_options: LogOptions,
) -> None:
    """Say what was understood of some logs, and suggest a command that learns from them."""
    from skillclone.logs import inspection

    print(inspection.inspect(logs, **log_options))
