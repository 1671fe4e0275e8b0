"""Models as lines of text."""

from collections.abc import Callable, Iterator, Sequence

from skillclone.expr.nodes import all_of
from skillclone.expr.printing import format_expr
from skillclone.models.formulas import Choice, Formula
from skillclone.models.model import Model
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, Split, Tree

LevelText = Callable[[str, float], str]  # (target, level) -> how to write the level

_INDENT = "  "


def plain_level(target: str, level: float) -> str:
    return format_expr(level)


def model_lines(
    model: Model, targets: Sequence[str], level_text: LevelText = plain_level
) -> Iterator[str]:
    if isinstance(model, RuleList):
        return _rule_lines(model, targets[0], level_text)
    return _tree_lines(model, targets, level_text)


def _tree_lines(tree: Tree, targets: Sequence[str], level_text: LevelText) -> Iterator[str]:
    if isinstance(tree, Leaf):
        for target, formula in zip(targets, tree.formulas, strict=True):
            yield from _formula_lines(formula, target, level_text)
        return
    keyword = "if"
    while isinstance(tree, Split):
        yield f"{keyword} {format_expr(tree.test)}:"
        yield from (_INDENT + line for line in _tree_lines(tree.yes, targets, level_text))
        tree, keyword = tree.no, "elif"
    yield "else:"
    yield from (_INDENT + line for line in _tree_lines(tree, targets, level_text))


def _formula_lines(formula: Formula, target: str, level_text: LevelText) -> Iterator[str]:
    name = format_expr(target)
    if isinstance(formula, Choice):
        yield f"{name} = whichever scores highest:"
        for level, score in zip(formula.levels, formula.scores, strict=True):
            yield f"{_INDENT}{level_text(target, level)}: {format_expr(score.expr())}"
    elif formula.terms:
        yield f"{name} = {format_expr(formula.expr())}"
    else:
        yield f"{name} = {level_text(target, formula.intercept)}"


def _rule_lines(model: RuleList, target: str, level_text: LevelText) -> Iterator[str]:
    name = format_expr(target)
    if not model.ordered and model.rules:
        levels = ", ".join(level_text(target, level) for level in model.levels)
        yield f"every rule that holds votes for [{levels}]:"
    for index, rule in enumerate(model.rules):
        keyword = "elif" if index and model.ordered else "if"
        votes = "" if model.ordered else f"  {list(rule.counts)}"
        test = format_expr(all_of(rule.conditions))
        yield f"{keyword} {test}: {name} = {level_text(target, rule.level)}{votes}"
    otherwise = "" if not model.rules else "else: " if model.ordered else "if none holds: "
    yield f"{otherwise}{name} = {level_text(target, model.default)}"
