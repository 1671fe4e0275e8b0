import shutil

import pytest


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)} on the PATH")


needs_c = needs("cc")
needs_matiec = needs("cc", "iec2c")
every_target = pytest.mark.parametrize(
    "to",
    [
        "python",
        pytest.param("c", marks=needs_c),
        pytest.param("fmu", marks=needs_c),
        pytest.param("st", marks=needs_matiec),
    ],
)
