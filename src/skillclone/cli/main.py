"""The `skillclone` command: its subcommands, and how errors reach the user.

Commands reach the API by names that load on first use, so that `--help` starts at once.
"""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

import skillclone
from skillclone.cli.help import SectionedCommand
from skillclone.errors import SkillcloneError

# In the order of use.
_COMMANDS = {
    "demo": "Clone a simulated crane operator. Start here.",
    "inspect": "Say what was understood of some logs.",
    "learn": "Learn a controller from logs.",
    "show": "Print a saved controller.",
    "check": "Judge any controller against logs, or tune its numbers.",
    "evaluate": "Test a controller on a plant, or against logs.",
    "export": "Write a controller as C, Python, Structured Text or an FMU.",
    "record": "Play a plant in the browser, and clone yourself.",
    "distil": "Clone a teacher that can be asked, such as an MPC.",
    "reproduce": "Run the experiments of the two papers.",
}

app = typer.Typer(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, summary in _COMMANDS.items():
    command = getattr(import_module(f"skillclone.cli.commands.{name}"), name)
    app.command(cls=SectionedCommand, short_help=summary)(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(skillclone.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Learn a readable controller from a few logs of an operator."""


def _reserve_standard_output() -> None:
    """Leave the real standard output to `sys.stdout` alone, and its descriptor to standard error.

    A simulator's native code and worker processes write to the descriptor, even at exit, and would
    otherwise get into the results.
    """
    results = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # A console may lack a name's letters.
    sys.stdout = os.fdopen(results, "w", 1, sys.stdout.encoding, "backslashreplace")


def main() -> None:
    if sys.stdout and sys.stderr:
        _reserve_standard_output()
    # Importing makes many objects that live for good. Sweeping them often, and at exit, is wasted.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (SkillcloneError, OSError) as error:  # the latter, such as a full disk
        sys.exit(f"Error: {error}")
