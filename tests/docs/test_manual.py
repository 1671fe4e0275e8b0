import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from compiling import needs_c

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@needs_c
def test_the_tutorial_runs_from_top_to_bottom(tmp_path):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in blocks:
        shell = ["sh", "-e"] if language == "sh" else [sys.executable]
        subprocess.run([*shell, "-c", code], cwd=tmp_path, env=environment, check=True, timeout=200)
    assert (tmp_path / "crane.html").stat().st_size
    assert "controller_step" in (tmp_path / "firmware/controller.c").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
