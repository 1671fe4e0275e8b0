"""Whether the logs are of a PI-like loop, or of an operator who is better cloned another way."""

from skillclone.cloning.imitation.glance import is_running_plant, static_fits
from skillclone.cloning.imitation.incremental import Incremental, fit_incremental
from skillclone.cloning.imitation.vocabulary import Vocabulary
from skillclone.logs.demonstrations import Demonstrations
from skillclone.program.builder import Names

_REGULAR, _MACHINE_LIKE = 0.6, 0.9  # the share of an action's steps that a PI law explains
_EXACTLY_STATIC = 0.9999


def telling_loop(
    logs: Demonstrations, plain: Vocabulary, delay: int, names: Names, *, can_rehearse: bool
) -> Incremental | None:
    """The PI-like law, if it tells the logs better than any law without integral action."""
    loop = fit_incremental(logs, logs.time_unit, names)
    if loop is None:
        return None
    static_fit, static_step_fit = static_fits(plain, delay)
    if static_fit > _EXACTLY_STATIC:
        return None
    if not is_running_plant(logs):
        # What a static law leaves of the action itself is the integral's work.
        integrates = 1 - loop.replay_fit < 0.5 * (1 - static_fit)
        return loop if loop.step_fit > _MACHINE_LIKE and integrates else None
    if loop.step_fit < _REGULAR and loop.replay_fit < 0.5:
        # It may be a person. Then a law that drifts is the last resort.
        if static_fit > 0.5 or can_rehearse:
            return None
        return loop
    return loop if 1 - loop.step_fit < 0.97 * (1 - static_step_fit) else None
