"""Program to instructions for the kernel.

Registers come in this order: inputs, outputs, memory, constants, parameters, then scratch. Repeated
subexpressions are computed once, and scratch registers are reused so that a block of rollouts
stays in the processor's cache.
"""

from dataclasses import dataclass

import numpy as np

from skillclone.arrays import Array, Indices
from skillclone.expr.nodes import Call, Expr, Parameter
from skillclone.program.opcodes import Op
from skillclone.program.program import Program

_Value = int  # numbers each distinct value before registers are chosen


@dataclass(frozen=True)
class Bytecode:
    """Instructions are rows of (opcode, target, a, b, c), after one row that gives the layout.

    That row holds the number of inputs, outputs and memory cells, and the register from which the
    first cell's next value is taken.
    """

    code: Indices
    initial: Array  # every register's value before the first step
    registers: dict[str | Parameter, int]  # where each memory cell and parameter lives

    @property
    def input_count(self) -> int:
        return int(self.code[0, 0])

    @property
    def output_count(self) -> int:
        return int(self.code[0, 1])

    @property
    def parameters(self) -> list[Parameter]:
        return [key for key in self.registers if isinstance(key, Parameter)]


def compile_program(program: Program) -> Bytecode:
    graph = _Graph()
    inputs = [graph.leaf(name, 0.0) for name in program.inputs]
    outputs = [graph.leaf(None, 0.0) for _ in program.outputs]
    memory = [graph.leaf(cell.name, cell.initial) for cell in program.memory]
    upcoming = [graph.leaf(None, 0.0) for _ in memory]
    for assignment in program.assignments:
        graph.values[assignment.name] = graph.value(assignment.expr)
    sources = (*program.outputs, *(cell.source for cell in program.memory))
    for target, source in zip(outputs + upcoming, sources, strict=True):
        graph.deliver(graph.value(source), target)

    register = {value: index for index, value in enumerate(graph.leaves)}
    layout = (len(inputs), len(outputs), len(memory), len(inputs) + len(outputs) + len(memory), 0)
    code = np.array([layout, *_allocate(graph.instructions, graph.moved, register)], np.int64)
    initial = np.zeros(max(register.values(), default=0) + 1)
    initial[: len(graph.leaves)] = list(graph.leaves.values())
    keys: list[str | Parameter] = [cell.name for cell in program.memory]
    keys += [key for key in graph.values if isinstance(key, Parameter)]
    return Bytecode(code, initial, {key: register[graph.values[key]] for key in keys})


class _Graph:
    """Instructions on numbered values, each computed once."""

    def __init__(self) -> None:
        self.values: dict[object, _Value] = {}
        self.leaves: dict[_Value, float] = {}
        self.instructions: list[tuple[Op, _Value, tuple[_Value, ...]]] = []
        self.moved: dict[_Value, _Value] = {}  # computed straight into a leaf's register

    def leaf(self, key: object, initial: float) -> _Value:
        value = self.values[key] = self._next()
        self.leaves[value] = float(initial)
        return value

    def deliver(self, value: _Value, target: _Value) -> None:
        if value in self.leaves or value in self.moved:
            self.instructions.append((Op.COPY, target, (value,)))
        else:
            self.moved[value] = target

    def value(self, expr: Expr) -> _Value:
        if isinstance(expr, Call):
            return self._call(expr)
        # Numbers go by their digits, as 0.0 and -0.0 are equal but not the same.
        key = expr if isinstance(expr, str | Parameter) else (float(expr).hex(),)
        return self.values[key] if key in self.values else self.leaf(key, float(expr))

    def _call(self, call: Call) -> _Value:
        if call.operator == "add":
            return self._sum(call.arguments)
        first, *rest = map(self.value, call.arguments)
        match call.operator:
            case "square":
                return self._emit(Op.MUL, first, first)
            case "not":
                return self._emit(Op.EQ, first, self.value(0.0))
            case "gt" | "ge":
                return self._emit(Op.LT if call.operator == "gt" else Op.LE, rest[0], first)
            case "mul" | "and" | "or":
                for operand in rest:
                    first = self._emit(Op[call.operator.upper()], first, operand)
                return first
        return self._emit(Op[call.operator.upper()], first, *rest)

    def _sum(self, terms: tuple[Expr, ...]) -> _Value:
        result = self.value(terms[0])
        for term in terms[1:]:
            if isinstance(term, Call) and term.operator == "mul":
                *head, last = term.arguments
                factor = self.value(Call("mul", tuple(head)))
                result = self._emit(Op.MULADD, factor, self.value(last), result)
            else:
                result = self._emit(Op.ADD, result, self.value(term))
        return result

    def _emit(self, op: Op, *operands: _Value) -> _Value:
        if (op, operands) not in self.values:
            value = self.values[op, operands] = self._next()
            self.instructions.append((op, value, operands))
        return self.values[op, operands]

    def _next(self) -> _Value:
        return len(self.leaves) + len(self.instructions)


def _allocate(
    instructions: list[tuple[Op, _Value, tuple[_Value, ...]]],
    moved: dict[_Value, _Value],
    register: dict[_Value, int],
) -> list[tuple[int, ...]]:
    """Instructions on registers. `register` comes holding the leaves, and gains the rest."""
    count = fixed = len(register)
    register |= {value: register[target] for value, target in moved.items()}
    last_use = {value: at for at, (_, _, operands) in enumerate(instructions) for value in operands}
    free: list[int] = []
    rows = []
    for at, (op, result, operands) in enumerate(instructions):
        # Operands are freed afterwards: a target that is also an operand defeats vectorisation.
        if result not in register:
            register[result] = free.pop() if free else count
            count = max(count, register[result] + 1)
        sources = [register[value] for value in operands]
        rows.append((op, register[result], *(sources * 3)[:3]))
        free += {register[v] for v in operands if last_use[v] == at and register[v] >= fixed}
    return rows
