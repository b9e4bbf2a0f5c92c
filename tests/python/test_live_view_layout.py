"""Long lists, long names and small screens."""

from contextlib import ExitStack
from dataclasses import replace

from playwright.sync_api import expect

from harness.scene import render
from viewing import card_of, driving, expect_pictures

ARABIC = "روبوت"
# What sticks out of its card. A table scrolls within its own box.
OUTSIDE = """cards => cards.flatMap(card => [...card.querySelectorAll("*:not(svg *, .scroll *)")]
    .filter(part => part.getBoundingClientRect().right > card.getBoundingClientRect().right)
    .map(part => part.outerHTML))"""
# Where on the screen each part of a line starts.
LEFTS = """(line, parts) => parts.map(part => {
    const slot = [...line.children].findLast(slot => slot.textContent.includes(part));
    const range = new Range(), start = slot.textContent.indexOf(part);
    range.setStart(slot.firstChild, start);
    range.setEnd(slot.firstChild, start + part.length);
    return range.getBoundingClientRect().left;
})"""


def test_a_list_that_is_cut_says_so_and_keeps_a_paused_teacher(page, own_server):
    for n in range(66):
        frame = render(96, 72, seed=n).frame()
        with own_server.client(f"rover-{n:02}") as client:
            client.train_model(frame)
            client.classify(frame, learning="never")
    with own_server.client() as client:
        client.set_learning_paused(True, robot="rover-65")
        ids = {model.id for model in client.list_models()}
    page.goto(f"http://{own_server.address}/")
    expect(page.locator("#more-robots")).to_contain_text("64 of 66 robots")
    expect(page.locator(".memory")).to_contain_text("20 of 66 teachers")
    expect(page.locator(".memory")).to_contain_text("50 most used of 66 models")
    expect(page.locator(".teachers li", has_text="paused")).to_contain_text("rover-65")

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    model = page.locator(".memory .id").first
    model.click()
    expect(page.locator(".copied")).to_have_count(1)
    assert page.evaluate("navigator.clipboard.readText()") == model.inner_text()
    assert model.inner_text() in ids
    assert model.evaluate("id => id.offsetWidth <= id.parentElement.clientWidth")


def test_two_robots_fit_a_laptop_and_nothing_leaves_a_phone(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    names, frame = ("rover", "w" * 64), scene.posed(((0, 0, 0), (0, 0, 0, 1)))
    with ExitStack() as robots:
        for name in names:
            robots.enter_context(driving(own_server, name, frame, robot=name))
        for name in names:
            expect_pictures(card_of(page, name), "map")
        for name in names:
            expect(card_of(page, name)).to_be_in_viewport(ratio=1)
            assert card_of(page, name).locator(".above .canvas").bounding_box()["width"] > 350
        expect(page.locator(".memory")).to_have_count(2)
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.locator("article").evaluate_all(OUTSIDE) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_right_to_left_name_reorders_nothing_beside_it(page, own_server, scene):
    page.goto(f"http://{own_server.address}/")
    with driving(own_server, ARABIC, replace(scene.frame(), frame_name=ARABIC), robot=ARABIC):
        expect_pictures(page)
    for line, parts in (
        (".cameras figcaption", [ARABIC, "320", "240"]),
        (".teachers li", [ARABIC, "taught", "1"]),
    ):
        lefts = page.locator(line).first.evaluate(LEFTS, parts)
        assert lefts == sorted(lefts)
