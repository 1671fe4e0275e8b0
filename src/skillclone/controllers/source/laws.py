"""Reading laws: sums, scores, trees and rule lists, as `models.text` prints them.

Indentation plays no part. Every `if` has an `else`, and every branch sets the same names, so it is
always plain where a block ends.
"""

from collections.abc import Mapping
from itertools import pairwise

from skillclone import limits
from skillclone.controllers.schema import Actuator
from skillclone.controllers.source.header import level_of
from skillclone.controllers.source.lines import (
    NAME,
    NUMBER,
    WORD,
    Reader,
    items,
    match,
    numbers,
    outermost,
)
from skillclone.controllers.steps import Law
from skillclone.errors import ControllerError
from skillclone.expr.nodes import Call, Expr, product
from skillclone.models.formulas import Choice, Formula, Linear, Term
from skillclone.models.rules import Rule, RuleList
from skillclone.models.trees import Leaf, Split, Tree
from skillclone.wording import listed

ASSIGNMENT = rf"({NAME}) ?=(?!=)(.+)"
SCORES = "whichever scores highest ?:"
VOTES = r"every rule that holds votes for ?\[(.*)\] ?:"
IF = r"if\b([^:]+):(.*)"
_LEVEL = f"(?:{NUMBER}|{WORD})"
_LOOSER_THAN_SUMS = r"[<>]|[=!]=|\b(?:and|or|not)\b"
_OPERAND_AND_SIGN = rf"(?:{NAME}|(?<![\w.])(?=[\d.]){NUMBER}|(?<=\)))(?: ?([-+]))?"


def addends(text: str) -> list[tuple[float, str]]:
    """Each term of a sum, with the sign before it. A long sum is too deep to parse whole."""
    if any(outermost(_LOOSER_THAN_SUMS, text)):
        return [(1.0, text)]
    signs = [found.start(1) for found in outermost(_OPERAND_AND_SIGN, text) if found[1]]
    return [
        (-1.0 if start >= 0 and text[start] == "-" else 1.0, text[start + 1 : end])
        for start, end in pairwise([-1, *signs, len(text)])
    ]


def _term(expr: Expr) -> Term:
    """The inverse of `Term.expr`."""
    match expr:
        case float():
            return Term(expr, 1.0)
        case Call("mul", (float() as coefficient, *factors)):
            return Term(coefficient, product(factors))
        case Call("div", (Call("mul", (float(), *_)) as above, below)):
            inner = _term(above)
            return Term(inner.coefficient, Call("div", (inner.feature, below)))
    return Term(1.0, expr)


class Laws:
    """Reads the law that begins at the reader's next line."""

    def __init__(self, reader: Reader, actuators: Mapping[str, Actuator]) -> None:
        self._reader, self._actuators = reader, actuators
        self._branches = 0

    def linear(self, text: str) -> Linear:
        """Only a last constant is the intercept, as moving one would change how the sum rounds."""
        if len(parts := addends(text)) > limits.CONTROLLER_OPERATIONS:
            raise ControllerError(f"It has over {limits.CONTROLLER_OPERATIONS:,} operations.")
        unsigned = ((sign, _term(self._reader.expr(part))) for sign, part in parts)
        *terms, last = (Term(sign * each.coefficient, each.feature) for sign, each in unsigned)
        return (
            Linear(tuple(terms), last.coefficient) if last.feature == 1 else Linear((*terms, last))
        )

    def formula(self, target: str, text: str) -> Formula:
        if match(f"({WORD})", text):
            return Linear((), self._level(target, text))
        if not match(f"({SCORES})", text):
            return self.linear(text)
        levels, scores = [], []
        while found := self._reader.take(f"({_LEVEL}) ?:(.+)"):
            levels.append(self._level(target, found[0]))
            scores.append(self.linear(found[1]))
        return Choice(tuple(levels), tuple(scores))

    def leaf(self, targets: list[str], inline: str = "") -> Leaf:
        """A formula for each of the `targets`. A law's first leaf is what fills that list."""
        formulas: dict[str, Formula] = {}
        while not (targets and len(formulas) == len(targets)):
            if inline and not match(ASSIGNMENT, inline):
                raise ControllerError("Only a line such as 'u = 0' may follow the colon.")
            found = match(ASSIGNMENT, inline) or self._reader.take(ASSIGNMENT)
            if found is None and formulas and not targets:
                break
            missing = [name for name in targets if name not in formulas]
            if found is None:
                raise self._reader.unexpected(f"a value for {listed(missing) or 'something'}")
            name, inline = self._reader.name(found[0]), ""
            if name in formulas:
                raise ControllerError(f"{name!r} is given a value twice.")
            if targets and name not in missing:
                raise ControllerError(f"Every branch must set just {listed(targets)}.")
            formulas[name] = self.formula(name, found[1])
        targets[:] = targets or formulas
        return Leaf(tuple(formulas[name] for name in targets))

    def branching(self, note: str) -> Law:
        """A tree or, if each line concludes a level of one discrete action, a list of rules."""
        targets, first, self._branches = list[str](), self._reader.at, 0
        tree = self._tree(targets)
        lines = self._reader.lines[first : self._reader.at]
        discrete = targets[0] in self._actuators and self._actuators[targets[0]].levels
        if discrete and all(line.match(rf"[^:]+: ?{NAME} ?= ?({_LEVEL})") for line in lines):
            return Law(tuple(targets), _rule_list(tree), note)
        return Law(tuple(targets), tree, note)

    def votes(self, note: str) -> Law:
        reader, rules = self._reader, []
        words = items(reader.expect(VOTES, "a list of levels")[0])
        ballot = rf"if\b([^:]+): ?({NAME}) ?= ?({_LEVEL}) ?\[(.*)\]"
        last = rf"if none holds ?: ?({NAME}) ?= ?({_LEVEL})"
        names = set()
        while not (end := reader.take(last)):
            wanted = "a rule such as 'if x > 0: u = 1 [2, 9]', or 'if none holds: u = 0'"
            test, name, level, counts = reader.expect(ballot, wanted)
            if len(cast := numbers(counts)) != len(words) or any(c % 1 or c < 0 for c in cast):
                raise ControllerError("A rule needs a whole number of votes for each level.")
            names.add(target := reader.name(name))
            conditions = _conditions(reader.expr(test))
            rules.append(Rule(conditions, self._level(target, level), tuple(map(int, cast))))
        if names - {target := reader.name(end[0])}:
            raise ControllerError("All the rules that vote must set the same name.")
        levels = tuple(self._level(target, each) for each in words)
        model = RuleList(levels, tuple(rules), self._level(target, end[1]), ordered=False)
        return Law((target,), model, note)

    def _tree(self, targets: list[str], inline: str = "", opening: str = IF) -> Tree:
        if inline or not (found := self._reader.take(opening)):
            return self.leaf(targets, inline)
        self._branches += 1
        if self._branches > limits.RULES:
            raise ControllerError(f"A law may have {limits.RULES} rules at most.")
        test, yes = self._reader.expr(found[0]), self._tree(targets, found[1])
        if self._reader.sees(f"el{IF}"):
            return Split(test, yes, self._tree(targets, opening=f"el{IF}"))
        (rest,) = self._reader.expect("else ?:(.*)", "'elif ...:' or 'else:'")
        return Split(test, yes, self._tree(targets, rest))

    def _level(self, target: str, text: str) -> float:
        return level_of(text, self._actuators[target].labels if target in self._actuators else ())


def _rule_list(tree: Tree) -> RuleList:
    """A chain of tests whose leaves are constants. The text holds no counts, so each is 0."""
    tests, levels = [], []
    while isinstance(tree, Split):
        tests.append(tree.test)
        levels.append(_constant(tree.yes))
        tree = tree.no
    every = tuple(sorted({*levels, _constant(tree)}))
    rules = (
        Rule(_conditions(test), level, (0,) * len(every))
        for test, level in zip(tests, levels, strict=True)
    )
    return RuleList(every, tuple(rules), _constant(tree))


def _constant(leaf: Tree) -> float:
    assert isinstance(leaf, Leaf)
    (formula,) = leaf.formulas
    assert isinstance(formula, Linear)
    return formula.intercept


def _conditions(test: Expr) -> tuple[Expr, ...]:
    return test.arguments if isinstance(test, Call) and test.operator == "and" else (test,)
