"""Reads a recording that has no index, as after a power loss, from its start up to the damage."""

import bz2
import io
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
from mcap import records
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2

from farfield.bags.messages import READ, TYPES

_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESS: dict[bytes, Callable[[bytes], bytes]] = {
    b"bz2": bz2.decompress,
    b"lz4": lz4.frame.decompress,
}


class Topic(NamedTuple):
    name: str
    kind: str
    definition: str = ""
    md5sum: str = ""


Rows = Iterator[tuple[Topic, int, bytes]]


def salvage(path: Path, copy: Path) -> tuple[Path, int]:
    """Copies the messages that replay reads to a whole bag. Returns its path, and their count."""
    with path.open("rb") as file:
        is_ros1 = file.read(len(_ROS1_MAGIC)) == _ROS1_MAGIC
        writer: rosbag1.Writer | rosbag2.Writer
        if is_ros1:
            copy = copy.with_suffix(".bag")
            writer, rows = rosbag1.Writer(copy), _ros1_rows(file, {})
        else:
            writer = rosbag2.Writer(copy, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP)
            rows = _sqlite_rows(path) if path.suffix == ".db3" else _mcap_rows(file)
        connections, count = {}, 0
        with writer:
            for topic, recorded_ns, data in _until_damage(rows):
                if topic.kind not in READ:
                    continue
                if topic not in connections:
                    connections[topic] = (
                        writer.add_connection(
                            topic.name, topic.kind, msgdef=topic.definition, md5sum=topic.md5sum
                        )
                        if isinstance(writer, rosbag1.Writer)
                        else writer.add_connection(topic.name, topic.kind, typestore=TYPES)
                    )
                writer.write(connections[topic], recorded_ns, data)
                count += 1
    return copy, count


def _until_damage(rows: Rows) -> Rows:
    try:
        yield from rows
    except Exception:  # Each parser and decompressor has its own errors for what is cut short.
        return


def _mcap_rows(file: BinaryIO) -> Rows:
    file.seek(0)
    kinds, topics = {}, {}
    for record in StreamReader(file, validate_crcs=False).records:
        if isinstance(record, records.Schema):
            kinds[record.id] = record.name
        elif isinstance(record, records.Channel):
            topics[record.id] = Topic(record.topic, kinds.get(record.schema_id, ""))
        elif isinstance(record, records.Message):
            yield topics[record.channel_id], record.log_time, record.data


def _sqlite_rows(path: Path) -> Rows:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        # Otherwise SQLite refuses a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        listed = database.execute("SELECT id, name, type FROM topics")
        topics = {key: Topic(name, kind) for key, name, kind in listed}
        for key, recorded_ns, data in database.execute(
            "SELECT topic_id, timestamp, data FROM messages"
        ):
            yield topics[key], recorded_ns, data


def _ros1_rows(file: BinaryIO, topics: dict[bytes, Topic]) -> Rows:
    """A record is a header and data, each after its length."""
    while file.read(1):
        file.seek(-1, io.SEEK_CUR)
        header = _fields(_sized(file))
        if header["op"] == _CHUNK and header["compression"] == b"none":
            # Its records follow. The last chunk's length was never filled in.
            file.read(4)
            continue
        data = _sized(file)
        if header["op"] == _CHUNK:
            yield from _ros1_rows(io.BytesIO(_DECOMPRESS[header["compression"]](data)), topics)
        elif header["op"] == _CONNECTION:
            about = {key: value.decode() for key, value in _fields(data).items()}
            kind, definition = about["type"].replace("/", "/msg/"), about["message_definition"]
            topics[header["conn"]] = Topic(
                header["topic"].decode(), kind, definition, about["md5sum"]
            )
        elif header["op"] == _MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield topics[header["conn"]], seconds * 10**9 + nanoseconds, data


def _fields(header: bytes) -> dict[str, bytes]:
    file, fields = io.BytesIO(header), {}
    while file.tell() < len(header):
        name, _, value = _sized(file).partition(b"=")
        fields[name.decode()] = value
    return fields


def _sized(file: BinaryIO) -> bytes:
    (size,) = struct.unpack("<I", file.read(4))
    if len(data := file.read(size)) < size:
        raise EOFError
    return data
