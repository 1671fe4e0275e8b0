"""Text to expression. Python's parser reads the text; only listed syntax is accepted."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Collection

from skillclone import limits
from skillclone.errors import ExpressionError, unknown
from skillclone.expr.nodes import Call, Expr, all_of, call
from skillclone.expr.operators import CHAINS, FUNCTIONS, check

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow",
    ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
    ast.And: "and", ast.Or: "or", ast.Not: "not", ast.USub: "neg",
}  # fmt: skip
_CONSTANTS = {"pi": math.pi}
# Names are lifted out before parsing: Python would refuse `a b` and would fold µ into μ.
_NAME = re.compile(r"`((?:[^`]|``)+)`|(?<![\w.])(?!(?:and|or|not)\b)([^\W\d]\w*)")


def parse(text: str, names: Collection[str] | None = None) -> Expr:
    """Parse `text`, such as "omega**2/2 + 9.81*cos(theta)". Odd names go in `backticks`.

    If `names` is given, the expression may read only those, in any letter case.
    """
    if len(text) > limits.EXPRESSION_LENGTH:
        raise ExpressionError(
            f"An expression may have {limits.EXPRESSION_LENGTH:,} characters at most."
        )
    lifted: dict[str, str] = {}

    def lift(match: re.Match[str]) -> str:
        key = f"name{len(lifted)}"
        lifted[key] = match[2] or match[1].replace("``", "`")
        return f" {key} "

    shown = text if len(text) < 200 else f"{text[:200]}..."
    try:
        bare = _NAME.sub(lift, text).strip()
        if "#" in bare:  # Python would drop the rest as a comment
            raise SyntaxError("# is no operator")
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(bare, mode="eval")
        expr = _Reader(lambda key: lifted.get(key, key), names).read(tree.body)
        check(expr)
    except ExpressionError as error:
        raise ExpressionError(f"In {shown!r}: {error}") from None
    except (RecursionError, MemoryError):
        raise ExpressionError(f"In {shown!r}: it nests too deeply.") from None
    except (SyntaxError, ValueError, OverflowError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise ExpressionError(
            f"Cannot read the expression {shown!r}: {reason}. "
            "Put a name that holds spaces or signs in `backticks`."
        ) from None
    return expr


class _Reader:
    def __init__(self, spelling: Callable[[str], str], names: Collection[str] | None) -> None:
        self._spelling = spelling
        self._names = names

    def read(self, node: ast.expr) -> Expr:
        match node:
            case ast.Constant(value=int() | float() as value):
                return float(value)
            case ast.Name(id=key):
                return self._name(self._spelling(key))
            case ast.UnaryOp(op=ast.UAdd(), operand=operand):
                return self.read(operand)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
                return -float(value)
            case ast.UnaryOp(op=op, operand=operand):
                return call(_operator(op), self.read(operand))
            case ast.BinOp(left=left, op=op, right=right):
                return _binary(_operator(op), self.read(left), self.read(right))
            case ast.BoolOp(op=op, values=values):
                return call(_operator(op), *map(self.read, values))
            case ast.Compare(left=left, ops=ops, comparators=rest):
                sides = [self.read(side) for side in (left, *rest)]
                return all_of(call(_operator(op), *sides[i : i + 2]) for i, op in enumerate(ops))
            case ast.Call(func=ast.Name(id=key), args=arguments, keywords=[]):
                function = self._spelling(key)
                if function not in FUNCTIONS:
                    raise ExpressionError(unknown("function", function, FUNCTIONS))
                return call(function, *map(self.read, arguments))
        raise ExpressionError(
            "only numbers, names, arithmetic, comparisons and functions are allowed. "
            "Put a name that holds dots or brackets in `backticks`."
        )

    def _name(self, name: str) -> Expr:
        if self._names is None:
            return _CONSTANTS.get(name, name)
        if name in self._names:
            return name
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        alike = [known for known in self._names if known.casefold() == name.casefold()]
        if len(alike) != 1:
            raise ExpressionError(unknown("column", name, self._names))
        return alike[0]


def _operator(op: ast.AST) -> str:
    if isinstance(op, ast.BitXor):
        raise ExpressionError("write a power as ** rather than ^.")
    if type(op) not in _OPERATORS:
        raise ExpressionError("the operators are + - * / ** < <= > >= == != and or not.")
    return _OPERATORS[type(op)]


def _binary(operator: str, left: Expr, right: Expr) -> Expr:
    if operator == "pow" and right == 2:
        return call("square", left)
    if operator in CHAINS and isinstance(left, Call) and left.operator == operator:
        return call(operator, *left.arguments, right)
    return call(operator, left, right)
