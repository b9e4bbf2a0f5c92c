import itertools
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import farfield
from farfield.bags.command import run
from harness.scene import render
from harness.server import Server

_memory_numbers = itertools.count()


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith("FARFIELD_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def own_server(tmp_path):
    """For a test that stops it, or counts what it holds."""
    with Server(tmp_path / "data") as server:
        yield server


@pytest.fixture
def client(server):
    with farfield.Client(server.address, robot="rover") as client:
        yield client


@pytest.fixture
def memory():
    return f"memory-{next(_memory_numbers)}"


@pytest.fixture
def scene():
    return render()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on the PATH"
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP rebound.test 127.0.0.1"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*flags, "--no-proxy-server"])


@pytest.fixture
def page(browser):
    faults, laptop = [], {"width": 1280, "height": 800}
    with browser.new_context(ignore_https_errors=True, viewport=laptop) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        yield page
    assert not faults


@pytest.fixture
def answer_to(client):
    """What a frame gives from an empty memory, in a form that == compares."""

    def answer(frame):
        memory = f"memory-{next(_memory_numbers)}"
        result = client.classify(frame, memory=memory, near_labels=True)
        assert result.ground_u8.any()
        arrays = (result.ground_u8, result.obstacle_u8, result.near_labels)
        return hash(b"".join(array.tobytes() for array in arrays))

    return answer


@pytest.fixture
def replay(server, memory, tmp_path, capsys):
    def replay(bag, *flags):
        common = ["--server", server.address, "--memory", memory, "-o", str(tmp_path / "out")]
        status = run([str(bag), *common, *flags])
        return status, "".join(capsys.readouterr())

    return replay
