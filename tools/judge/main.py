"""Checks a server from outside, through gRPC alone, beside the baseline in peer.py."""

import argparse
import importlib
import shlex
import sys
from pathlib import Path

import grpc
from bench import Bench
from server import PEER

HERE = Path(__file__).resolve().parent
CHECKS = sorted(path.stem for path in (HERE / "checks").glob("*.py"))


def main() -> int:
    parser = argparse.ArgumentParser(prog="judge", description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument(
        "--server",
        default="target/release/farfield serve",
        help="a command that takes --listen and --data-dir, or 'peer' (default: %(default)s)",
    )
    parser.add_argument("--data", type=Path, required=True, help="laid out as README.md says")
    parser.add_argument("--seed", type=int, default=0, help="picks frames, sizes and patches")
    args = parser.parse_args()

    command = PEER if args.server == "peer" else shlex.split(args.server)
    bench = Bench(command, args.data, args.seed)
    try:
        importlib.import_module(f"checks.{args.check}").run(bench)
    except grpc.RpcError as error:
        bench.expect(False, f"a call failed: {error.code().name}: {error.details()}")
    except OSError as error:
        bench.expect(False, str(error))
    print(bench.summary())
    return 1 if bench.short else 0


if __name__ == "__main__":
    sys.exit(main())
