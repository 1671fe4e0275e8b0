"""`reproduce`: an experiment by its name."""

from collections.abc import Callable

from skillclone.errors import OptionError, unknown
from skillclone.papers import ice_cube, label_noise, pendulum, robustness, yields
from skillclone.papers.results import Reproduction

EXPERIMENTS: dict[str, Callable[[], Reproduction]] = {
    "ice-cube": ice_cube.run,
    "pendulum": pendulum.run,
    "label-noise": label_noise.run,
    "table-1": robustness.run,
    "crane": yields.crane,
    "acrobot": yields.acrobot,
}


def reproduce(name: str) -> Reproduction:
    """Run one of `EXPERIMENTS`. Print the result to read it; `holds` says if its findings did."""
    if name not in EXPERIMENTS:
        raise OptionError(unknown("experiment", name, EXPERIMENTS))
    return EXPERIMENTS[name]()
