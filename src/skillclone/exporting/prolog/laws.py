"""One target of a law as a Prolog predicate, with a clause for each rule."""

from collections.abc import Iterator

from msgspec.structs import replace

from skillclone.controllers.schema import Actuator
from skillclone.exporting.prolog.terms import Clause, atom, compound, listed
from skillclone.expr.logic import tightest
from skillclone.expr.nodes import Call, Expr
from skillclone.expr.operators import MEMORY_FUNCTIONS
from skillclone.models.formulas import Choice, Formula, Linear
from skillclone.models.model import Model, expressions
from skillclone.models.rules import RuleList
from skillclone.models.trees import Leaf, Split, Tree, branches


class LawPredicate:
    """`name(Reads..., Target)`.

    Attributes:
        reads: The names that the rules read, and their calls with memory.
        gives_level: Whether it concludes only levels of its actuator, and so needs no limiting.
            It then gives them as the logs held them, words included.
    """

    def __init__(self, name: str, model: Model, index: int, target: str, actuator: Actuator | None):
        self.name, self._target, self._actuator = name, target, actuator
        self._model = model if isinstance(model, RuleList) else _one_target(model, index)
        self.reads = list(dict.fromkeys(r for e in expressions(self._model) for r in _reads(e)))
        self.gives_level = actuator is not None and _levels(self._model) <= {*actuator.levels}

    def clauses(self, *, partial: bool) -> Iterator[str]:
        def start() -> Clause:
            return Clause(self.reads, partial=partial)

        model = self._model
        if not isinstance(model, RuleList):
            for path, leaf in branches(model):
                clause = start()
                tests = (test if holds else clause.negated(test) for test, holds in path)
                yield self._rule(clause, tightest(tests), leaf.formulas[0])
            return
        if model.ordered:
            for rule in model.rules:
                yield self._rule(start(), rule.conditions or (1.0,), Linear(intercept=rule.level))
        elif model.rules:
            yield self._election(start(), model)
        yield self._rule(start(), (), Linear(intercept=model.default))
        for rule in () if model.ordered else model.rules:
            clause = start()
            for test in rule.conditions:
                clause.require(test)
            conclusion = self._level(rule.level), listed(map(str, rule.counts))
            yield self._finish(clause, f"{self.name}_rule", *conclusion)

    def _rule(self, clause: Clause, tests: tuple[Expr, ...], formula: Formula) -> str:
        result = clause.fresh(self._target)
        for test in tests:
            clause.require(test)
        clause.goals += ["!"] if tests else []
        if isinstance(formula, Choice):
            scores = listed([clause.value(each.expr(), "score") for each in formula.scores])
            levels = listed(map(self._level, formula.levels))
            clause.goals.append(compound("highest", [scores, levels, result]))
        elif formula.terms:
            clause.bind(result, formula.expr())
        else:
            clause.goals.append(f"{result} = {self._level(formula.intercept)}")
        return self._finish(clause, self.name, result)

    def _election(self, clause: Clause, model: RuleList) -> str:
        result, counts, votes = map(clause.fresh, (self._target, "counts", "votes"))
        holds = compound(f"{self.name}_rule", [*map(clause, self.reads), "_", counts])
        levels = listed(map(self._level, model.levels))
        clause.goals += [
            f"findall({counts}, {holds}, {votes})",
            f"vote({votes}, {levels}, {result})",
            "!",
        ]
        return self._finish(clause, self.name, result)

    def _finish(self, clause: Clause, name: str, *results: str) -> str:
        return clause.text(compound(name, [*map(clause.argument, self.reads), *results]))

    def _level(self, level: float) -> str:
        if not (self._actuator and self.gives_level):
            return Clause((), partial=False).number(level)
        logged = self._actuator.logged(level)
        return atom(logged) if isinstance(logged, str) else str(logged)


def _one_target(tree: Tree, index: int) -> Tree:
    if isinstance(tree, Leaf):
        return replace(tree, formulas=(tree.formulas[index],))
    return Split(tree.test, _one_target(tree.yes, index), _one_target(tree.no, index))


def _reads(expr: Expr) -> Iterator[Expr]:
    if isinstance(expr, Call) and expr.operator not in MEMORY_FUNCTIONS:
        for argument in expr.arguments:
            yield from _reads(argument)
    elif not isinstance(expr, float):
        yield expr


def _levels(model: Model) -> set[float | None]:
    """All that the model may conclude; None stands for the values of a formula."""
    if isinstance(model, RuleList):
        return {*model.levels}
    levels: set[float | None] = set()
    for _, leaf in branches(model):
        formula = leaf.formulas[0]
        if isinstance(formula, Choice):
            levels.update(formula.levels)
        else:
            levels.add(None if formula.terms else formula.intercept)
    return levels
