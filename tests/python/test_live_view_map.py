"""The live view's picture from above, read as a person would read it."""

import math
import re
import subprocess
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from harness.scene import FAR_BOARD, NEAR_BOARD
from harness.server import BINARY
from viewing import card_of, driving, expect_pictures

NORTH = (0, 0, 0.7071, 0.7071)

# The robot's place on the screen, and pixels for each metre by the first ring and its label.
SCALE = """figure => {
    const ring = figure.querySelector(".ring").getBoundingClientRect();
    const metres = parseFloat(figure.querySelector(".range").textContent);
    return [ring.x + ring.width / 2, ring.y + ring.height / 2, ring.width / 2 / metres];
}"""
# The legend's entry that is nearest in colour to a place on the screen.
MEANING = """(figure, [x, y]) => {
    const image = figure.querySelector("img"), box = image.getBoundingClientRect();
    const canvas = new OffscreenCanvas(box.width, box.height).getContext("2d");
    canvas.imageSmoothingEnabled = false;
    canvas.drawImage(image, 0, 0, box.width, box.height);
    const seen = canvas.getImageData(x - box.x, y - box.y, 1, 1).data;
    const gap = (key) => Math.hypot(...getComputedStyle(key).backgroundColor.match(/\\d+/g)
        .map((value, channel) => value - seen[channel]));
    return [...document.querySelectorAll(".legend i")].sort((a, b) => gap(a) - gap(b))[0].className;
}"""


def on_screen(figure, ahead_m, left_m):
    """For a robot that faces up the page."""
    x, y, px_per_m = figure.evaluate(SCALE)
    return [x - left_m * px_per_m, y - ahead_m * px_per_m]


def meanings(figure, ahead_m, left_m, within_m=0):
    offsets_m = [n / 8 for n in range(-int(8 * within_m), int(8 * within_m) + 1)]
    along_ray = [(ahead_m + off, left_m * (1 + off / ahead_m)) for off in offsets_m]
    return {figure.evaluate(MEANING, on_screen(figure, *place)) for place in along_ray}


@pytest.mark.parametrize("kind", ["map", "grid"])
def test_the_rings_give_an_obstacles_range_and_the_legend_how_it_is_known(
    page, own_server, scene, kind
):
    page.goto(f"http://{own_server.address}/")
    frame = scene.posed(((457_000, 5_428_000, 0), NORTH)) if kind == "map" else scene.frame()
    with driving(own_server, robot="rover", frame=frame):
        expect_pictures(page, kind)
    expect(page.locator(".state")).to_contain_text("Stale")
    figure = page.locator(".above figure")
    assert figure.bounding_box()["width"] > 500
    assert "measured-obstacle" in meanings(figure, *NEAR_BOARD, within_m=0.5)
    assert "predicted-obstacle" in meanings(figure, *FAR_BOARD, within_m=3)
    assert meanings(figure, 4.5, -1.5) == {"measured-ground"}
    assert meanings(figure, 14, 0) == {"predicted-ground"}
    assert meanings(figure, 1, 6) == {"unknown"}

    arrow = figure.locator(".arrow").bounding_box()
    x, y = on_screen(figure, 0, 0)
    assert (
        math.dist((arrow["x"] + arrow["width"] / 2, arrow["y"] + arrow["height"] / 2), (x, y)) < 3
    )
    assert y - arrow["y"] > arrow["height"] / 2
    page.mouse.move(*on_screen(figure, *FAR_BOARD))
    range_m = float(figure.locator("output").inner_text().split()[0])
    assert range_m == pytest.approx(math.hypot(*FAR_BOARD), abs=0.3)


@pytest.mark.parametrize("kind", ["map", "grid"])
def test_ground_that_another_robot_found_difficult_has_its_own_colour(
    page, own_server, scene, kind
):
    with own_server.client("scout") as scout:
        for n in range(24):
            frame = scene.posed(((0, 0.5 * n, 0), NORTH), stamp_ns=(n + 1) * 10**9)
            scout.classify(replace(frame, difficulty=0.8))
    page.goto(f"http://{own_server.address}/")
    card = card_of(page, "follower")
    frame = scene.posed(((0, 0, 0), NORTH)) if kind == "map" else scene.frame()
    with driving(own_server, robot="follower", frame=frame):
        expect_pictures(card, kind)
    expect(card.locator(".state")).to_contain_text("Stale")
    figure = card.locator(".above figure")
    assert meanings(figure, 4.5, -1.5) == {"difficult"}
    assert "measured-obstacle" in meanings(figure, *NEAR_BOARD, within_m=0.5)


def test_the_demo_shows_only_live_robots_each_with_its_map(page, tmp_path):
    command = [BINARY, "demo", "--keep-driving", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            invitation = next(line for line in demo.stderr if "Watch them at" in line)
            page.goto(re.search(r"http://[\d.:]+", invitation)[0])
            expect(page.locator(".robot .state")).to_have_text(["Live"] * 3)
            expect_pictures(page.locator(".robot").first, "map")
        finally:
            demo.kill()


def test_the_track_leads_to_the_robot_and_ends_with_its_map(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    track = page.locator(".track")
    with own_server.client("rover") as client:
        for east_m, north_m in ((0, 0), (0, 2), (1, 4)):
            client.classify(scene.posed(((east_m, north_m, 0), NORTH)))
        expect(track).to_have_attribute("points", "-1,4 -1,2 0,0 0,0")
        client.classify(scene.posed(((500, 0, 0), NORTH)))
        expect(track).to_have_attribute("points", "0,0 0,0")


def test_any_picture_is_enlarged_by_a_click_or_a_key(page, own_server):
    page.goto(f"http://{own_server.address}/")
    with driving(own_server):
        expect_pictures(page)
        for figure in page.locator("figure").all():
            canvas = figure.locator(".canvas")
            figure.click()
            expect(canvas).to_be_in_viewport(ratio=1)
            assert canvas.bounding_box()["height"] > 700
            page.keyboard.press("Escape")
            assert canvas.bounding_box()["height"] < 700
        figure.press("Enter")
        assert canvas.bounding_box()["height"] > 700
