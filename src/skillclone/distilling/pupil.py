"""The clone that is being taught: the states labelled so far, and the tree fitted to them."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from skillclone.arrays import Array
from skillclone.controllers.controller import Controller
from skillclone.controllers.schema import Actuator, Sensor
from skillclone.controllers.steps import Law, needed_steps, reads_of
from skillclone.distilling.teachers import Teacher
from skillclone.errors import PlantError
from skillclone.fitting.cuts import thinned
from skillclone.fitting.oblique.fitting import ObliqueLearner
from skillclone.fitting.predictions import predictions, unexplained
from skillclone.imitation.laws import fit_model
from skillclone.imitation.vocabulary import (
    TrainingSet,
    Vocabulary,
    absolute_features,
    plain_vocabulary,
)
from skillclone.logs.demonstrations import Demonstrations
from skillclone.models.model import Model
from skillclone.plants.episodes import Episode
from skillclone.plants.plant import Plant
from skillclone.program.builder import Names
from skillclone.settings import Settings

EXACT = 1e-4  # the share of the teacher's actions that rounding leaves unexplained
_NEARLY = 1.5
_ROWS_FOR_PLAIN_TREE = 10_000
_STEPS = 1500  # of descent, and more for each rule:
_STEPS_PER_RULE = 400


class Pupil:
    """Begins from the teacher's own `episodes`."""

    def __init__(self, teacher: Teacher, plant: Plant, episodes: Sequence[Episode], seed: int):
        self._teacher, self._plant = teacher, plant
        shown = np.vstack([each.actions for each in episodes])
        if not len(shown):
            raise PlantError(f"Every episode of {plant.name} diverged at its first step.")
        self._actuators = tuple(map(_bounded, plant.actuators, shown.T))
        self._logs = self._as_logs(episodes, [each.actions for each in episodes])
        first = self._vocabulary(self._logs).training_set(0)
        self._learner = ObliqueLearner(first.terms, first.actions, self._actuators, seed=seed)

    @property
    def states_labelled(self) -> int:
        return len(self._logs)

    def fit(self, max_rules: int) -> Controller:
        """The clone of all that has been labelled so far."""
        plant, logs = self._plant, self._logs
        vocabulary = self._vocabulary(logs)
        law = Law(
            logs.actions, self._tree(vocabulary.training_set(0), max_rules), "What the teacher does"
        )
        kept = needed_steps([*vocabulary.signals, law], logs.actions)
        read, units = reads_of(kept), {state.name: state.unit for state in plant.states}
        return Controller(
            method="direct",
            sample_time=plant.sample_time,
            sensors=tuple(
                Sensor(name, float(values.min()), float(values.max()), units.get(name, ""))
                for name, values in logs.table.items()
                if name in read
            ),
            actuators=self._actuators,
            steps=kept,
            columns=tuple(plant.columns),
            goals=tuple(plant.goals.items()),
            angles=logs.angles,
        )

    def correct(self, clone: Controller, episodes: Sequence[Episode]) -> float:
        """Have the teacher label the clone's `episodes`. Gives the share that the clone missed."""
        labels = [self._teacher.labels(self._plant, self._rows(each)) for each in episodes]
        if not any(map(len, labels)):
            return 1.0
        visited = self._as_logs(episodes, labels)
        self._logs = self._logs.followed_by(visited)
        driven = np.vstack([each.actions for each in episodes])
        return unexplained(clone.actuators, driven, np.vstack(labels))

    def _tree(self, training: TrainingSet, max_rules: int) -> Model:
        """An oblique tree, unless one with plain tests and sparse leaves does nearly as well."""
        actuators, steps = self._actuators, _STEPS + _STEPS_PER_RULE * max_rules
        oblique = self._learner.fit(
            training.terms, training.actions, max_leaves=max_rules, steps=steps
        )
        if any(each.levels for each in actuators):
            return oblique
        sample = training.rows(thinned(np.arange(len(training.actions)), _ROWS_FOR_PLAIN_TREE))
        plain = fit_model("tree", sample, actuators, Settings(max_rules=max_rules, m=0))

        def error(tree: Model) -> float:
            guesses = predictions(tree, self._logs.actions, training.table, actuators)
            return unexplained(actuators, guesses, training.actions) + EXACT

        return plain if error(plain) < _NEARLY * error(oblique) else oblique

    def _rows(self, episode: Episode) -> Array:
        readings = episode.readings(self._plant)
        return np.column_stack([readings[name][:-1] for name in self._plant.columns])

    def _as_logs(self, episodes: Sequence[Episode], actions: Sequence[Array]) -> Demonstrations:
        plant, lengths = self._plant, [len(each) for each in actions if len(each)]
        names = [*plant.columns, *(each.name for each in plant.actuators)]
        table = np.hstack([np.vstack([*map(self._rows, episodes)]), np.vstack(actions)])
        return Demonstrations(
            table=dict(zip(names, np.ascontiguousarray(table.T), strict=True)),
            edges=np.cumsum([0, *lengths]),
            episodes=np.arange(len(lengths)),
            states=tuple(state.name for state in plant.states),
            goals=plant.goals,
            actuators=self._actuators,
            angles=tuple(state.name for state in plant.states if state.angle),
            sample_time=plant.sample_time,
        )

    def _vocabulary(self, logs: Demonstrations) -> Vocabulary:
        relative = plain_vocabulary(Vocabulary(logs), Settings(), Names(list(logs.table)))
        return relative.with_features(absolute_features(self._logs))


def _bounded(actuator: Actuator, values: Array) -> Actuator:
    """Where the plant states no limit, the clone goes no further than the teacher did."""
    low = actuator.low if np.isfinite(actuator.low) else values.min()
    high = actuator.high if np.isfinite(actuator.high) else values.max()
    return replace(actuator, low=float(low), high=float(high))
