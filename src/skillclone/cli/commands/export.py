"""`skillclone export`"""

from pathlib import Path
from typing import Annotated

import typer

import skillclone


def export(
    file: Annotated[Path, typer.Argument(help="A saved controller.")],
    folder: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Where to write.")],
    to: Annotated[
        str,
        typer.Option(
            metavar="c|python|st|fmu", help="C99, plain Python, Structured Text or an FMU."
        ),
    ] = "c",
    name: Annotated[
        str, typer.Option("--name", metavar="NAME", help="Names the files and their symbols.")
    ] = "controller",
    single: Annotated[
        bool, typer.Option("--float", help="Compute in float (REAL), not double (LREAL).")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Build it, run it and compare it with the library.")
    ] = False,
) -> None:
    """Write a controller for a chip, a PLC or a simulator, with test vectors."""
    precision = "float" if single else "double"
    print(
        skillclone.export(file, to.lower(), folder, name=name, precision=precision, verify=verify)
    )
