"""A headless Chromium, and a recorder for it to visit."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


@contextmanager
def browser_page(width=1280, height=800):
    """A page that fails the test if a script fails, or if the browser refuses anything."""
    chromium = shutil.which("chromium") or pytest.skip("This needs chromium on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": width, "height": height})
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        yield page
        browser.close()
        assert not faults


@contextmanager
def recorder(plant, folder):
    """The address of `skillclone record`, which must then stop cleanly on Ctrl+C."""
    command = [sys.executable, "-m", "skillclone", "record", plant, "-o", folder, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A test run that was started in the background would pass on its deafness to Ctrl+C.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(command, **pipes)
    signal.signal(signal.SIGINT, before)
    try:
        greeting = process.stdout.readline()
        assert greeting, process.stderr.read()
        yield greeting.split()[-1]
        process.send_signal(signal.SIGINT)
        printed, errors = process.communicate(timeout=60)
        assert process.returncode == 0 and "Traceback" not in errors, errors
        assert " holds " in printed
    finally:
        process.kill()
        process.wait()
