"""The learned plant as `Dynamics`: batches of scenarios, each with its plants and its noise."""

from collections.abc import Sequence

import numpy as np

from skillclone.arrays import Indices
from skillclone.controllers.steps import Step
from skillclone.identification.forecasts import one_step_errors
from skillclone.problem.dynamics import REPORTING
from skillclone.problem.study import Study
from skillclone.rehearsal.perturbation import Perturbation
from skillclone.rehearsal.rollout import Batch, Rollout
from skillclone.rehearsal.scenarios import FREE, KINDS, REPLAY, draw_scenarios

_TUNING_BATCHES = 8
_WINDOWS_TO_TUNE, _WINDOWS_TO_JUDGE = 8, 32  # in a batch; each gives one scenario of each kind
_HELD_OUT_EVERY = 4  # windows, where there are as many
_SEVERITIES = 0.0, 0.01, 0.25, 0.55, 1.0  # of the change of plant, in each kind of scenario
_SEVERITY_WITHOUT_GOALS = 0.2  # with nothing to steer back to, no controller could make up for more
_EXTRA_NOISE = 1.2
_EXTRA_LAG = 0.45  # the greatest share of a command that takes effect a step late


class LearnedPlant:
    """In replay, the model's logged one-step errors and the sensors' logged noise are added back.

    The operator's own actions then give back the log exactly, so the model need only be right
    about the difference that other actions make.
    """

    kinds = KINDS

    def __init__(self, study: Study, seed: int) -> None:
        assert study.identified
        self.study, self.problem, self._identified = study, study.problem, study.identified
        self._errors = one_step_errors(self._identified, self.problem.logs)
        self._seed, self._batches = seed, dict[int, Batch]()
        self._perturbation = Perturbation(self._identified, self.problem)

    def close(self, steps: Sequence[Step]) -> Rollout:
        return Rollout(self.study, steps, self.batch)

    def batch(self, number: int) -> Batch:
        """Each is drawn when it is first needed, from a seed of its own."""
        number = number if number < 0 else number % _TUNING_BATCHES
        return self._batches.get(number) or self._batches.setdefault(number, self._drawn(number))

    def _windows(self, number: int, rng: np.random.Generator) -> Indices:
        windows = self.problem.windows
        if number < 0:
            return np.resize(rng.permutation(windows), (_WINDOWS_TO_JUDGE, 2))
        tuned = np.delete(windows, slice(_HELD_OUT_EVERY - 1, None, _HELD_OUT_EVERY), axis=0)
        shuffled = np.random.default_rng(self._seed).permutation(tuned)
        return shuffled[(number * _WINDOWS_TO_TUNE + np.arange(_WINDOWS_TO_TUNE)) % len(tuned)]

    def _drawn(self, number: int) -> Batch:
        identified, problem = self._identified, self.problem
        rng = np.random.default_rng([self._seed, number - REPORTING])
        kinds = np.delete(np.arange(len(KINDS)), [FREE] if number >= 0 else [])
        windows = self._windows(number, rng)
        scenarios = draw_scenarios(identified, problem, windows, kinds, rng)
        rows, replayed = scenarios.rows, scenarios.course.kinds == REPLAY
        within = replayed & (np.diff(rows, axis=0, append=rows[-1:] + 1) > 0)
        errors, noises = {}, {}
        for each in identified.plant.equations:
            errors[each.name] = np.where(within, self._errors[each.name][rows], 0.0)
            if not each.hidden:
                drawn = _EXTRA_NOISE * each.noise * rng.standard_normal(rows.shape)
                noises[each.name] = np.where(within, problem.noise[each.name][rows], drawn)
        severity = np.array(_SEVERITIES)[scenarios.course.kinds]
        severity *= 1.0 if problem.goals else _SEVERITY_WITHOUT_GOALS
        lags = rng.uniform(0, _EXTRA_LAG, len(replayed)) * (scenarios.course.kinds > FREE)
        return Batch(
            scenarios,
            np.stack([*scenarios.inputs.values(), *errors.values(), *noises.values()], axis=1),
            self._perturbation.plants(severity, rng),
            promptness=1 - lags,
        )
