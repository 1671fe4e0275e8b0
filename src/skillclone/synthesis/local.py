"""Indirect controllers whose dynamics are a locally weighted model, as in the 2000 paper."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.controllers.local_inverse import LocalInverse
from skillclone.controllers.steps import Law, Signal, Step, needed_steps
from skillclone.errors import LogError
from skillclone.expr.nodes import Call, Expr, call, names_in, product, walk
from skillclone.expr.numbers import rounded, significant
from skillclone.fitting.equations import fit_equation
from skillclone.fitting.linear import fit_linear
from skillclone.fitting.trees.fitting import fit_tree
from skillclone.imitation.laws import as_leaf
from skillclone.imitation.vocabulary import TrainingSet, Vocabulary, goal_error
from skillclone.models.formulas import Linear, Term
from skillclone.models.model import Model
from skillclone.models.trees import Leaf
from skillclone.problem.dynamics import Dynamics
from skillclone.program.builder import Names
from skillclone.program.tables import evaluate
from skillclone.settings import Settings
from skillclone.synthesis.dependents import best_sets
from skillclone.synthesis.feedback import Feedback
from skillclone.synthesis.inversion import AIM_NOTE, Aim, closing_rates
from skillclone.synthesis.local_model import Survey, local_model, survey, survey_with
from skillclone.tuning.candidate import Candidate
from skillclone.tuning.halving import UNTUNED, Schedule, successive_halving

_NOTE = "The actions that a locally weighted model of the plant calls for. It keeps learning."
_RIDGES = {"quick": 0.1, "firm": 3.0}
_SCREENED = 2
_NEAR = 0.1  # of the greatest distance from a goal
_MOST_LEAVES, _PRICE_OF_A_TERM, _ROUNDING = 4, 0.01, 0.02


def local_candidates(
    feedback: Feedback,
    dynamics: Dynamics,
    candidates: Sequence[Candidate],
    aims_of: Mapping[str, Sequence[Aim]],
    settings: Settings,
) -> Iterator[Candidate]:
    """A local model is slow to rehearse. So the aims are chosen and refined with the plant
    equations in its place, and only the best few are then given one, to correct those equations.

    `aims_of` goes by name."""
    logs = feedback.problem.logs
    seen = survey_with(feedback.identified, logs)
    schedule = Schedule() if settings.refine else UNTUNED
    ranked = successive_halving(
        candidates, dynamics, schedule, seed=settings.seed, workers=settings.workers
    )
    for best in (each.result() for each in ranked[:_SCREENED]):
        aims = aims_of[best.name]
        acting = [at for at, step in enumerate(best.steps) if step.targets[0] in logs.actions]
        wanted = {aim.state: aim.closing or aim.wanted for aim in aims}
        for word, ridge in _RIDGES.items():
            inverse = _acting(seen, wanted, ridge, feedback.names.copy())
            swapped = [*best.steps[: acting[0]], *inverse, *best.steps[acting[-1] + 1 :]]
            name = f"{best.name}, {word} local model"
            yield Candidate(name, "indirect", needed_steps(swapped, logs.actions))


def unrehearsed(vocabulary: Vocabulary, settings: Settings) -> Candidate:
    """The paper's controller as it stands, for logs that gave no usable plant equations."""
    logs, names = vocabulary.logs, Names(vocabulary.logs.table)
    rates = [s.name for s in vocabulary.signals if _is_rate(s)]
    seen = survey(logs, [*logs.states, *rates])
    choices = best_sets(seen.shares(), settings.dependent)
    if not choices:
        raise LogError(
            "The logs show no clear response to each action, not even for a local model. "
            "Only the direct method can clone them."
        )
    training, dependent = _nearer_first(vocabulary, seen.rows - 1), choices[0]
    steps: list[Step] = [*vocabulary.signals]
    wanted: dict[str, Expr] = {}
    for state in dependent:
        others = [f for f in training.regressors if set(dependent).isdisjoint(names_in(f))]
        rate = seen.rates[state]
        if state in (*logs.goals, *logs.angles) or not others:
            name = wanted[state] = names.fresh(f"{state}_wanted_rate")
            model = _fitted(training, training.regressors, rate, settings)
        else:
            name, values = names.fresh(f"{state}_wanted"), training.table[state]
            model = _fitted(training, others, values, settings)
            # As far either way as the logs went one way, since a new goal may lie behind.
            rest = np.average(values, weights=training.examples.weights)
            reach = np.abs(values - rest).max()
            ends = (rounded(rest + side * reach, _ROUNDING * reach) for side in (-1, 1))
            bounded = call("clip", name, *ends)
            closing = closing_rates(rate, values, logs.sample_time).item()
            wanted[state] = product([significant(closing), call("sub", bounded, state)])
        steps.append(Law((name,), model, AIM_NOTE))
    steps += _acting(seen, wanted, _RIDGES["firm"], names)
    title = f"indirect on {', '.join(dependent)}, local model"
    return Candidate(title, "indirect", needed_steps(steps, logs.actions))


def _nearer_first(vocabulary: Vocabulary, rows: Indices) -> TrainingSet:
    """Rows near the goals count most, as nothing will later trim an offset there."""
    logs, training = vocabulary.logs, vocabulary.training_set(0, rows)
    errors = [goal_error(s, goal, angle=s in logs.angles) for s, goal in logs.goals.items()]
    distances = np.abs(evaluate([0.0, *errors], training.table))
    weights = (_NEAR + (distances / (distances.max(axis=0) + 1e-300)).max(axis=1)) ** -2
    return replace(training, examples=replace(training.examples, weights=weights / weights.mean()))


def _is_rate(signal: Signal) -> bool:
    return any(isinstance(node, Call) and node.operator == "change" for node in walk(signal.expr))


def _fitted(
    training: TrainingSet, features: Sequence[Expr], target: Array, settings: Settings
) -> Model:
    examples = training.examples.only(features)
    if settings.model == "tree":
        return fit_tree(examples, target, max_leaves=min(_MOST_LEAVES, settings.max_rules))
    if settings.model == "equation":
        return as_leaf([fit_equation(examples, target)], training, target[:, None])
    return as_leaf(
        [fit_linear(examples, target, price=_PRICE_OF_A_TERM)], training, target[:, None]
    )


def _acting(seen: Survey, wanted: Mapping[str, Expr], ridge: float, names: Names) -> list[Step]:
    """`wanted` gives the rate wanted of each dependent state."""
    actions = seen.logs.actions
    best = tuple(names.fresh(f"{action}_best") for action in actions)
    model = local_model(seen, list(wanted), ridge)
    copies = Leaf(tuple(Linear((Term(1.0, name),)) for name in best))
    return [LocalInverse(best, tuple(wanted.values()), model, _NOTE), Law(actions, copies, _NOTE)]
