"""`skillclone demo`"""

from pathlib import Path
from typing import Annotated

import typer

import skillclone
from skillclone.cli.progress import progress_bar


def demo(
    folder: Annotated[
        Path, typer.Argument(help="Where to put the logs and the clone. Nothing is overwritten.")
    ] = Path("crane-demo"),
) -> None:
    """Clone a simulated crane operator from three logs, and test the clone. Start here."""
    with progress_bar() as progress:
        story = skillclone.demo(folder, progress=progress)
    print(story)
