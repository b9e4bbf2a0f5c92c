"""What the live view's tests share."""

import threading
from contextlib import contextmanager, suppress

from playwright.sync_api import expect

import farfield
from harness.scene import render


@contextmanager
def driving(server, memory="default", frame=None, every_s=0.2, **connection):
    """Streams one frame again and again, whether or not it is refused."""
    stop = threading.Event()

    def drive():
        client = farfield.Client(server.address, **connection)
        with client, client.open_stream(memory=memory) as stream:
            while not stop.is_set():
                with suppress(farfield.InvalidArgument):
                    stream.classify(frame or render().frame())
                stop.wait(every_s)

    thread = threading.Thread(target=drive)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def card_of(page, robot):
    return page.locator(".robot", has=page.get_by_role("heading", name=robot, exact=True))


def expect_pictures(within, from_above="grid"):
    for kind in ("overlay", "labels", from_above):
        expect(within.locator(f"img[data-picture={kind}]")).to_be_visible()
