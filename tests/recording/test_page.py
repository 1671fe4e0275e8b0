"""The recorder's page on a phone, worked by touch."""

from copy import copy
from dataclasses import replace

from browsing import browser_page, serving, until_phase, until_seconds
from example_controllers import by_hand
from msgspec import structs
from playwright.sync_api import expect

from skillclone.controllers.machine import Counters, Exit, Stage, machine_steps
from skillclone.expr.nodes import call
from skillclone.models.formulas import Linear
from skillclone.models.trees import Leaf
from skillclone.plants.catalogue import BUILT_IN
from skillclone.program.builder import Names
from skillclone.recording.session import Session

CRANE = BUILT_IN["crane"]
PHONE = 390, 700

expect.set_options(timeout=60_000)


def centre(page, selector):
    box = page.locator(selector).first.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def in_view(page, *selectors):
    boxes = (page.locator(each).bounding_box() for each in selectors)
    return all(box["y"] >= 0 and box["y"] + box["height"] <= PHONE[1] for box in boxes)


def dropping_in_two_stages():
    """A clone that holds the load for three steps, and then lets it fall."""
    counters = Counters.fresh(names := Names([]))
    hold, drop = (Leaf((Linear((), 0.0), Linear((), force))) for force in (137.0, 0.0))
    stages = Stage(hold, (Exit(call("ge", counters.waited, 3), 2),)), Stage(drop, (), "Let go")
    idle = by_hand("drive_force = 0\nhoist_force = 0", {}, CRANE.actuators, CRANE.sample_time)
    return structs.replace(idle, steps=machine_steps(stages, idle.actions, counters, names))


def test_playing_reviewing_and_keeping_by_touch(tmp_path):
    with browser_page(*PHONE, touch=True) as page:
        with serving(Session(CRANE, tmp_path)) as address:
            page.goto(address)
            until_phase(page, "ready")
            expect(page.locator("#advice")).to_have_text("Play a run and keep it first.")
            assert in_view(page, "canvas", "#gauges", "#controls")
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE[0]

            fingers = page.context.new_cdp_session(page)
            keys = [centre(page, f".key:has-text('{name}')") for name in ("right", "lower")]
            fingers.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": keys})
            expect(page.locator("output")).to_have_text(["10.0 kN", "131.3 kN"])
            fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
            expect(page.locator("output")).to_have_text(["0.0 kN", "137.3 kN"])

            finish = centre(page, "[data-press=finish]")
            page.touchscreen.tap(**finish)
            until_phase(page, "review")
            under = "({x, y}) => document.elementFromPoint(x, y).dataset.press ?? null"
            assert page.evaluate(under, finish) is None  # so a second tap does nothing
            expect(page.locator("#why")).to_contain_text("position ended up to")
            page.tap("[data-press=discard]")
            page.tap("[data-press=undo]")
            expect(page.locator("#runs")).to_contain_text("goal not reached")

            page.keyboard.down("ArrowLeft")
            until_seconds(page, 0.3)
            page.keyboard.press("Space")
            until_phase(page, "review")
            page.keyboard.press("Enter")
            expect(page.locator("#runs li")).to_have_count(2)
            expect(page.locator(".key.down")).to_have_count(0)
            page.keyboard.up("ArrowLeft")

            (tmp_path / "crane-001.csv").unlink()
            expect(page.locator("#runs code")).to_have_text(["crane-002.csv"])
            page.tap("#runs input")
            expect(page.locator("#advice")).to_contain_text("Every run is left out")
            expect(page.locator("#learn")).to_be_disabled()
            assert (tmp_path / "crane-002.csv").exists()
        until_phase(page, "stopped")
        expect(page.locator("button:enabled, input:enabled")).to_have_count(0)


def test_holding_the_goal_and_watching_a_staged_clone_fail(tmp_path):
    near = copy(CRANE)  # all is within tolerance, but for the rope until it is lowered a little
    near.states = tuple(
        replace(each, start=(20, 20), goal=(70, 70), tolerance=49.997)
        if each.name == "rope"
        else replace(each, tolerance=1e3)
        for each in CRANE.states
    )
    near.steps = 10_000  # so that no run ends by itself on a slow machine
    session = Session(near, tmp_path)
    session.clone, session.pace = dropping_in_two_stages(), 2.0
    with serving(session) as address, browser_page(*PHONE, touch=True) as page:
        page.goto(address)
        page.tap("[data-press=start]")
        expect(page.locator("#hold")).to_contain_text("Turn every gauge green")
        page.tap(".key:has-text('lower')")
        expect(page.locator("#hold")).to_contain_text("Held long enough")
        page.tap("[data-press=finish]")
        expect(page.locator("#outcome")).to_have_text("Goal reached")
        page.tap("[data-press=keep]")

        page.tap("#watch")  # which is far below the picture
        expect(page.locator("#clone-stage")).to_have_text("Stage 2 of 2: Let go")
        assert in_view(page, "canvas", "#gauges", "#sliders")
        expect(page.locator("#why")).to_contain_text("rope went above its safe limit")
