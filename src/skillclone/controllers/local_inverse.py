"""The step that acts through locally weighted dynamics, after Suc and Bratko (2000)."""

from collections.abc import Iterator

from msgspec import Struct

from skillclone.dynamics.local import Lever, LocalModel
from skillclone.dynamics.regression import Row, ridge_solution
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Expr, call, minus, product, total
from skillclone.expr.printing import format_expr
from skillclone.models.formulas import highest
from skillclone.program.builder import Builder

_DAMPING = 1e-4  # of a lever's guessed gain, squared; so no gain near zero is ever divided by


class LocalInverse(Struct, frozen=True, tag="local", omit_defaults=True):
    """For each of the model's levers, the setting that brings its outcomes nearest to `wanted`.

    Levers with unordered levels choose first. The rest then share what is left by least squares,
    moving from their last values.
    """

    targets: tuple[str, ...]
    wanted: tuple[Expr, ...]
    model: LocalModel
    note: str = ""

    def __post_init__(self) -> None:
        model = self.model
        model.check()
        if (len(self.targets), len(self.wanted)) != (len(model.levers), len(model.outcomes)):
            raise ControllerError(
                "A local model needs a target for each lever, and an aim for each outcome."
            )

    def expressions(self) -> Iterator[Expr]:
        yield from self.wanted
        yield from self.model.newest()

    def lines(self) -> Iterator[str]:
        model, text = self.model, format_expr
        yield f"{', '.join(map(text, self.targets))} = what a local linear model says will bring"
        for outcome, wanted in zip(model.outcomes, self.wanted, strict=True):
            yield f"  the next {text(outcome.observed)} nearest to {text(wanted)}"
        axes = ", ".join(text(axis.expr) for axis in model.axes)
        yield f"  fitted to the {model.neighbours} points nearest in {axes}"
        yield f"  among {len(model.points)} from the logs and the latest {model.capacity} steps"

    def lower(self, builder: Builder) -> list[Expr]:
        model = self.model
        fits = model.lower(builder)
        needs: list[Expr] = [
            builder.let("need", minus(call("div", wanted, outcome.scale), fit[0]))
            for wanted, outcome, fit in zip(self.wanted, model.outcomes, fits, strict=True)
        ]
        columns = iter(zip(*(fit[1:] for fit in fits), strict=True))
        guesses = zip(*([g / o.scale for g in o.gains] for o in model.outcomes), strict=True)
        settings: dict[int, Expr] = {}
        smooth: dict[int, Row] = {}
        dampings = []
        for index, lever in enumerate(model.levers):
            gains, guessed = zip(
                *((next(columns), next(guesses)) for _ in lever.arrived()), strict=True
            )
            action = lever.last
            if lever.levels:
                action = settings[index] = _nearest_level(builder, lever, gains, needs)
            else:
                smooth[index] = gains[0]
                dampings.append(_DAMPING * (sum(gain * gain for gain in guessed[0]) or 1.0))
            pushes = lever.pushes(action)
            needs = [
                builder.let("need", minus(need, total(map(product, zip(row, pushes, strict=True)))))
                for need, *row in zip(needs, *gains, strict=True)
            ]
        rows = list(zip(*smooth.values(), needs, strict=True))
        for index, move in zip(
            smooth, ridge_solution(builder, rows, rows, dampings)[0], strict=True
        ):
            lever = model.levers[index]
            settings[index] = total([lever.last, product([lever.scale, move])])
        return [settings[index] for index in range(len(model.levers))]


def _nearest_level(builder: Builder, lever: Lever, gains: tuple[Row, ...], needs: Row) -> str:
    scores: list[Expr] = []
    for effects in ([0.0] * len(needs), *gains):
        misses = (call("square", minus(*pair)) for pair in zip(needs, effects, strict=True))
        scores.append(builder.let("score", call("neg", total(misses))))
    # A score that is not a number must stay visible as a fault, not pass for the last level.
    fault = product([0.0, total(scores)])
    return builder.let("level", total([highest(lever.levels, scores), fault]))
