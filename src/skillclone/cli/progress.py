"""Progress on long work, on standard error so that results can be piped."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

_SECONDS_BETWEEN_LINES = 3.0


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes what is being done, and the share of the work that is done."""
    from skillclone.program.kernel import is_compiled

    if not is_compiled():
        print(
            "Compiling the numerical kernels. Later runs reuse them if they can be saved.",
            file=sys.stderr,
        )
    if not sys.stderr.isatty():
        yield from _plain_lines()
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda doing, done: bar.update(task, description=doing, completed=done)


def _plain_lines() -> Iterator[Callable[[str, float], None]]:
    """For a file or a pipe: a line now and then if there is news, and none for quick work."""
    latest, finished = [""], Event()

    def note(doing: str, done: float) -> None:
        latest[0] = f"{done:4.0%}  {doing}"

    def tell() -> None:
        told = ""
        while not finished.wait(_SECONDS_BETWEEN_LINES):
            if latest[0] != told:
                told = latest[0]
                with suppress(OSError):  # nobody is listening, which is no reason to stop
                    print(told, file=sys.stderr, flush=True)

    teller = Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield note
    finally:
        finished.set()
        teller.join()
