"""One file of a bag, in any of the three formats, whole or cut short."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import decompressors

from g2mot_ros.recordings.bags.limits import MAX_RECORD_BYTES, PastLimitError, check_record, unpacked, zstd
from g2mot_ros.recordings.bags.salvage import Message, Topic, scan_mcap, scan_ros1

_MAGIC = {".mcap": b"\x89MCAP0\r\n", ".db3": b"SQLite format 3\0", ".bag": b"#ROSBAG V2.0\n"}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # no CDR message starts like this


def storage_format(path: Path) -> str | None:
    """The suffix that names a bag file's format, or None if this is not the name of one."""
    suffix = Path(path.name.lower().removesuffix(".zstd").removesuffix(".active")).suffix
    return suffix if suffix in _MAGIC else None


def _scratch(stack: ExitStack, suffix: str) -> Path:
    return Path(stack.enter_context(TemporaryDirectory(prefix="g2mot-")), f"bag{suffix}")


def _limit_chunks(reader: Any, ros1: bool) -> None:
    """rosbags would unpack a chunk of any size. MCAP's index gives the sizes, and ROS 1's does not."""
    if ros1:
        limited = {plain: partial(unpacked, name) for name, plain in decompressors.items()}
        for place, chunk in reader.chunks.items():
            check_record(chunk.datasize)
            reader.chunks[place] = chunk._replace(decompressor=limited[chunk.decompressor])
    else:
        for chunk in reader.storage.chunks:
            check_record(chunk.uncompressed_size)


class Storage:
    """Its files stay open until `stack` closes. `damaged` is set as soon as some part is found to be missing."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.damaged = False
        self.topics: dict[str, Topic] = {}
        self._read: Callable[[Collection[str]], Iterator[Message]]
        form = storage_format(path) or ""
        plain = self._decompressed(stack, form) if path.suffix.lower() == ".zstd" else path
        with plain.open("rb") as file:
            start = file.read(len(_MAGIC[form]))
        if not _MAGIC[form].startswith(start):
            raise ValueError(f"{path} is not a {form} bag: it starts with {start!r}")
        if form == ".db3":
            self._open_database(self._whole_pages(plain, stack), stack)
        else:
            self._open_indexed(plain, stack, ros1=form == ".bag")

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """Those topics' messages in the order recorded, up to the first that cannot be read."""
        if not self.topics.keys() & topics:
            return
        with self._up_to_damage():
            for topic, time_ns, data in self._read(topics):
                yield topic, time_ns, unpacked("zstd", data) if data[:4] == _ZSTD_MAGIC else data

    @contextmanager
    def _up_to_damage(self) -> Iterator[None]:
        try:
            yield
        except PastLimitError as error:
            raise PastLimitError(f"{self.path}: {error}") from None
        except Exception:  # damage surfaces as the error of whichever decompressor or parser meets it
            self.damaged = True

    def _decompressed(self, stack: ExitStack, form: str) -> Path:
        plain = _scratch(stack, form)
        with zstd.open(self.path, "rb") as packed, plain.open("wb") as file:
            try:
                shutil.copyfileobj(packed, file)
            except (EOFError, zstd.ZstdError):
                self.damaged = True
        return plain

    def _whole_pages(self, path: Path, stack: ExitStack) -> Path:
        """SQLite would fill a last page that is cut short with zeros, and hand those out as part of a message."""
        with path.open("rb") as file:
            written = int.from_bytes(file.read(18)[16:], "big")
        size, page_size = path.stat().st_size, written if written > 1 else 2**16
        if size % page_size == 0:
            return path
        self.damaged = True
        whole = shutil.copyfile(path, _scratch(stack, ".db3"))
        os.truncate(whole, size - size % page_size)
        return whole

    def _open_indexed(self, path: Path, stack: ExitStack, ros1: bool) -> None:
        try:
            reader: Any = stack.enter_context(rosbag1.Reader(path) if ros1 else rosbag2.Reader(path))
            _limit_chunks(reader, ros1)
        except Exception:  # a killed recorder leaves no index; only a scan tells a huge chunk from a damaged length
            self._open_unindexed(path, scan_ros1 if ros1 else scan_mcap)
            return
        for each in reader.connections:
            encoding = "ros1" if ros1 else each.ext.serialization_format
            topic = self.topics.setdefault(each.topic, Topic(each.topic, each.msgtype, each.msgdef.data, encoding))
            topic.count += each.msgcount

        def read(topics: Collection[str]) -> Iterator[Message]:
            for connection, time_ns, data in reader.messages([x for x in reader.connections if x.topic in topics]):
                yield connection.topic, time_ns, data

        self._read = read

    def _open_unindexed(self, path: Path, scan: Callable[[Path, dict[str, Topic]], Iterator[Message]]) -> None:
        self.damaged = True
        self._read = lambda topics: (message for message in scan(path, {}) if message[0] in topics)
        with self._up_to_damage():
            for topic, _, _ in scan(path, self.topics):
                self.topics[topic].count += 1

    def _open_database(self, path: Path, stack: ExitStack) -> None:
        """Not through rosbags, which reads neither a write-ahead log nor a database that is cut short."""
        mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        database = stack.enter_context(closing(sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)))
        by_id: dict[int, Topic] = {}
        try:
            database.execute("PRAGMA writable_schema=ON")  # lets a file be shorter than its header says
            definitions = {}
            if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
                definitions = dict(database.execute(query))
            for key, name, kind, encoding in database.execute(
                "SELECT id, name, type, serialization_format FROM topics"
            ):
                by_id[key] = self.topics.setdefault(name, Topic(name, kind, definitions.get(kind, ""), encoding))
            for (key,) in database.execute("SELECT topic_id FROM messages NOT INDEXED"):
                by_id[key].count += 1
        except (sqlite3.DatabaseError, KeyError):
            self.damaged = True
        order = "id" if self.damaged else "timestamp, id"  # the index of times may be in the part that was lost

        def read(topics: Collection[str]) -> Iterator[Message]:
            keys = [key for key, topic in by_id.items() if topic.name in topics]
            wanted = f"topic_id IN ({','.join('?' * len(keys))})"
            column = f"CASE WHEN length(data) <= {MAX_RECORD_BYTES} THEN data END"
            query = f"SELECT topic_id, timestamp, length(data), {column} FROM messages WHERE {wanted} ORDER BY {order}"
            for key, time_ns, size, data in database.execute(query, keys):
                check_record(size)
                yield by_id[key].name, time_ns, data

        self._read = read
