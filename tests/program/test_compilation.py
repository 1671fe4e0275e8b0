import os
import shutil
import subprocess
import sys
from pathlib import Path

from example_controllers import by_hand

import skillclone
from skillclone.controllers.schema import Actuator


def test_kernels_run_uncached_where_nothing_can_be_written(tmp_path):
    package = tmp_path / "skillclone"
    shutil.copytree(
        Path(skillclone.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in a folder's place stops even root, whom permissions do not.
    for blocked in [tmp_path / "home", *(f / "__pycache__" for f in package.glob("**/"))]:
        blocked.touch()
    by_hand("u = 2*x", {"x": (0, 1)}, [Actuator("u", -9, 9)]).save(tmp_path / "c.json")
    code = "import skillclone as s; s.learn; print(s.__file__, s.load('c.json').start().act([3]))"
    environment = {"HOME": str(tmp_path / "home"), "PATH": os.environ["PATH"]}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "[6.]"], done.stderr
