"""The live view in headless Chromium."""

import functools
import http.server
import shutil
import signal
import threading
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

import farfield
from harness.scene import NEAR_BOARD, render
from harness.server import Server, free_port

MARKUP = "<img src=x onerror=alert(1)>&#;"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on the PATH"
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP rebound.test 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*flags, "--no-proxy-server"])


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        yield page
    assert not faults


@contextmanager
def driving(server, memory="default", frame=None, **connection):
    stop = threading.Event()

    def drive():
        with farfield.Client(server.address, **connection) as client:
            while not stop.wait(0.1):
                client.classify(frame or render().frame(), memory=memory)

    thread = threading.Thread(target=drive)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def expect_pictures(page, from_above="grid"):
    for kind in ("overlay", "labels", from_above):
        picture = page.locator(f".robot img[data-picture={kind}]")
        expect(picture).not_to_have_js_property("naturalWidth", 0)
        expect(picture).to_be_visible()


def test_it_shows_robots_memories_and_the_fleet_from_this_node_alone(page, own_server):
    requested = []
    page.on("request", lambda request: requested.append(request.url.removeprefix("blob:")))
    page.goto(f"http://{own_server.address}/")
    expect(page.locator("#no-robots")).to_be_visible()
    expect(page.locator("#fleet")).to_contain_text("No fleet")
    with driving(own_server, robot="rover-1"):
        expect_pictures(page)
        expect(page.locator(".robot [data-text=name]")).to_have_text("rover-1")
        expect(page.locator("[data-text=rate]")).not_to_have_text("0.0")
        expect(page.locator("[data-text=latency]")).not_to_have_text("0.0")
        expect(page.locator("[data-text=lesson]")).to_have_text("Nothing new")
        expect(page.locator("[data-text=reason]")).not_to_be_empty()
        expect(page.locator(".memory [data-text=teachers]")).to_have_text("Taught by rover-1 (1)")
        expect(page.locator(".memory meter")).not_to_have_js_property("value", 0)
    assert all(url.startswith(f"http://{own_server.address}/") for url in requested)

    own_server.stop(signal.SIGKILL)
    expect(page.locator("#problems")).to_contain_text("cannot be reached")
    own_server.start()
    expect(page.locator("#problems")).to_be_empty()


COLOUR_AT = """(image, [east_m, north_m]) => {
    const canvas = new OffscreenCanvas(100 * 4, 100 * 4).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return [...canvas.getImageData(200 + 4 * east_m, 199 - 4 * north_m, 1, 1).data.slice(0, 3)];
}"""


def test_a_robot_with_poses_is_shown_on_its_map(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    facing_north = ((457_000, 5_428_000, 0), (0, 0, 0.7071, 0.7071))
    with driving(own_server, robot="rover", frame=scene.posed(facing_north)):
        expect_pictures(page, "map")
    expect(page.locator("[data-text=map]")).to_have_text("Map, 100 m")
    expect(page.locator("img[data-picture=grid]")).to_be_hidden()

    def colour(*place_m):
        return page.locator("img[data-picture=map]").evaluate(COLOUR_AT, list(place_m))

    assert colour(0, 0) == colour(0, 1) == [255] * 3
    assert colour(1.5, 4.5)[1] > 100 > colour(1.5, 4.5)[0]
    assert max(colour(0, -9)) < 20
    assert any(colour(-NEAR_BOARD[1], NEAR_BOARD[0] + off)[0] > 200 for off in (-0.25, 0, 0.25))


def test_a_fleet_out_of_reach_is_shown(page, tmp_path):
    with Server(tmp_path, "--fleet", f"nats://127.0.0.1:{free_port()}") as server:
        page.goto(f"http://{server.address}/")
        expect(page.locator("#fleet")).to_contain_text("Fleet offline")


def test_names_stay_text(page, own_server):
    page.goto(f"http://{own_server.address}/")
    with driving(own_server, memory=MARKUP, robot=MARKUP):
        expect_pictures(page)
        for slot in (".robot [data-text=name]", ".memory [data-text=name]", "[data-text=robot]"):
            expect(page.locator(slot)).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(4)


def test_nothing_is_kept_while_nobody_looks(page, own_server, scene):
    def robots():
        return page.request.get(f"http://{own_server.address}/api/robots").json()["robots"]

    with farfield.Client(own_server.address) as client:
        client.classify(scene.frame())
        assert robots() == []
        client.classify(scene.frame())
        assert len(robots()) == 1


def test_a_token_shows_only_the_memories_that_it_may_read(page, tmp_path):
    server = Server(tmp_path)
    viewer, rover = server.secure("viewer", "--read", "open"), server.secure("rover")
    connection = {"token": rover, "ca": server.certificate}
    closed = driving(server, "closed", render().posed(((0, 0, 0), (0, 0, 0, 1))), **connection)
    with server, driving(server, "open", **connection), closed:
        page.goto(f"https://{server.address}/")
        page.fill("#token", "ff_wrong")
        page.press("#token", "Enter")
        expect(page.locator("#problems")).to_contain_text("does not know that token")
        expect(page.locator("#content")).to_be_hidden()
        page.fill("#token", viewer)
        page.press("#token", "Enter")
        expect_pictures(page)
        expect(page.locator(".memory [data-text=name]")).to_have_text(["open"])
        assert "closed" not in page.inner_text("body")
        assert viewer not in page.url + page.content()

        def status(path, **headers):
            return page.request.get(f"https://{server.address}/{path}", headers=headers).status

        picture = "api/picture?memory=closed&robot=rover&kind=overlay"
        assert {status(path) for path in ("api/robots", "api/memories", "metrics", picture)} == {
            401
        }
        for path in (picture, picture.replace("overlay", "map")):
            assert status(path, authorization=f"Bearer {viewer}") == 403
            assert status(path, authorization=f"Bearer {rover}") == 200


@pytest.fixture
def other_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


FETCH = "url => fetch(url).then(reply => reply.ok, () => false)"
EMBED = """([tag, src]) => new Promise(done => document.body.append(Object.assign(
    document.createElement(tag), {src, onload: () => done(true), onerror: () => done(false)})))"""


def test_another_site_in_the_same_browser_reads_nothing(page, own_server, other_site):
    node = f"http://{own_server.address}"
    picture = "/api/picture?memory=default&robot=rover&kind=overlay"
    paths = ("/api/robots", "/api/memories", "/metrics", picture)
    page.goto(node)
    with driving(own_server, robot="rover"):
        expect_pictures(page)
        assert all(page.evaluate(FETCH, node + path) for path in paths)

        other = page.context.new_page()
        other.goto(other_site)
        assert not any(other.evaluate(FETCH, node + path) for path in paths)
        assert not other.evaluate(EMBED, ["img", node + picture])
        other.evaluate(EMBED, ["iframe", node])
        assert other.frames[1].locator("#robots").count() == 0

        # A site whose own name has been pointed at loopback is the same origin as the node.
        other.goto(f"http://rebound.test:{own_server.port}/")
        assert not any(other.evaluate(FETCH, path) for path in paths)
