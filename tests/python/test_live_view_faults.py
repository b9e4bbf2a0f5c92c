"""What the live view says when a robot or the node is in trouble."""

import signal
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import farfield
from harness.server import Server
from viewing import card_of, driving, expect_pictures

HIDE = "hidden => Object.defineProperty(document, 'hidden', {value: hidden, configurable: true})"


def test_a_refusal_is_on_the_card_and_once_in_the_log(page, tmp_path, scene, capfd):
    no_camera = replace(scene.frame(), camera=None)
    with Server(tmp_path) as server:
        page.goto(f"http://{server.address}/")
        rover, newcomer = card_of(page, "rover"), card_of(page, "newcomer")
        with driving(server, robot="rover"):
            expect_pictures(rover)
        with driving(server, robot="rover", frame=no_camera):
            expect(rover.locator(".state")).to_have_text("Refused")
            with pytest.raises(farfield.InvalidArgument) as refusal:
                server.client("newcomer").classify(no_camera)
            for card in (rover, newcomer):
                expect(card.locator("[data-text=refusal]")).to_have_text(str(refusal.value))
            expect(rover.locator("figure:not(.old)")).to_have_count(0)
        with driving(server, robot="rover"):
            expect(rover.locator(".state")).to_have_text("Live")
    log = capfd.readouterr().err.splitlines()
    assert [sum(name in line for line in log) for name in ("rover", "newcomer")] == [1, 1]
    assert sum(str(refusal.value) in line for line in log) == 2


def test_one_cameras_refusal_shows_beside_anothers_pictures(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    front = replace(scene.frame(), frame_name="front")
    rear = replace(scene.frame(), frame_name="rear", camera=None)
    with driving(own_server, frame=front), driving(own_server, frame=rear):
        expect_pictures(page)
        expect(page.locator(".refusals")).to_contain_text("Refused rear: frame.camera")
        expect(page.locator(".state")).to_have_text("Live")


def test_a_robot_that_loses_its_poses_or_its_depth_is_flagged_until_they_return(
    page, own_server, scene
):
    page.goto(f"http://{own_server.address}/")
    posed, losses = scene.posed(((3, 4, 0), (0, 0, 0, 1))), page.locator(".losses li")
    no_readings = replace(posed, depth=scene.depth_mm * 0, scale=0.001)
    with own_server.client("rover") as client:
        for frame, words in ((scene.frame(), "poses"), (no_readings, "measures any ground")):
            client.classify(posed)
            expect(losses).to_have_count(0)
            client.classify(frame)
            expect(losses).to_contain_text(words)


def test_a_node_that_hangs_is_told_wherever_the_page_is_scrolled(page, own_server):
    page.set_viewport_size({"width": 390, "height": 400})
    page.goto(f"http://{own_server.address}/")
    with driving(own_server):
        expect_pictures(page)
    page.locator(".memory").scroll_into_view_if_needed()
    own_server.process.send_signal(signal.SIGSTOP)
    expect(page.locator("#connection")).to_contain_text("not answering")
    expect(page.locator("#connection")).to_be_in_viewport(ratio=1)
    expect(page.locator("header")).not_to_be_in_viewport()
    expect(page.locator(".state")).to_have_text("Unknown")
    expect(page.locator("[data-text=rate]")).to_have_text("\N{EN DASH}")
    expect(page.locator(".canvas").first).not_to_have_css("filter", "none")
    own_server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#connection")).to_be_hidden()
    expect(page.locator(".state")).to_contain_text("Stale")


def test_a_silent_robot_stays_behind_the_live_ones_though_the_tab_was_hidden(page, own_server):
    page.goto(f"http://{own_server.address}/")
    with driving(own_server, robot="alpha"):
        expect_pictures(page)
    page.evaluate(HIDE, True)
    time.sleep(4)
    with driving(own_server, robot="bravo"):
        page.evaluate(HIDE, False)
        expect(page.locator(".robot h3")).to_have_text(["bravo", "alpha"])
    alpha = card_of(page, "alpha")
    expect(alpha.locator(".state")).to_contain_text("Stale: silent for")
    expect(alpha.locator("[data-text=rate]")).to_have_text("0.0")
    expect_pictures(alpha)
    expect(alpha.locator("figure:not(.old)")).to_have_count(0)
    expect(page.locator("#no-robots")).to_be_hidden()


def test_a_slow_robot_is_live_between_its_frames(page, own_server):
    page.goto(f"http://{own_server.address}/")
    with driving(own_server, every_s=4.5):
        expect(page.locator("[data-text=rate]")).to_have_text("0.2")
        time.sleep(3.5)
        assert page.inner_text(".state") == "Live"
        assert page.inner_text("[data-text=rate]") == "0.2"


def test_a_gap_is_no_part_of_the_rate(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    with own_server.client() as client:
        client.classify(scene.frame())
        expect(page.locator(".state")).to_contain_text("Stale")
        started = time.monotonic()
        for _ in range(3):
            client.classify(scene.frame())
        least = 2 / (time.monotonic() - started)
    shown = "() => Number(document.querySelector('[data-text=rate]').textContent)"
    assert page.wait_for_function(shown).json_value() >= round(least, 1)
