import shutil
import subprocess
import sys
import zipfile

from harness.server import REPOSITORY
from manual import snippets

CHECK = """
import pathlib
assert pathlib.Path(farfield.__file__).is_relative_to(pathlib.Path.cwd())
assert len(route) > 60
"""


def test_a_wheel_built_from_the_source_archive_plans_a_route_outside_the_checkout(
    own_server, tmp_path, monkeypatch
):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, REPOSITORY / "proto/python"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert (tmp_path / "farfield/py.typed").exists()
    assert (tmp_path / "farfield/v1/frame_pb2.pyi").exists()
    assert "Permission" in next(tmp_path.glob("*.dist-info/licenses/LICENSE-MIT")).read_text()

    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    monkeypatch.setenv("FARFIELD_SERVER", own_server.address)
    job = "".join([*snippets("python")["docs/getting-started.md"], CHECK])
    subprocess.run([sys.executable, "-c", job], cwd=tmp_path, check=True)
