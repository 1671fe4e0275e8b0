"""`skillclone record` over real sockets, and in a real browser."""

import json
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browsing import browser_page, recorder, until_phase, until_seconds
from keyboard_players import play
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import skillclone
from skillclone.errors import OptionError, OutputError
from skillclone.plants.catalogue import BUILT_IN
from skillclone.recording.recorder import record
from skillclone.recording.session import Session

PICTURE = "document.querySelector('canvas').toDataURL()"


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with recorder("crane", tmp_path_factory.mktemp("runs")) as address:
        assert urlsplit(address).hostname == "127.0.0.1"
        yield urlsplit(address).port


def fetch(port, path="/", **headers):
    connection = HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def look(connection):
    connection.send('{"type": "look"}')
    return json.loads(connection.recv())


def test_only_its_own_host_and_origin_are_served(port):
    page = fetch(port, Origin=f"http://127.0.0.1:{port}")
    assert page.status == fetch(port, Host=f"localhost:{port}").status == 200
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for host in ("other.invalid", f"localhost.other.invalid:{port}"):
        assert fetch(port, Host=host).status == 403
    for origin in ("http://other.invalid", "null", f"http://127.0.0.1:{port + 1}"):
        assert fetch(port, Origin=origin).status == 403
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://127.0.0.1:{port}/session", origin=origin, proxy=None).__enter__()


def test_there_is_no_clone_to_save_at_first(port):
    assert fetch(port, "/clone.json").status == 404


def test_a_bad_request_gets_a_complaint_and_harms_nothing(port):
    bad = ["{", b"\xff", '{"type": "press", "button": "close"}', '{"type": "pace", "pace": 1e999}']
    with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as connection:
        for message in bad:
            connection.send('{"type": "press", "button": "discard"}')
            assert not look(connection)["status"]["complaint"]
            connection.send(message)
            status = look(connection)["status"]
            assert "cannot read" in status["complaint"]
            assert (status["phase"], status["pace"]) == ("ready", 1)
        assert look(connection) == {}


def test_a_bad_port_or_folder_is_refused_before_anything_is_played(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OptionError, match="use"):
        record("crane", tmp_path, port=taken.getsockname()[1], open_browser=False)
    with pytest.raises(OptionError, match="0 to 65535"):
        record("crane", tmp_path, port=70_000, open_browser=False)
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Cannot keep runs"):
        record("crane", tmp_path / "file", open_browser=False)


def until_reading(page, control, text):
    page.locator("output").nth(control).filter(has_text=text).wait_for()


def test_play_keep_clone_and_watch_in_a_browser(tmp_path):
    earlier = Session(BUILT_IN["crane"], tmp_path)
    for _ in range(2):
        play(earlier)
        earlier.keep()
    with recorder("crane", tmp_path) as address, browser_page() as page:
        visited = []
        page.on("request", lambda request: visited.append(request.url))
        page.goto(address)
        until_phase(page, "ready")
        page.click("#paces button:last-child")

        page.keyboard.down("ArrowLeft")
        until_seconds(page, 0.3)
        page.keyboard.up("ArrowLeft")
        page.keyboard.press("Space")
        until_phase(page, "review")
        page.keyboard.press("Escape")
        until_phase(page, "ready")

        page.keyboard.down("ArrowRight")
        until_reading(page, 0, "10.0")
        page.evaluate("for (const end = Date.now() + 400; Date.now() < end; );")  # a slow frame
        page.keyboard.up("ArrowRight")
        page.locator(".lever").nth(1).hover(position={"x": 1, "y": 20})
        page.mouse.down()
        until_reading(page, 1, "131.")
        page.mouse.up()
        until_reading(page, 1, "137.3")
        page.keyboard.press("Space")
        until_phase(page, "review")
        page.reload()  # a run under review outlives its page
        until_phase(page, "review")
        page.keyboard.press("Enter")
        page.wait_for_selector("#runs >> text=crane-003.csv")

        log = pd.read_csv(tmp_path / "crane-003.csv")
        np.testing.assert_allclose(np.diff(log["t"]), 0.1)
        assert (log["drive_force"].min(), log["drive_force"].max()) == (0, 10)
        assert log["hoist_force"].min() < 132
        assert log["hoist_force"].iloc[-1] == pytest.approx(137.34)

        page.click("text=Clone me")
        until_phase(page, "watching")
        assert page.is_visible("#ghost-legend")
        assert page.inner_text("#trust") in ("trustworthy", "doubtful", "unchecked")
        start, picture = log["position"][0], page.evaluate(PICTURE)
        until_seconds(page, 5)
        assert (
            float(page.inner_text(".reading").split()[0].replace("\N{MINUS SIGN}", "-")) > start + 1
        )
        assert page.evaluate(PICTURE) != picture
        page.fill("input[name=position_goal]", "78")
        page.wait_for_selector("#sliders >> text=78.00")
        with page.expect_download() as download:
            page.click("text=Save it")
        clone = skillclone.load(download.value.path())
        assert str(clone) == page.text_content("#rules")
        assert dict(clone.specification.tolerances)["position"] == 0.5
        assert page.evaluate("document.activeElement === document.body")  # so Space restarts
        assert all(url.startswith(address) for url in visited)
    assert len(list(tmp_path.iterdir())) == 3


def test_an_environment_is_shown_by_its_own_frames(tmp_path):
    pytest.importorskip("pygame")
    with recorder("gym:Pendulum-v1", tmp_path) as address, browser_page(420, 800) as page:
        page.goto(address)
        until_phase(page, "ready")
        page.keyboard.down("ArrowLeft")
        until_seconds(page, 0.1)
        picture = page.evaluate(PICTURE)
        until_seconds(page, float(page.inner_text("#time").split()[0]) + 0.3)
        assert page.evaluate(PICTURE) != picture
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
