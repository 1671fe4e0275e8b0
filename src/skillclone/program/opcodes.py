"""The kernel's instruction set. Each operator's opcode is its name in capitals."""

from enum import IntEnum, auto


class Op(IntEnum):
    MULADD = 0  # a*b + c, rounded twice, exactly as the two instructions that it replaces
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    COPY = auto()
    WHERE = auto()
    CLIP = auto()
    MIN = auto()
    MAX = auto()
    LT = auto()
    LE = auto()
    EQ = auto()
    NE = auto()
    AND = auto()
    OR = auto()
    NEG = auto()
    ABS = auto()
    SIGN = auto()
    SQRT = auto()
    WRAP = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    TANH = auto()
    EXP = auto()
    LOG = auto()
    POW = auto()
    ATAN2 = auto()
