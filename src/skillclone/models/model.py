"""What every kind of model has in common: it reads expressions, and lowers to expressions."""

from collections.abc import Iterator

from skillclone.expr.nodes import Expr, all_of, any_of, call, product, total
from skillclone.models.formulas import Formula, Linear, highest
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, Split, Tree, branches
from skillclone.program.builder import Builder

Model = Leaf | Split | RuleList


def rule_count(model: Model) -> int:
    return len(model.rules) if isinstance(model, RuleList) else len(list(branches(model)))


def expressions(model: Model) -> Iterator[Expr]:
    """Every test and sum in the model."""
    if isinstance(model, RuleList):
        yield from (condition for rule in model.rules for condition in rule.conditions)
    elif isinstance(model, Split):
        yield model.test
        yield from expressions(model.yes)
        yield from expressions(model.no)
    else:
        for formula in model.formulas:
            sums = (formula,) if isinstance(formula, Linear) else formula.scores
            yield from (each.expr() for each in sums)


def lower_model(model: Model, targets: tuple[str, ...], builder: Builder) -> list[Expr]:
    """One expression for each target. Scores and votes are assigned in `builder` on the way."""
    if isinstance(model, RuleList):
        return [_lower_rules(model, targets[0], builder)]
    return [_lower_tree(model, index, name, builder) for index, name in enumerate(targets)]


def _lower_tree(tree: Tree, index: int, name: str, builder: Builder) -> Expr:
    if isinstance(tree, Leaf):
        return _lower_formula(tree.formulas[index], name, builder)
    yes, no = (_lower_tree(side, index, name, builder) for side in (tree.yes, tree.no))
    return call("where", tree.test, yes, no)


def _lower_formula(formula: Formula, name: str, builder: Builder) -> Expr:
    if isinstance(formula, Linear):
        return formula.expr()
    scores: list[Expr] = [builder.let(f"{name}_score", each.expr()) for each in formula.scores]
    return highest(formula.levels, scores)


def _lower_rules(model: RuleList, name: str, builder: Builder) -> Expr:
    if model.ordered:
        chosen: Expr = model.default
        for rule in reversed(model.rules):
            chosen = call("where", all_of(rule.conditions), rule.level, chosen)
        return chosen
    holds = [builder.let(f"{name}_rule", all_of(rule.conditions)) for rule in model.rules]
    votes: list[Expr] = []
    for index in range(len(model.levels)):
        counts = [float(rule.counts[index]) for rule in model.rules]
        cast = [product(pair) for pair in zip(counts, holds, strict=True) if pair[0]]
        votes.append(builder.let(f"{name}_votes", total(cast)))
    return call("where", any_of(holds), highest(model.levels, votes), model.default)
