"""The real binary, or the peer, serving on a free loopback port."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import farfield

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("FARFIELD_BIN", REPOSITORY / "target/release/farfield")).resolve()
_FOR_WEIGHTS = re.compile(r"HOME|XDG_CACHE_HOME|HF_.*|SSL_CERT_.*|.*_PROXY", re.IGNORECASE)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def processor_s(pid: int) -> float:
    """Of all a process's threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2)


class Server:
    def __init__(
        self, data_dir: Path, *flags: str, binary: Path = BINARY, **environment: str
    ) -> None:
        if not binary.is_file():
            raise FileNotFoundError(f"{binary}: run `cargo build --release`, or set FARFIELD_BIN")
        self.data_dir = data_dir
        self.binary = binary
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.certificate = data_dir / "access/cert.pem"
        self._command = [str(binary), "serve", "--listen", self.address, *flags]
        self._environment = {"FARFIELD__DATA_DIR": str(data_dir), "FARFIELD__LOG": "warn"}
        if binary == BINARY:  # An earlier release may not know this setting.
            # So that a lesson's result does not depend on how busy the machine is.
            self._environment["FARFIELD__LIMITS__STORE_WAIT_MS"] = "60000"
        # Where the encoder's weights are kept, and how to fetch them.
        self._environment |= {k: v for k, v in os.environ.items() if _FOR_WEIGHTS.fullmatch(k)}
        self._environment.update(environment)

    def secure(self, robot: str, *rights: str) -> str:
        """Returns a new token. The first must be made before `start`."""
        command = [str(BINARY), "secure", "--robot", robot, *rights]
        done = subprocess.run(command, env=self._environment, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def start(self) -> "Server":
        self.process = subprocess.Popen(self._command, env=self._environment)
        deadline = time.monotonic() + 30
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.01)
        self.stop(signal.SIGKILL)
        raise RuntimeError(f"the server did not start: {self._command}")

    def client(self, robot: str = "") -> farfield.Client:
        """For an open node, whatever token and certificate the environment names."""
        return farfield.Client(self.address, robot=robot, token="", ca="")

    def processor_s(self) -> float:
        return processor_s(self.process.pid)

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self) -> "Server":
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop(signal.SIGKILL)


class Peer(Server):
    def __init__(self, data_dir: Path) -> None:
        super().__init__(data_dir, PYTHONPATH=str(REPOSITORY / "tools"))
        self._command = [sys.executable, "-m", "harness.peer", self.address, str(data_dir)]
