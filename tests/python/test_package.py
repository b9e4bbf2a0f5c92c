import subprocess
import sys
import zipfile

from harness.server import REPOSITORY

JOB = """
import sys, numpy, farfield
assert farfield.__file__.startswith(sys.argv[2])
frame = farfield.Frame(farfield.bgr(numpy.zeros((48, 64, 3), "uint8")))
print(farfield.Client(sys.argv[1]).classify(frame).ground.shape)
"""


def test_a_wheel_built_from_the_source_archive_works_outside_the_checkout(server, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, REPOSITORY / "proto/python"], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path)
    assert (tmp_path / "farfield/py.typed").exists()
    assert (tmp_path / "farfield/v1/frame_pb2.pyi").exists()
    assert "Permission" in next(tmp_path.glob("*.dist-info/licenses/LICENSE-MIT")).read_text()
    job = [sys.executable, "-c", JOB, server.address, tmp_path]
    assert subprocess.check_output(job, cwd=tmp_path, text=True) == "(48, 64)\n"
