"""Makes one of the docs' tables of figures. tools/harness/README.md describes the data."""

import argparse
from collections.abc import Callable
from pathlib import Path

from harness.measure.accuracy import accuracy, paper
from harness.measure.difficulty import difficulty
from harness.measure.encoder import encoder
from harness.measure.hazards import hazards
from harness.measure.interfaces import SIZES, interfaces
from harness.measure.load import load, long_drive
from harness.measure.round_trip import round_trip
from harness.measure.sharing import sharing
from harness.measure.speed import pace, realtime, speed
from harness.measure.stereo import stereo


def absolute(path: str) -> Path:
    return Path(path).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/measure", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="TABLE")

    def add(table: Callable[..., None]) -> argparse.ArgumentParser:
        command = commands.add_parser(table.__name__, help=table.__doc__)
        command.set_defaults(table=table)
        return command

    on_data = {
        t: add(t) for t in (accuracy, paper, hazards, stereo, realtime, speed, sharing, difficulty)
    }
    for command in on_data.values():
        command.add_argument("--data", type=Path, required=True, metavar="DIR")
    for table in hazards, speed:
        on_data[table].add_argument("--seed", type=int, default=1)
    on_data[sharing].add_argument("--method", choices=["default", "paper"], default="default")
    command = add(interfaces)
    command.add_argument("sizes", nargs="*", default=SIZES, metavar="WIDTHxHEIGHT")
    command.add_argument("--release", type=absolute, metavar="BINARY")
    add(encoder)
    add(round_trip).add_argument("release", type=absolute, metavar="BINARY")
    add(pace)
    add(load).add_argument("--seconds", type=int, default=600)
    add(long_drive).add_argument("--kilometres", type=int, default=10)

    arguments = vars(parser.parse_args())
    try:
        arguments.pop("table")(**arguments)
    except FileNotFoundError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
