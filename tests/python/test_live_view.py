"""The live view in headless Chromium."""

import functools
import http.server
import signal
import threading

import pytest
from playwright.sync_api import expect

import farfield
from harness.scene import render
from harness.server import Server, free_port
from viewing import driving, expect_pictures

MARKUP = "<img src=x onerror=alert(1)>&#;"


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
        expect(page.locator(".teachers li")).to_have_text("rover-1 taught 1")
        expect(page.locator(".memory meter")).not_to_have_js_property("value", 0)
    assert all(url.startswith(f"http://{own_server.address}/") for url in requested)

    own_server.stop(signal.SIGKILL)
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    own_server.start()
    expect(page.locator("#connection")).to_be_hidden()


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
    expect(page.locator("img")).to_have_count(3)


def test_no_picture_is_kept_while_nobody_looks(page, own_server, scene):
    def pictures():
        (robot,) = page.request.get(f"http://{own_server.address}/api/robots").json()["robots"]
        return robot["cameras"][0]["pictures"]

    with farfield.Client(own_server.address) as client:
        client.classify(scene.frame())
        assert pictures() == []
        client.classify(scene.frame())
        assert pictures() == ["overlay", "labels", "grid"]


def sign_in(page, token):
    page.fill("#token", token)
    page.press("#token", "Enter")


def test_a_token_shows_only_the_memories_that_it_may_read(page, tmp_path):
    server = Server(tmp_path)
    viewer, rover = server.secure("viewer", "--read", "open"), server.secure("rover")
    connection = {"token": rover, "ca": server.certificate}
    closed = driving(server, "closed", render().posed(((0, 0, 0), (0, 0, 0, 1))), **connection)
    with server, driving(server, "open", **connection), closed:
        page.goto(f"https://{server.address}/")
        sign_in(page, "ff_wrong")
        expect(page.locator("#problems")).to_contain_text("does not know that token")
        expect(page.locator("#content")).to_be_hidden()
        sign_in(page, viewer)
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
        # Its pictures are not even taken while no page may see them.
        assert status(picture, authorization=f"Bearer {rover}") == 400


def test_a_token_that_reads_nothing_is_told_so_and_sees_nothing_of_the_last(page, tmp_path, scene):
    server = Server(tmp_path)
    rover, stranger = server.secure("rover"), server.secure("stranger", "--read", "elsewhere")
    idle = server.secure("idle", "--read", "withdrawn")
    tokens = tmp_path / "access/tokens.toml"
    tokens.write_text(tokens.read_text().replace('"withdrawn"', ""))
    with server, farfield.Client(server.address, token=rover, ca=server.certificate) as client:
        client.classify(scene.frame(), memory="private")
        page.goto(f"https://{server.address}/")
        sign_in(page, rover)
        expect(page.locator(".memory")).to_contain_text("private")

        page.click("#sign-out")
        page.route("**/api/memories", lambda route: route.abort())
        sign_in(page, stranger)
        expect(page.locator("#signed-in")).to_contain_text("elsewhere")
        assert "private" not in page.content()
        page.unroute("**/api/memories")
        expect(page.locator("#no-memories")).to_be_visible()
        expect(page.locator("#no-memories")).to_contain_text("This token may read only")

        page.click("#sign-out")
        sign_in(page, idle)
        expect(page.get_by_text("This token may read no memory")).to_be_visible()
        assert "Nothing has been learned" not in page.inner_text("body")
        page.click("#sign-out")
        page.reload()
        expect(page.locator("#sign-in")).to_be_visible()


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
