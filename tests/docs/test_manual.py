import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from compiling import needs_c

import skillclone

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def follow(page, folder):
    """Run each command and program on a page, in `folder`."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in blocks:
        shell = ["sh", "-e"] if language == "sh" else [sys.executable]
        subprocess.run([*shell, "-c", code], cwd=folder, env=environment, check=True, timeout=200)


def test_the_robots_example_gives_a_procedure_that_does_the_job(tmp_path):
    follow("example-robot.md", tmp_path)
    clone = skillclone.load(tmp_path / "pick.json")
    cell = f"{tmp_path}/examples/pick_and_place.py:Cell"
    assert skillclone.evaluate(clone, cell, episodes=20, seed=5).success >= 0.9
    assert clone.strategy[0].startswith("Bring hand_x to part_x")
    assert "rehearsal says nothing" in clone.verdict.reasons[0]


def test_the_process_example_gives_a_function_block(tmp_path):
    follow("example-process.md", tmp_path)
    assert set(skillclone.load(tmp_path / "tic101.json").inputs) >= {"TIC101.PV", "TIC101.SP"}
    assert "FUNCTION_BLOCK tic101" in (tmp_path / "plc/tic101.st").read_text()


@needs_c
def test_the_tutorial_runs_from_top_to_bottom(tmp_path):
    follow("tutorial.md", tmp_path)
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
