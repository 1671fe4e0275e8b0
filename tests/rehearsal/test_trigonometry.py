import numpy as np
import pytest

from skillclone.expr.parsing import parse
from skillclone.program.tables import evaluate
from skillclone.rehearsal.trigonometry import approximated


def test_the_polynomials_follow_sine_and_cosine_through_many_turns():
    angles = np.linspace(-20, 20, 5001)
    values = evaluate([approximated(parse(text)) for text in ("sin(a)", "cos(a)")], {"a": angles})
    assert values == pytest.approx(np.column_stack([np.sin(angles), np.cos(angles)]), abs=1e-5)
