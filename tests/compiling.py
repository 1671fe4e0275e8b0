import shutil

import pytest

needs_c = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
