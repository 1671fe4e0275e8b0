"""Fitting oblique trees, and writing them in the user's units."""

from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.schema import Actuator
from skillclone.expr.nodes import call
from skillclone.fitting.descent import Outputs, Singles
from skillclone.fitting.examples import Examples
from skillclone.fitting.oblique.soft import SoftTree
from skillclone.models.formulas import Choice, Formula, Linear
from skillclone.models.trees import Leaf, Split, Tree

_GROWTH = 1.5  # of the number of leaves, between spells of training
_FLOOR = 0.01  # the least variance that whitening credits a direction with
_RIDGE = 1.0  # holds a leaf near what training found; in rows
_NEWTON_STEPS = 4
_SCORE_SPREAD = 10.0  # sets how finely scores are rounded


class ObliqueLearner:
    """Each `fit` goes on from the last, with more rows or leaves. The first rows set the units."""

    def __init__(
        self, examples: Examples, actions: Array, actuators: Sequence[Actuator], *, seed: int = 0
    ) -> None:
        self._centre, self._rng = examples.centre, np.random.default_rng(seed)
        scales = np.where(np.ptp(examples.values, axis=0) > 0, 1 / examples.spread.clip(1e-300), 0)
        standard = (examples.values - self._centre) * scales
        sizes, axes = np.linalg.eigh(standard.T @ standard / len(standard))
        self._whitening = scales[:, None] * (axes / np.sqrt(sizes + _FLOOR)) @ axes.T
        self._soft = self._hard = SoftTree(Outputs(actuators, actions), len(scales) + 1)

    def fit(self, examples: Examples, actions: Array, *, max_leaves: int, steps: int) -> Tree:
        """A tree that tests weighted sums, with a linear law or linear scores in each leaf.

        Args:
            actions: (row, actuator). One at its actuator's limit only says "at least this far".
            steps: Of gradient descent at the full size. Growing takes about as many again.
        """
        soft, rng = self._soft, self._rng
        inputs = self._inputs(examples)
        lesson = inputs, soft.outputs.bounds(actions), examples.weights
        size = 0
        while size < len(soft.leaves):  # until the budget is spent, or no leaf can be divided
            size = len(soft.leaves)
            soft.train(*lesson, steps=steps // 6, harden=False, rng=rng)
            if size < max_leaves:
                soft.divide(*lesson, min(max_leaves, round(_GROWTH * size)) - size)
        hard = self._hard = deepcopy(soft)
        hard.train(*lesson, steps=steps, harden=True, rng=rng)
        writer = _Writer(hard, examples, actions, inputs, self._whitening, self._centre)
        return writer.tree(np.arange(len(hard.leaves)), np.arange(len(examples)))

    def loss(self, examples: Examples, actions: Array) -> float:
        """The mean loss on these rows of the last tree, as descent left it."""
        hard, inputs = self._hard, self._inputs(examples)
        answers = np.einsum("roi,ir->or", hard.leaves[hard.leaf_of(inputs)], inputs)
        losses, _ = hard.outputs.loss(answers, hard.outputs.bounds(actions))
        return float(np.average(losses, weights=examples.weights))

    def _inputs(self, examples: Examples) -> Singles:
        white = (examples.values - self._centre) @ self._whitening
        return np.vstack([white.T, np.ones(len(white))]).astype(np.float32, order="C")


class _Writer:
    """Refits each leaf to the rows that hard tests send it, and rounds the numbers."""

    def __init__(
        self,
        soft: SoftTree,
        examples: Examples,
        actions: Array,
        inputs: Singles,
        whitening: Array,
        centre: Array,
    ) -> None:
        self._soft, self._examples, self._actions, self._inputs = soft, examples, actions, inputs
        self._whitening, self._centre = whitening, centre

    def tree(self, leaves: Indices, rows: Indices) -> Tree:
        """The part that holds `leaves`. A test that all of its `rows` answer alike is left out."""
        if len(leaves) == 1:
            return self._leaf(self._soft.leaves[leaves[0]].astype(float), rows)
        paths = self._soft.paths[leaves]
        first = np.flatnonzero(np.ptp(paths, axis=0))[0]
        test = self._soft.tests[first]
        holds = test @ self._inputs[:, rows] > 0
        sides = [
            (leaves[paths[:, first] > 0], rows[holds]),
            (leaves[paths[:, first] < 0], rows[~holds]),
        ]
        if holds.all() or not holds.any():
            return self.tree(*sides[not holds.any()])
        if len(sides[0][0]) > len(sides[1][0]):  # the smaller side first, so that it prints flat
            test, sides = -test, sides[::-1]
        test = test / np.linalg.norm(test[:-1])
        line = self._linear(test, 1.0, 0.0, 2.0)
        above = call("gt", Linear(line.terms).expr(), 0.0 - line.intercept)
        return Split(above, self.tree(*sides[0]), self.tree(*sides[1]))

    def _leaf(self, slopes: Array, rows: Indices) -> Leaf:
        outputs, inputs = self._soft.outputs, self._inputs[:, rows].astype(float)
        bounds = outputs.bounds(self._actions[rows])
        formulas: list[Formula] = []
        for actuator, span in zip(outputs.actuators, outputs.spans, strict=True):
            at = span.start
            if actuator.levels:
                scores = (self._linear(s - slopes[at], 1, 0, _SCORE_SPREAD) for s in slopes[span])
                formulas.append(Choice(tuple(map(float, actuator.levels)), tuple(scores)))
            else:
                weights = self._examples.weights[rows]
                slopes[at] = _refitted(slopes[at], inputs, bounds[:, at], weights)
                scale = outputs.spread[at]
                formulas.append(self._linear(slopes[at], scale, outputs.centre[at], scale))
        misses = outputs.actions((slopes @ inputs).astype(np.float32)) - self._actions[rows]
        errors = (
            np.mean(miss != 0) if actuator.levels else np.sqrt(np.mean(miss**2))
            for actuator, miss in zip(outputs.actuators, misses.T, strict=True)
        )
        return Leaf(tuple(formulas), len(rows), tuple(float(f"{each:.3g}") for each in errors))

    def _linear(self, white: Array, scale: float, offset: float, spread: float) -> Linear:
        """`scale * white @ inputs + offset` in the features, rounded to suit `spread`."""
        slopes = scale * self._whitening @ white[:-1]
        intercept = scale * float(white[-1]) + offset - float(slopes @ self._centre)
        return self._examples.linear(slopes, intercept, spread)


def _refitted(slopes: Array, inputs: Array, bounds: Singles, weights: Array) -> Array:
    """Least squares on the rows whose bounds `slopes` does not keep, in damped Newton steps."""
    for _ in range(_NEWTON_STEPS):
        answers = slopes @ inputs
        misses = answers.clip(*bounds) - answers
        weighted = inputs * (weights * ((misses != 0) | (bounds[0] == bounds[1])))
        gram = weighted @ inputs.T + _RIDGE * np.eye(len(inputs))
        slopes = slopes + np.linalg.solve(gram, weighted @ misses)
    return slopes
