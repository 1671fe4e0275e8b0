"""The `skillclone` command: its subcommands, and how errors reach the user.

Commands import the API inside their bodies, so that `--help` starts at once.
"""

import io
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from skillclone.cli import commands
from skillclone.errors import SkillcloneError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(commands.__path__):
    app.command()(getattr(import_module(f"{commands.__name__}.{found.name}"), found.name))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("skillclone"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn a readable controller from a few logs of an operator."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack a name's letters
    try:
        app()
    except SkillcloneError as error:
        sys.exit(f"Error: {error}")
