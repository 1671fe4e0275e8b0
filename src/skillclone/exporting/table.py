"""A controller's rules as data."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from skillclone.controllers.controller import Controller, loaded
from skillclone.controllers.schema import Actuator
from skillclone.controllers.steps import Law, Signal
from skillclone.expr.logic import opposite, tightest
from skillclone.expr.numbers import significant
from skillclone.expr.printing import Binding, format_expr
from skillclone.files import PathLike
from skillclone.models.formulas import Linear
from skillclone.models.rules import RuleList
from skillclone.models.trees import Tree, branches
from skillclone.wording import printable


class RuleRow(Struct, frozen=True, kw_only=True):
    """One rule for one target, before the actuator's limits.

    Attributes:
        target: What it gives a value to.
        kind: "leaf" of a tree; "score" of one level in a leaf that takes the highest; "ordered"
            rule, which counts only if none before it holds; "voting" rule; the "default" where no
            rule holds; "signal", a definition that later rows use; or "local", a setting that a
            locally weighted model works out, which has no formula.
        rule: Its number among the target's rules, from 1.
        conditions: The tests that must all hold.
        formula: The value or score, as an expression.
        level: The level that it concludes or scores, as the logs held it.
        support: The rows that it was fitted to.
        error: On those rows, its root mean square error, or the share of levels that it gets wrong.
        intercept: The constant in a linear formula.
        coefficients: The rest of a linear formula, by feature.
        votes: For a rule in a list, the rows that it covered of each level, in ascending order.
    """

    target: str
    kind: Literal["leaf", "score", "ordered", "voting", "default", "signal", "local"]
    rule: int = 1
    conditions: tuple[str, ...] = ()
    formula: str | None = None
    level: float | str | None = None
    support: int | None = None
    error: float | None = None
    intercept: float | None = None
    coefficients: dict[str, float] = {}
    votes: tuple[int, ...] = ()


def to_table(controller: Controller | PathLike) -> list[RuleRow]:
    """Each rule's conditions, coefficients, support and error, in the order that they run."""
    controller = loaded(controller)
    actuators = {actuator.name: actuator for actuator in controller.actuators}
    rows: list[RuleRow] = []
    for step in controller.steps:
        for index, target in enumerate(step.targets):
            if isinstance(step, Signal):
                rows.append(RuleRow(target=target, kind="signal", formula=format_expr(step.expr)))
            elif not isinstance(step, Law):
                rows.append(RuleRow(target=target, kind="local", support=len(step.model.points)))
            elif isinstance(step.model, RuleList):
                rows += _list_rows(step.model, target, actuators.get(target))
            else:
                rows += _tree_rows(step.model, index, target, actuators.get(target))
    return rows


def to_csv(rows: Sequence[RuleRow]) -> str:
    """The rows as CSV, with a column for each feature's coefficient."""
    features = list(dict.fromkeys(feature for row in rows for feature in row.coefficients))
    fields = [field for field in RuleRow.__struct_fields__ if field != "coefficients"]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([*fields, *(f"coefficient of {feature}" for feature in features)])
    for row in rows:
        cells = {field: getattr(row, field) for field in fields}
        cells["conditions"] = " and ".join(row.conditions)
        cells["votes"] = " ".join(map(str, row.votes))
        cells["formula"] = row.formula and f"{format_expr(row.target)} = {row.formula}"
        writer.writerow(map(_inert, [*cells.values(), *map(row.coefficients.get, features)]))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A cell that no spreadsheet runs as a formula, and no terminal as a command."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    runs = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if runs else text


def _list_rows(model: RuleList, target: str, actuator: Actuator | None) -> Iterator[RuleRow]:
    for number, rule in enumerate(model.rules, 1):
        support, right = sum(rule.counts), rule.counts[model.levels.index(rule.level)]
        yield RuleRow(
            target=target,
            kind="ordered" if model.ordered else "voting",
            rule=number,
            conditions=tuple(format_expr(test, Binding.AND) for test in rule.conditions),
            level=_logged(rule.level, actuator),
            support=support,
            error=significant(1 - right / support) if support else None,
            votes=rule.counts,
        )
    level = _logged(model.default, actuator)
    yield RuleRow(target=target, kind="default", rule=len(model.rules) + 1, level=level)


def _tree_rows(tree: Tree, index: int, target: str, actuator: Actuator | None) -> Iterator[RuleRow]:
    for number, (path, leaf) in enumerate(branches(tree), 1):
        tests = tightest(test if holds else opposite(test) for test, holds in path)
        formula = leaf.formulas[index]
        sums: list[tuple[float | None, Linear]] = (
            [(None, formula)]
            if isinstance(formula, Linear)
            else [*zip(formula.levels, formula.scores, strict=True)]
        )
        for level, linear in sums:
            coefficients: dict[str, float] = {}
            for term in linear.terms:
                feature = format_expr(term.feature)
                coefficients[feature] = coefficients.get(feature, 0.0) + float(term.coefficient)
            yield RuleRow(
                target=target,
                kind="leaf" if level is None else "score",
                rule=number,
                conditions=tuple(format_expr(test, Binding.AND) for test in tests),
                formula=format_expr(linear.expr()),
                level=None if level is None else _logged(level, actuator),
                support=leaf.support or None,
                error=leaf.errors[index] if index < len(leaf.errors) else None,
                intercept=float(linear.intercept),
                coefficients=coefficients,
            )


def _logged(level: float, actuator: Actuator | None) -> float | str:
    return actuator.logged(level) if actuator and level in actuator.levels else level
