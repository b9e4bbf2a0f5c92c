from typing import Any

Message = Any
"""A ROS message, from whichever library."""


def stamp_ns(message: Message) -> int:
    stamp = message.header.stamp
    if hasattr(stamp, "nsecs"):  # rospy
        return int(stamp.secs) * 10**9 + int(stamp.nsecs)
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def frame_name(message: Message) -> str:
    # ROS 1 allows a leading slash, which tf2 ignores.
    return str(message.header.frame_id).lstrip("/")


def lettered(message: Message, letter: str) -> Any:
    """A field that ROS 1 spells in capitals, such as CameraInfo's `k`."""
    return getattr(message, letter if hasattr(message, letter) else letter.upper())
