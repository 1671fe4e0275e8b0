"""One sparse equation for each state's rate."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from skillclone.arrays import Array, Indices, Mask
from skillclone.dynamics.model import Response
from skillclone.expr.nodes import Call, Expr, names_in, total
from skillclone.expr.numbers import rounded
from skillclone.fitting.products import Factor, Library, Monomial
from skillclone.fitting.selection import least_squares, residuals
from skillclone.identification.factors import Recipe, action_factors, servo_factors, state_factors
from skillclone.identification.traces import Traces
from skillclone.identification.whitening import Whitener, difference, likeliest
from skillclone.models.formulas import Linear, Term
from skillclone.program.tables import evaluate

Integrator = Literal["start", "midpoint"]

_MOST_TERMS = 14
_SLIGHT_WEIGHT = 0.005
# Prices are in the logarithm of the unexplained share: a fixed part, and one that rows dilute.
_TERM_PRICE, _SCHWARZ = 0.008, 1.5
_BEND_PRICE, _BEND_EVIDENCE = 0.02, 15.0
_ROUNDING = 5e-4  # of the rate, for each term
# A step this many times further off than most is a knock, which no smooth equation should follow.
_OUTLIER, _MOST, _TRIMMINGS = 8.0, 0.9, 3


@dataclass(frozen=True)
class FittedRate:
    """A rate as `features @ coefficients`, with the whitened regression that gave it."""

    features: list[Expr]
    columns: Array
    target: Array
    rows: Indices
    noise: float = 0.0
    ridge: float = 1e-11

    def coefficients(self, keep: Mask | None = None) -> Array:
        """From the rows of the logs where `keep` holds.

        The others keep a slight weight, which settles only what the kept rows leave open.
        """
        root = np.where(True if keep is None else keep[self.rows], 1, _SLIGHT_WEIGHT**0.5)
        return least_squares((self.columns.T * root).T, self.target * root, self.ridge)

    def expr(self, keep: Mask | None = None) -> Expr:
        """The rate with its `coefficients` in full."""
        pairs = zip(self.coefficients(keep).tolist(), self.features, strict=True)
        return total(Term(*pair).expr() for pair in pairs)

    def bends(self, actions: Collection[str]) -> list[Expr]:
        """The nonlinear features that hold no action."""
        calls = [feature for feature in self.features if isinstance(feature, Call)]
        return [each for each in calls if set(names_in(each)).isdisjoint(actions)]

    def linear(self) -> Linear:
        """The rate in short numbers, with its weightiest terms first."""
        sizes, values = np.linalg.norm(self.columns, axis=0), self.coefficients()
        tolerance = _ROUNDING * np.linalg.norm(self.target)
        terms = [
            Term(
                rounded(values[i], min(tolerance / sizes[i], abs(values[i]) / 100)),
                self.features[i],
            )
            for i in np.argsort(-abs(values) * sizes)
        ]
        constant = sum(term.coefficient for term in terms if term.feature == 1)
        return Linear(tuple(term for term in terms if term.feature != 1), float(constant))


class RateFitter:
    """`hidden` maps each column that lacks a rate to that rate's name."""

    def __init__(
        self,
        traces: Traces,
        hidden: dict[str, str],
        responses: list[Response],
        integrator: Integrator,
    ) -> None:
        logs = self._logs = traces.logs
        self._traces, self._hidden = traces, hidden
        self._dead_time = max(each.dead_time for each in responses)
        rates = {rate: traces.rate(name) for name, rate in hidden.items()}
        actions = dict(zip(logs.actions, traces.effective(responses).T, strict=True))
        recipes: list[Recipe] = []
        for name, values in (traces.readings | rates).items():
            angle, position = name in logs.angles, name in logs.goals
            recipes += state_factors(name, values, angle=angle, position=position)
        for actuator, response in zip(logs.actuators, responses, strict=True):
            if actuator.name not in traces.moved_actions:
                continue
            recipes += action_factors(actuator, response, actions[actuator.name])
            recipes += servo_factors(actuator.name, actions[actuator.name], traces.signals)

        self._recipes, self._held = recipes, actions | traces.inputs  # over each step
        self._states, self._midpoint = traces.denoised | rates, integrator == "midpoint"

    def _library(self, states: dict[str, Array], acting: Indices) -> Library:
        table = states | {name: values[acting] for name, values in self._held.items()}
        values = evaluate([recipe[0] for recipe in self._recipes], table).T
        return Library([
            Factor(expr, column, oddness, family, low_power=_has_low_power(expr, family))
            for (expr, oddness, family), column in zip(self._recipes, values, strict=True)
        ])  # fmt: skip

    def _over_step(self, name: str) -> list[Library]:
        steps = self._traces.steps
        states = {n: (x[steps] + x[steps + self._midpoint]) / 2 for n, x in self._states.items()}
        # A smoothed value holds some of the next reading's noise, which is in the state's own step
        # too, and would hide its decay. So the state itself starts from its reading.
        states[name] += (self._traces.signals[name] - self._states[name])[steps]
        return [self._library(states, steps)]

    @cached_property
    def _around_row(self) -> list[Library]:
        middles = self._traces.double_steps + 1
        states = {name: values[middles] for name, values in self._states.items()}
        return [self._library(states, middles - back) for back in (0, 1)]

    def fit(self, name: str, delay: int = 0) -> FittedRate:
        """The rate of `name` or, if it lacks one in the logs, the rate of that rate.

        `delay` is the most rows by which any column of the traces has been shifted.
        """
        order = 2 if name in self._hidden else 1
        libraries = self._around_row if order == 2 else self._over_step(name)
        choices = self._traces.whiteners[order]
        rows, duration = choices[0].rows, self._logs.sample_time**order
        target = difference(self._traces.signals[name], rows, order) / duration

        def columns(terms: list[Monomial]) -> Array:
            return np.mean([library.columns(terms) for library in libraries], axis=0)

        def select(whiten: Whitener, keep: Mask) -> list[Monomial]:
            count = len(rows)
            prices = (
                _TERM_PRICE + _SCHWARZ * np.log(count) / count,
                _BEND_PRICE + _BEND_EVIDENCE / count,
            )
            white = whiten(target[keep])
            return libraries[0].select(
                white, lambda t: whiten(columns(t)[keep]), prices, _MOST_TERMS
            )

        singles: list[Monomial] = [(), *((index,) for index in range(len(libraries[0].factors)))]
        # What was on its way as a log began is unknown.
        known = self._logs.rows_before[rows] >= self._dead_time + delay
        keep = _inliers(columns(singles), target, known)
        if not keep.all():
            choices = [Whitener(rows[keep], order, each.slack) for each in choices]
        first = likeliest(choices, columns(singles)[keep], target[keep])
        terms = select(first.whiten, keep)
        fit = likeliest(choices, columns(terms)[keep], target[keep])
        if fit.whiten is not first.whiten:
            terms = select(fit.whiten, keep)
        white = fit.whiten(columns(terms)[keep])
        features = [libraries[0].expr(term) for term in terms]
        return FittedRate(
            features, white, fit.whiten(target[keep]), rows[keep], fit.noise * duration
        )


def _has_low_power(expr: Expr, family: str) -> bool:
    """Powers of a root, a sign or an action only repeat other factors; those of 1/x do not."""
    return bool(family) and getattr(expr, "operator", "") != "div"


def _inliers(columns: Array, target: Array, known: Mask) -> Mask:
    keep = known
    for _ in range(_TRIMMINGS):
        errors = abs(residuals(columns, target, keep))
        keep = known & (errors <= max(_OUTLIER * np.quantile(errors, _MOST), target.std() / 2))
    return keep
