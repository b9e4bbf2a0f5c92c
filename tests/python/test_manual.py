"""Runs the manual's snippets against the real binary, and follows its links."""

import functools
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import tomllib
import yaml

import manual
from harness.scene import FAR_BOARD
from harness.server import BINARY, REPOSITORY, Server, free_port
from manual import FENCE, PAGES, snippets, text_of

# These install or build, need root, Docker, ROS or data, or take minutes.
# The Rust tests run grpcurl's.
ONLY_READ = re.compile(
    r"(cargo|pip|sudo|docker|cd|source|colcon|ros2|nats-server|grpcurl|python3?|tools/\S+)( |$)"
)
# What makes a long command short, if the manual leaves it unsaid.
SHORTENED = {
    "farfield eval$": "--compare methods --visit first --runs 1",
    "farfield eval --compare driving$": "--runs 1",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    manual.write_files(tmp_path / "reader")
    monkeypatch.chdir(tmp_path / "reader")
    programs = [str(BINARY.parent), str(Path(sys.executable).parent)]
    monkeypatch.setenv("PATH", os.pathsep.join(programs), prepend=os.pathsep)
    return tmp_path


@pytest.fixture
def node(folder, own_server, monkeypatch):
    monkeypatch.setenv("FARFIELD_SERVER", own_server.address)
    return own_server


def commands(script):
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    lines = (
        re.sub(r"(^|\s)#.*", "", line).strip() for line in script.replace("\\\n", "").split("\n")
    )
    # The test's own node takes the place of any that a variable names.
    return [re.sub(r"^((FARFIELD|FASTRTPS)_[A-Z]\w*=\S+ +)+", "", line) for line in lines if line]


def serve(command, data_dir):
    """On loopback, and with any fleet out of reach."""
    command = re.sub(r"--listen \S+|&$", "", command)
    command = re.sub(r"\w+://\S+", f"nats://127.0.0.1:{free_port()}", command)
    return Server(data_dir, *shlex.split(command)[2:])


def run(command):
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", command], capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("page", snippets("sh"))
def test_commands_run(page, folder, node, monkeypatch):
    manual.teach(node)
    for number, script in enumerate(snippets("sh")[page]):
        data_dir = folder / f"data-{number}"
        monkeypatch.setenv("FARFIELD__DATA_DIR", str(data_dir))
        for command in commands(script):
            if ONLY_READ.match(command):
                paths = re.findall(
                    r"(?<![\w/])(?:\./)?((?:crates|deploy|examples|proto|tools)/[\w./-]+)", command
                )
                assert all((REPOSITORY / path).exists() for path in paths), command
            elif command.startswith("farfield serve"):
                with serve(command, data_dir) as server:
                    assert server.process.poll() is None
            else:
                assert command.startswith("farfield"), (
                    f"{command}: run it here, or add it to ONLY_READ"
                )
                flags = [flags for long, flags in SHORTENED.items() if re.match(long, command)]
                run(" ".join([command, *flags]))


def run_python(page):
    names = manual.names()
    with ExitStack() as opened:
        opened.callback(lambda: "client" in names and names["client"].close())
        for code in snippets("python")[page]:
            exec(compile(code, page, "exec"), names)
    return names


@pytest.mark.parametrize("page", snippets("python"))
def test_python_runs(page, node):
    run_python(page)
    with node.client() as client:
        assert client.list_memories().memories, "no frame reached the node"


def test_the_first_route_goes_round_a_board_that_range_has_not_seen(node, capsys):
    names = run_python("docs/getting-started.md")
    assert "The camera is 1.2 m above the ground." in capsys.readouterr().out
    route = np.array(names["route"])
    assert np.abs(route[[0, -1]] - [(0, 0), (30, -6)]).max() < 0.5
    assert np.linalg.norm(route - FAR_BOARD, axis=1).min() > 1.2


@pytest.mark.parametrize("page", snippets("toml"))
def test_toml_files_are_accepted(page, folder, node):
    for code in snippets("toml")[page]:
        Path("given.toml").write_text(code)
        if "focal_x_px" in tomllib.loads(code):
            run("farfield classify image.png --depth depth.png --camera given.toml")
        elif "obstacle" in tomllib.loads(code):
            run("farfield classify images --labels labels --classes given.toml")
        else:
            with Server(folder / "configured", "--config", "given.toml") as server:
                assert server.process.poll() is None


def test_rust_is_from_a_test_and_no_other_language_goes_unchecked():
    def squeezed(code):
        return re.sub(r"\s", "", code)

    tested = squeezed((REPOSITORY / "tests/it/manual.rs").read_text())
    for page in PAGES:
        for language, code in FENCE.findall(text_of(page)):
            assert language in ("sh", "python", "toml", "rust", "yaml", "text"), page
            assert language != "rust" or squeezed(code) in tested, page
            assert language != "yaml" or yaml.safe_load(code), page


@functools.cache
def help_of(*words):
    return subprocess.check_output([BINARY, *words, "--help"], text=True)


@pytest.mark.parametrize("page", PAGES)
def test_commands_in_sentences_have_their_flags(page):
    prose = FENCE.sub("", text_of(page))
    for words, rest in re.findall(r"`farfield((?: [a-z]+)+)(?![\w.\\/-])([^`]*)`", prose):
        for flag in re.findall(r"--[a-z-]+", rest) or ["Usage"]:
            assert flag in help_of(*words.split()), f"farfield{words}{rest}"


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (REPOSITORY / page).parent / target if target else REPOSITORY / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\((docs/[\w-]+\.md)", text_of("README.md")))
    assert linked == {page for page in PAGES if page.startswith("docs/")}
