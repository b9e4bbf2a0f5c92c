"""Opens a recording, whatever its name and however it ended."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from rosbags.highlevel import AnyReader, AnyReaderError

from farfield.bags.messages import TYPES
from farfield.bags.salvage import salvage
from farfield.errors import InvalidArgument
from farfield.ros._message import Message

_SUFFIXES = (".mcap", ".db3", ".bag", ".active")


@contextmanager
def open_recording(paths: Sequence[Path], beside: Path) -> Iterator[AnyReader]:
    """What can be saved of a file that was cut off goes to a temporary folder in `beside`."""
    with TemporaryDirectory(prefix=".farfield-", dir=beside) as scratch:
        parts: list[Path] = []
        for path in paths:
            parts += _readable(path, Path(scratch) / str(len(parts)))
        with AnyReader(parts, default_typestore=TYPES) as reader:
            yield reader


def read(reader: AnyReader, topics: Iterable[str]) -> Iterator[tuple[str, int, Message]]:
    """Each message with its topic and the time at which it was recorded."""
    wanted = set(topics)
    # With no connections, the reader would give every message.
    if connections := [each for each in reader.connections if each.topic in wanted]:
        for connection, recorded_ns, data in reader.messages(connections):
            # Given bytes, it would copy a whole image to drop four bytes of header.
            message = reader.deserialize(cast(bytes, memoryview(data)), connection.msgtype)
            yield connection.topic, recorded_ns, message


def named(reader: AnyReader, name: str, types: Sequence[str], role: str) -> str:
    for topic, about in reader.topics.items():
        if topic.strip("/") == name.strip("/") and about.msgtype in types and about.msgcount:
            return topic
    raise choice_error(f"the bag has no {role} topic {name}; it has", listing(reader))


def listing(reader: AnyReader) -> list[str]:
    return [f"{name} ({it.msgtype}, {it.msgcount} messages)" for name, it in reader.topics.items()]


def choice_error(problem: str, lines: list[str]) -> InvalidArgument:
    return InvalidArgument("\n  ".join([f"{problem}:", *lines]))


def _readable(path: Path, scratch: Path) -> list[Path]:
    scratch.mkdir()
    if not path.is_dir():
        return [_readable_file(path, scratch / "saved")]
    # The reader takes whatever is named *.bag for ROS 1's.
    alias = scratch / "folder"
    alias.symlink_to(path.resolve())
    files = sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES and file.is_file())
    if not (any(map(_has_journal, files)) or _fault(alias)):
        return [alias]
    if not files:
        raise InvalidArgument(f"cannot read {path} as a bag: it has no .mcap, .db3 or .bag file")
    # A split recording's last file may have been cut off before its first message.
    parts, faults = [], []
    for index, file in enumerate(files):
        try:
            parts.append(_readable_file(file, scratch / f"saved-{index}"))
        except InvalidArgument as fault:
            faults.append(fault)
    if not parts:
        raise faults[0]
    for each in faults:
        print(f"Left out: {each}")
    return parts


def _readable_file(path: Path, copy: Path) -> Path:
    fault = "its journal is unfinished" if _has_journal(path) else _fault(path)
    if not fault:
        return path
    saved, count = salvage(path, copy)
    if not count:
        raise InvalidArgument(f"cannot read {path} as a bag: {fault}")
    print(f"{path} was cut off or damaged. Replaying the {count} messages that could be saved.")
    return saved


def _has_journal(path: Path) -> bool:
    """The reader would pass over the messages in SQLite's write-ahead log."""
    journal = path.with_name(f"{path.name}-wal")
    return journal.is_file() and journal.stat().st_size > 0


def _fault(path: Path) -> str:
    try:
        with AnyReader([path], default_typestore=TYPES):
            return ""
    except (AnyReaderError, OSError, EOFError, TypeError, ValueError, KeyError) as error:
        return str(error) or "it is damaged"
