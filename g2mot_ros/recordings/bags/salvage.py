"""Reads MCAP and ROS 1 files from the front, for when the index at the end is missing. rosbags needs that index.

Each scan fills `topics` as it meets them, and ends with an exception where the file is damaged.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import SEEK_END, BytesIO
from pathlib import Path
from typing import BinaryIO, TypeAlias

from rosbags.rosbag1.reader import Header, RecordType, normalize, read_uint32
from rosbags.rosbag2.storage_mcap import read_string
from rosbags.typesys.msg import normalize_msgtype

from g2mot_ros.recordings.bags.limits import MAX_RECORD_BYTES, check_record, unpacked

Message: TypeAlias = tuple[str, int, bytes]  # topic, time of receipt in nanoseconds, serialised message

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15  # MCAP's opcodes


@dataclass
class Topic:
    """What a bag says of one topic."""

    name: str
    kind: str  # such as sensor_msgs/msg/Image
    definition: str  # empty where the bag has none
    encoding: str  # cdr or ros1
    count: int = 0


def scan_mcap(path: Path, topics: dict[str, Topic]) -> Iterator[Message]:
    schemas: dict[int, tuple[str, str]] = {}
    channels: dict[int, str] = {}
    with path.open("rb") as file:
        file.seek(8)
        for opcode, record in _mcap_records(file):
            (key,) = struct.unpack("<H", record.read(2))
            if opcode == _SCHEMA:
                kind, _, definition = (read_string(record) for _ in range(3))
                schemas[key] = kind, definition
            elif opcode == _CHANNEL:
                kind, definition = schemas.get(struct.unpack("<H", record.read(2))[0], ("", ""))
                name = channels[key] = read_string(record)
                topics.setdefault(name, Topic(name, kind, definition, read_string(record)))
            else:
                _, time_ns, _ = struct.unpack("<IQQ", record.read(20))
                yield channels[key], time_ns, record.read()


def _mcap_records(file: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    """The schemas, channels and messages, with chunks opened. An uncompressed chunk is read as far as it goes."""
    while head := file.read(9):
        opcode, size = struct.unpack("<BQ", head)
        if opcode == _DATA_END:
            return
        body = _at_most(file, size)
        record = BytesIO(body)
        if opcode == _CHUNK:
            record.seek(28)
            compression = read_string(record)
            (packed_size,) = struct.unpack("<Q", record.read(8))
            yield from _mcap_records(BytesIO(unpacked(compression, _at_most(record, packed_size))))
        elif opcode in (_SCHEMA, _CHANNEL, _MESSAGE) and len(body) == size:
            yield opcode, record


def scan_ros1(path: Path, topics: dict[str, Topic]) -> Iterator[Message]:
    with path.open("rb") as file:
        file.readline()
        yield from _ros1_records(file, topics, {})


def _ros1_records(file: BinaryIO, topics: dict[str, Topic], connections: dict[int, str]) -> Iterator[Message]:
    """A chunk that was never closed has a size of 0, so its records, if uncompressed, are read as the file's own."""
    while file.read(1):
        file.seek(file.tell() - 1)
        header, size = Header.read(file), read_uint32(file)
        opcode, body = header.get_uint8("op"), _at_most(file, size)
        if opcode == RecordType.CHUNK:
            chunk = unpacked(header.get_string("compression"), body)
            yield from _ros1_records(BytesIO(chunk), topics, connections)
        elif opcode == RecordType.CONNECTION:
            fields = Header.read(BytesIO(struct.pack("<I", size) + body))
            name = connections[header.get_uint32("conn")] = normalize(header.get_string("topic"))
            kind = normalize_msgtype(fields.get_string("type"))
            topics.setdefault(name, Topic(name, kind, fields.get_string("message_definition"), "ros1"))
        elif opcode == RecordType.MSGDATA and len(body) == size:
            yield connections[header.get_uint32("conn")], header.get_time("time"), body


def _at_most(file: BinaryIO, size: int) -> bytes:
    """Read without trusting a damaged length, for which `read` would reserve the memory."""
    start, end = file.tell(), file.seek(0, SEEK_END)
    file.seek(start)
    if size <= end - start:
        check_record(size)
    return file.read(min(size, end - start, MAX_RECORD_BYTES))
