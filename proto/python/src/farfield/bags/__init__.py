"""`farfield-replay`: a ROS 1 or ROS 2 bag in, an MCAP bag of the map and overlays out."""

import sys


def main() -> int:
    # pip installs the command with or without the extra that it needs.
    try:
        from farfield.bags.command import run
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error.name} is missing; install farfield with its [bags] extra")
    return run(sys.argv[1:])
