"""The report of `farfield eval`, in headless Chromium."""

import json
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

import farfield
from harness.scene import render
from harness.server import BINARY
from manual import write_drive

COLOUR_AT = """(image, [x, y]) => {
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(x, y, 1, 1).data.slice(0, 3)];
}"""
OVERLAPS = """names => names.map(name => name.getBoundingClientRect()).flatMap((a, n, all) =>
    all.slice(n + 1).filter(b =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)).length"""


def evaluate(page, drives, *flags):
    """Opens the report, and returns the default method's row of means."""
    report = drives / "report.html"
    command = [BINARY, "eval", drives, "--visit=first", "--runs=1", "--json", "--report", report]
    printed = subprocess.check_output([*command, *flags], text=True)
    page.goto(report.as_uri())
    return json.loads(printed.splitlines()[0])


def bars(page, title):
    """Each name's percentages, with None for a bar that has too few pixels."""
    chart = page.locator(".bars", has_text=title).first
    groups = chart.locator(".name + div").all_inner_texts()
    values = [[float(x[:-1]) if "%" in x else None for x in group.split("\n")] for group in groups]
    return dict(zip(chart.locator(".name").all_inner_texts(), values, strict=True))


def relabel(drive, change):
    scene = render(160, 120)
    labels = scene.truth.copy()
    change(labels, scene.depth_m)
    for path in (drive / "labels").iterdir():
        cv2.imwrite(str(path), labels)
    return labels != scene.truth


def test_it_leads_with_how_often_and_where_an_obstacle_is_called_ground(page, tmp_path):
    def hide_an_obstacle(labels, depth_m):
        # It looks just like the grass, and its foot is about 17 m away.
        labels[:, 72:90][(depth_m[:, 72:90] > 15.5) & (depth_m[:, 72:90] < 100)] = farfield.OBSTACLE

    write_drive(tmp_path)
    rows, columns = np.nonzero(relabel(tmp_path, hide_an_obstacle))
    row = evaluate(page, tmp_path, "--compare=methods")
    assert row["obstacles_called_ground"] > 10
    first = page.locator(".tiles p").first
    expect(first).to_contain_text(f"{row['obstacles_called_ground']:.1f}%of obstacle pixels")
    expect(first).to_be_in_viewport()
    by_distance = bars(page, "By distance")
    assert by_distance["15 to 20 m"][0] > 80
    assert by_distance["20 to 30 m"][0] < 30
    assert bars(page, "Far-field error")["Default method"] == [round(row["far_error"], 1)]

    heading = page.inner_text("details h4")
    missed, wrong = re.search(r"(\d+) obstacle pixels called ground, of (\d+)", heading).groups()
    assert int(wrong) >= int(missed) >= 0.8 * len(rows)
    marked = page.locator("figure", has_text=f"Default method: {wrong} pixels wrong")
    for picture in (marked.locator("img"), page.locator("#summary img")):
        red, green, _ = picture.evaluate(COLOUR_AT, [columns.mean(), rows.mean()])
        assert red > green + 60
        assert np.ptp(picture.evaluate(COLOUR_AT, [130, 100])) < 10
    band, whole = (marked.locator(part).bounding_box() for part in (".band", "img"))
    assert band["y"] < whole["y"] + whole["height"] * rows.mean() / 120 < band["y"] + band["height"]
    assert band["height"] < whole["height"] / 2

    assert page.locator("svg:has(.ideal)").first.locator("circle").count() == len(
        row["reliability"]
    )
    gaps = [abs(b["confidence"] - b["ground"]) * b["pixels"] / 100 for b in row["reliability"]]
    assert sum(gaps) == pytest.approx(row["calibration_error"], abs=0.01)


def test_it_explains_itself_and_long_names_have_room(page, tmp_path):
    for n in range(6):
        write_drive(tmp_path / f"2027_03_0{n}_north_field_after_rain_with_the_second_camera_{n}")
    evaluate(page, tmp_path, "--compare=methods,paper,hindsight")
    expect(page.locator("h2").first).to_have_text("How far can the map be trusted?")
    terms = page.locator("dt").all_inner_texts()
    for method in page.locator("td:first-child:has(+ .meter)").all_text_contents():
        assert re.sub(r"-\d+$", "-K", method) in terms
    for words in ("Bold type marks", "K is the number of"):
        expect(page.get_by_text(words).first).to_be_visible()
    assert page.locator(".wide:has(.meter)").first.evaluate("t => t.scrollWidth == t.clientWidth")
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".name").evaluate_all(OVERLAPS) == 0
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_drive_with_no_labels_is_said_to_be_scored_only_within_range(page, tmp_path):
    write_drive(tmp_path)
    shutil.rmtree(tmp_path / "labels")
    evaluate(page, tmp_path, "--compare=methods")
    expect(page.get_by_text("scored only as far as its sensor reaches")).to_be_in_viewport()
    assert "By distance" not in page.inner_text("#summary")


def test_the_top_of_an_obstacle_that_a_lidar_reached_is_not_scored_as_far(page, tmp_path):
    write_drive(tmp_path)
    points = render(160, 120).points
    (tmp_path / "points").mkdir()
    for frame in range(2):
        np.save(tmp_path / f"points/{frame}.npy", points[points[:, 2] < 0])
    evaluate(page, tmp_path, "--compare=methods", "--sensor=points")
    by_distance = bars(page, "By distance")
    assert by_distance.get("0 to 10 m", [None])[0] is None
    assert by_distance["20 to 30 m"][0] is not None
