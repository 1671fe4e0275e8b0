"""A headless Chromium, and a recorder for it to visit."""

import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

from skillclone.recording.server import application

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-component-update", "--disable-sync"]


@contextmanager
def browser_page(width=1280, height=800, *, touch=False):
    """A page that fails the test if a script fails, or if the browser refuses anything."""
    chromium = shutil.which("chromium") or pytest.skip("This needs chromium on the PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET)
        page = browser.new_page(viewport={"width": width, "height": height}, has_touch=touch)
        faults = []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: _is_fault(message) and faults.append(message.text))
        yield page
        browser.close()
        assert not faults


def _is_fault(message):
    """A page keeps knocking once its recorder has stopped, and the browser logs each try."""
    return message.type == "error" and not message.text.startswith("WebSocket connection to")


@contextmanager
def serving(session):
    """The address of a page on `session`, served from this process so that a test can set it up."""
    server = uvicorn.Server(uvicorn.Config(application(session), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener, closing(session):
        thread = Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


def until_phase(page, phase):
    page.wait_for_selector(f"body[data-phase={phase}]", timeout=240_000)  # kernels may be cold


def until_seconds(page, seconds):
    """Waits on the plant's clock, so that a busy machine changes nothing."""
    while float(page.inner_text("#time").split()[0]) < seconds:
        page.wait_for_timeout(20)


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
