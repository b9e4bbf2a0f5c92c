"""Generates `farfield.v1` from the .proto files at every build, so that it cannot go stale."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# A pool of our own lets a program also load stubs that it generated itself.
PACKAGE = '''"""Messages of the gRPC API, generated from proto/farfield/v1."""

from google.protobuf.descriptor_pool import DescriptorPool

POOL = DescriptorPool()
'''

# protoc's own modules refuse any protobuf older than protoc, and robots run old ones.
# This is the form that protoc wrote up to release 25, which later runtimes still load.
MODULE = """from google.protobuf.internal import builder

from . import {imports}

DESCRIPTOR = POOL.AddSerializedFile({descriptor!r})
builder.BuildMessageAndEnumDescriptors(DESCRIPTOR, globals())
builder.BuildTopDescriptorsAndMessages(DESCRIPTOR, __name__, globals())
"""


def generate(protos: Path, source: Path) -> None:
    package = source / "farfield/v1"
    shutil.rmtree(package, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        descriptors = Path(scratch, "descriptors")
        subprocess.run(
            [
                *(sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={protos}"),
                *(f"--descriptor_set_out={descriptors}", f"--mypy_out=quiet:{source}"),
                *sorted(protos.glob("farfield/v1/*.proto")),
            ],
            env={
                **os.environ,
                "PATH": os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)]),
            },
            check=True,
        )
        files = FileDescriptorSet.FromString(descriptors.read_bytes()).file
    (package / "__init__.py").write_text(PACKAGE)
    for file in files:
        imports = ", ".join(["POOL", *map(module_name, file.dependency)])
        module = MODULE.format(imports=imports, descriptor=file.SerializeToString())
        (package / f"{module_name(file.name)}.py").write_text(module)


def module_name(proto_file: str) -> str:
    return f"{Path(proto_file).stem}_pb2"


class GenerateMessages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source distribution has no .proto files beside it, and carries what they gave.
        if not (root / "PKG-INFO").exists():
            generate(root.parent, root / "src")
