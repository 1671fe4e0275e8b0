"""A tree whose tests are soft while it learns, so that tests and leaves improve together.

Each row reaches every leaf with some chance. At first the tree is judged by the blend of its
leaves, which lets the tests turn freely. In the end each leaf answers for itself, as it must once
the tests are hard.
"""

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.fitting.descent import Outputs, Singles, descend

_TEST_RATE, _LEAF_RATE = 0.03, 0.02
_FIRST_SHARPNESS = 1.5  # of a new test, per spread of its leaf's rows
_HARDENING = 25.0  # how much sharper the tests get while they settle
_FEWEST_ROWS = 4  # per coefficient, in a leaf that is divided
_TINY = 1e-12  # chances below this are zero, as subnormal numbers are very slow


class SoftTree:
    """Inputs are (input, row), whitened, and the last is always 1.

    Attributes:
        tests: (test, input). A test holds where its sum is positive. Parents come before children.
        leaves: (leaf, output, input).
        paths: (leaf, test): 1 or -1 where the way to the leaf needs the test to hold or fail.
    """

    def __init__(self, outputs: Outputs, width: int) -> None:
        self.outputs = outputs
        self.tests = np.zeros((0, width), np.float32)
        self.leaves = np.zeros((1, len(outputs.centre), width), np.float32)
        self.paths = np.zeros((1, 0), np.float32)

    def leaf_of(self, inputs: Singles) -> Indices:
        """The leaf that each row reaches by hard tests."""
        sides = np.where(inputs.T @ self.tests.T > 0, np.float32(1), np.float32(-1))
        return (sides @ self.paths.T - abs(self.paths).sum(axis=1)).argmax(axis=1)

    def divide(self, inputs: Singles, bounds: Singles, weights: Array, count: int) -> None:
        """Halve the `count` leaves that lose most, across the way in which their errors curve."""
        reached, offers = self.leaf_of(inputs), []
        for leaf, formula in enumerate(self.leaves):
            rows = np.flatnonzero(reached == leaf)
            if len(rows) >= _FEWEST_ROWS * len(inputs) > _FEWEST_ROWS:
                losses, slopes = self.outputs.loss(formula @ inputs[:, rows], bounds[..., rows])
                offers.append((losses @ weights[rows], leaf, _crease(inputs[:-1, rows], slopes)))
        for _, leaf, test in sorted(offers, key=lambda offer: -offer[0])[:count]:
            self.tests = np.vstack([self.tests, test])
            self.leaves = np.concatenate([self.leaves, self.leaves[[leaf]]])
            self.paths = np.pad(np.vstack([self.paths, self.paths[leaf]]), ((0, 0), (0, 1)))
            self.paths[[leaf, -1], -1] = 1, -1

    def train(
        self,
        inputs: Singles,
        bounds: Singles,
        weights: Array,
        *,
        steps: int,
        harden: bool,
        rng: np.random.Generator,
    ) -> None:
        def gradients(rows: Indices, done: float) -> tuple[Singles, Singles]:
            hardness = done if harden else 0.0
            return self.gradients(
                inputs.take(rows, axis=1),
                bounds.take(rows, axis=2),
                sharpness=_HARDENING**hardness,
                alone=min(1.0, 0.1 + 1.5 * hardness),
            )

        rates = _TEST_RATE, _LEAF_RATE
        descend([self.tests, self.leaves], gradients, weights, rates=rates, steps=steps, rng=rng)

    def gradients(
        self, inputs: Singles, bounds: Singles, *, sharpness: float, alone: float
    ) -> tuple[Singles, Singles]:
        """For tests and leaves, of `alone` * the leaves' own loss + the rest * the blend's loss."""
        count, width = len(self.leaves), len(inputs)
        yes, no = np.maximum(self.paths, 0), np.maximum(-self.paths, 0)
        sums = (sharpness * self.tests @ inputs).clip(-15, 15)
        holds = 1 / (1 + np.exp(-sums))
        logarithms = (yes + no) @ np.log(holds) - no @ sums
        chances = np.exp(np.maximum(logarithms, -30))
        chances *= chances > _TINY
        answers = (self.leaves.reshape(-1, width) @ inputs).reshape(count, -1, inputs.shape[1])
        losses, slopes = self.outputs.loss(answers, bounds)
        if alone < 1:
            _, blend = self.outputs.loss(np.einsum("lr,lor->or", chances, answers), bounds)
            losses = alone * losses + np.einsum("or,lor->lr", (1 - alone) * blend, answers)
            slopes = alone * slopes + (1 - alone) * blend
        blame = chances * losses
        of_sums = yes.T @ blame - holds * ((yes + no).T @ blame)
        of_answers = (slopes * chances[:, None]).reshape(-1, inputs.shape[1])
        return sharpness * of_sums @ inputs.T, (of_answers @ inputs.T).reshape(self.leaves.shape)


def _crease(inputs: Singles, misses: Singles) -> Singles:
    """A test through the rows' middle, along the principal Hessian direction (Li) of the misses."""
    centre = inputs.mean(axis=1)
    centred = (inputs - centre[:, None]).astype(float)
    sizes, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    whitening = axes / np.sqrt(sizes.clip(0) + 0.05)
    white = whitening.T @ centred
    bends = [(white * (miss - miss.mean())) @ white.T for miss in misses]
    direction = _FIRST_SHARPNESS * whitening @ np.linalg.eigh(sum(b @ b for b in bends))[1][:, -1]
    return np.append(direction, -direction @ centre).astype(np.float32)
