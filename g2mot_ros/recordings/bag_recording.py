"""Replays a bag as the node would have received it. The recorder's clock stands in for the node's."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from g2mot_ros.core.arrays import Image, Ints
from g2mot_ros.messages.answers import CODECS
from g2mot_ros.messages.cdr import NANOSECONDS, MessageError, Reader
from g2mot_ros.messages.detections import Detections
from g2mot_ros.messages.images import Decoder, decode_compressed_image, decode_image
from g2mot_ros.parameters import Parameters
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.recordings.bags.messages import ARRAYS, COMPRESSED_IMAGE, DETECTIONS_3D, RAW_IMAGE
from g2mot_ros.recordings.bags.recorder_clock import RecorderClock
from g2mot_ros.recordings.bags.salvage import Topic
from g2mot_ros.recordings.bags.sensor_topics import detection_topics
from g2mot_ros.recordings.bags.space_topics import space_topics
from g2mot_ros.recordings.boxes import BoxRows, read_detections, read_identified
from g2mot_ros.recordings.objects import FrameTime, Objects, from_topic, truth_from_rows
from g2mot_ros.recordings.recording import Recording
from g2mot_ros.recordings.replay_options import Delivery, Detects
from g2mot_ros.recordings.seqinfo import MAX_RATE_HZ, MIN_RATE_HZ, canvas_size
from g2mot_ros.recordings.sequence import DEFAULT_RATE_HZ
from g2mot_ros.recordings.sources import Source
from g2mot_ros.sync import events
from g2mot_ros.sync.events import EXPECTED, IMAGE, LABEL_INFO, LIVE, Event, Fault, LazyImage, LiveRequest, decoded

_IMAGES = (RAW_IMAGE, COMPRESSED_IMAGE)
_LABEL_INFO = "vision_msgs/msg/LabelInfo"
_FOR_3D = "to track 3D boxes, add --set fixed_frame=FRAME, with no detector or query"
_SAMPLES = 50


class BagRecording(Recording):
    """A frame is a message of the detections topic, or an image where they come from a file or a detector plugin.

    With `live`, the frames that are numbered and scored are the camera's.
    """

    def __init__(
        self, source: Source, stack: ExitStack, *, images: bool, detections: bool, detects: Detects, live: bool = False
    ) -> None:
        super().__init__()
        if source.rate_hz is not None:
            raise ValueError(f"--fps does not apply to {source.path}: a bag's messages carry their own stamps")
        self.path, self._source = source.path, source
        self._bag = Bag(source.path, stack)
        self.files = list(self._bag.files)
        self._rows: BoxRows | None = None
        self.detects = detects == "always" or (detects == "if_needed" and not (source.detections or self._candidates()))
        topic = None
        if not self.detects:
            topic = self._given(source.detections) if source.detections else self._own_frames(detections)
        self._camera = self._find_camera() if images or topic is None else None
        if not (frames := topic or self._camera):
            user = "the detector" if self.detects else f"the frames of {source.detections}"
            raise ValueError(f"{self.path} has no images for {user}: {self._bag.contents()}")
        self._frames, self.length = frames, frames.count
        if topic is None and not self.detects:
            self.files.append(file := Path(source.detections or ""))
            self._rows = read_detections(file, self.length)
            self._notes += self._rows.notes
        self.type_name = topic.kind if topic else self.type_name
        self.has_pictures = self._camera is not None
        self._numbered = self._camera if live and self._camera else frames
        self.length, self.rate_hz = self._numbered.count, usual_rate_hz(self._bag, self._numbered)
        self.has_live_frames = self.has_pictures

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self._bag.notes, *self._notes]))

    def events(self, parameters: Parameters, delivery: Delivery, images: bool) -> Iterator[Event]:
        channels = space_topics(self._bag, self._source, self._frames, bool(parameters.driver.fixed_frame), self.note)
        images = images and not self.detects
        if self._camera and images:
            channels[self._camera.name] = IMAGE
        yield from (Event(channel, EXPECTED, 0.0) for channel in channels.values())
        if parameters.grounding.queries and not self.detects:
            channels |= dict.fromkeys(self._label_info(), LABEL_INFO)
        kept, number = delivery.kept(usual_rate_hz(self._bag, self._frames)), 0
        camera, requests = self._camera.name if self._camera else None, 0
        clock = RecorderClock(parameters.driver.live_rate_hz)
        for topic, received_ns, message in self._bag.messages({self._frames.name, *channels}):
            if channels.get(topic) != LABEL_INFO:  # it may have been sent long before the rest
                clock.advance(received_ns)
            now_s = clock.now_s
            yield from clock.ticks(received_ns) if delivery.live and not camera else ()
            if topic in channels:
                yield Event(channels[topic], decoded(channels[topic], message, self._decode), now_s)
            if topic == self._frames.name:
                number += 1
                if next(kept):
                    yield Event(*self._frame(message, number), now_s, number, received_ns)
            if delivery.live and topic == camera:
                requests += 1
                if isinstance(picture := decoded(IMAGE, message, self._decode), LazyImage):
                    yield Event(LIVE, LiveRequest(picture.header, picture), now_s, requests, received_ns)

    def times(self) -> Iterator[FrameTime]:
        return _times(self._bag, self._numbered)

    def pictures(self, times: Iterable[FrameTime]) -> Iterator[tuple[int, Image]]:
        wanted = {time.stamp_ns: time.number for time in times}
        for _, _, message in self._bag.messages([self._camera.name]) if self._camera and wanted else ():
            if (stamp_ns := _stamp_ns(message)) in wanted:
                with suppress(MessageError):
                    yield wanted.pop(stamp_ns), self._decode(message)

    def truth(self) -> tuple[Objects, Ints] | None:
        given = self._source.truth
        if topic := self._given(given) if given else self._only(self._bag.ending("truth", ARRAYS), "--truth"):
            return from_topic(self._bag, topic.name, self.times())
        if not given:
            return None
        rows = read_identified(Path(given), self.length)
        self.files.append(Path(given))
        self._notes += rows.notes
        if 0 < (last := rows.frames.max(initial=0)) <= self._frames.count < self.length:
            self.note(f"{given} ends at frame {last}, but with --live the frames are the camera's {self.length} images")
        return truth_from_rows(rows), self.every_frame()

    def tracks(self, given: str, *, live: bool = False) -> tuple[Objects, Ints]:
        topic = self._given(given)
        return from_topic(self._bag, topic.name, self.times()) if topic else super().tracks(given, live=live)

    def canvas_size(self) -> tuple[int, int]:
        for _, _, message in islice(self._bag.messages([self._camera.name]), _SAMPLES) if self._camera else ():
            with suppress(MessageError):
                height, width = self._decode(message).shape[:2]
                return width, height
        size = canvas_size(self._rows.boxes if self._rows else np.empty((0, 4)))
        for _, _, message in () if self._rows else self._bag.messages([self._frames.name]):
            with suppress(MessageError):
                size = canvas_size(CODECS[self.type_name].decode(message).envelopes, size)
        return size

    @cached_property
    def _decode(self) -> Decoder:
        return decode_compressed_image if self._camera and self._camera.kind == COMPRESSED_IMAGE else decode_image

    def _frame(self, message: bytes, number: int) -> tuple[str, Any]:
        """The channel and the value. Rows of a file take the header of the image with their number."""
        channel = IMAGE if self._frames is self._camera else events.DETECTIONS
        value, rows = decoded(channel, message, self._decode, self.type_name), self._rows
        if rows is None or isinstance(value, Fault):
            return channel, value
        span = slice(*np.searchsorted(rows.frames, [number, number + 1]))
        labels = rows.labels and rows.labels[span]
        return events.DETECTIONS, Detections(value.header, rows.boxes[span], rows.scores[span], labels)

    def _given(self, name: str) -> Topic | None:
        """The topic of boxes that an option names, or None if it names a file."""
        if name == self._source.detections and detection_topics(self._bag, self._source, [DETECTIONS_3D]):
            raise ValueError(f"{self.path}: {name} carries 3D boxes; {_FOR_3D}")
        topic = self._bag.named(name, ARRAYS)
        if topic is None and not Path(name).exists():
            raise ValueError(f"{name} is neither a file nor a topic of {self.path}, which has {self._bag.contents()}")
        return topic

    def _identified(self) -> list[Topic]:
        """The topics of tracks and of truth."""
        given = [self._bag.named(name, ARRAYS) for name in (self._source.tracks, self._source.truth) if name]
        return [
            *filter(None, given),
            *self._bag.ending("tracks", ARRAYS),
            *self._bag.ending(LIVE, ARRAYS),
            *self._bag.ending("truth", ARRAYS),
        ]

    def _candidates(self) -> list[Topic]:
        """The topics that may hold the detections."""
        others = [x for x in self._bag.topics.values() if x.kind in ARRAYS and x not in self._identified()]
        return self._bag.ending("detections", ARRAYS) or others

    def _own_frames(self, detections: bool) -> Topic:
        """The detections topic, or where none is needed and none is there, the tracks' or the truth's."""
        topic = self._only(self._candidates(), "--detections")
        if not (topic := topic or (None if detections else next(iter(self._identified()), None))):
            advice = "add --detections FILE|TOPIC or --detector NAME"
            if any(each.kind == DETECTIONS_3D for each in self._bag.topics.values()):
                advice = _FOR_3D
            raise ValueError(f"{self.path} has no topic of detections, only {self._bag.contents()}; {advice}")
        return topic

    def _label_info(self) -> list[str]:
        """The topic that names the detections' class ids, if there is just one."""
        found = [topic for topic in self._bag.topics.values() if topic.kind == _LABEL_INFO]
        found = self._bag.ending(LABEL_INFO, [_LABEL_INFO]) or found
        if len(found) > 1:
            self.note(f"the bag has {' and '.join(x.name for x in found)}; none was read, so set grounding.labels")
        return [topic.name for topic in found if len(found) == 1]

    def _find_camera(self) -> Topic | None:
        bag, given = self._bag, self._source.image
        if given == "none":
            return None
        if given:
            if not (topic := bag.named(given, _IMAGES) or bag.named(f"{given}/compressed", _IMAGES)):
                raise ValueError(f"{self.path} has no topic {given}, only {bag.contents()}")
            return topic
        unfit = ("depth", "tracks/image")
        cameras = [x for x in bag.topics.values() if x.kind in _IMAGES and not any(w in x.name.lower() for w in unfit)]
        cameras = [x for x in cameras if not any(x.name == f"{raw.name}/compressed" for raw in cameras)]
        named = [x for x in bag.ending("image", _IMAGES) + bag.ending("image/compressed", _IMAGES) if x in cameras]
        return self._only(named or cameras, "--image")

    def _only(self, topics: list[Topic], option: str) -> Topic | None:
        if len(topics) > 1:
            raise ValueError(f"{self.path} has {' and '.join(x.name for x in topics)}; choose one with {option} TOPIC")
        return topics[0] if topics else None


def _times(bag: Bag, topic: Topic) -> Iterator[FrameTime]:
    for number, (_, received_ns, message) in enumerate(bag.messages([topic.name]), 1):
        with suppress(MessageError):
            header = Reader(message).header()
            yield FrameTime(number, header.stamp_ns, received_ns, header.frame_id)


def usual_rate_hz(bag: Bag, topic: Topic) -> float:
    intervals_ns = np.diff([x.stamp_ns or x.received_ns or 0 for x in islice(_times(bag, topic), _SAMPLES)])
    if not (intervals_ns > 0).any():
        return DEFAULT_RATE_HZ
    rate_hz = float(np.clip(NANOSECONDS / np.median(intervals_ns[intervals_ns > 0]), MIN_RATE_HZ, MAX_RATE_HZ))
    return float(f"{rate_hz:.5g}")


def _stamp_ns(message: bytes) -> int | None:
    """A serialised message's stamp. This runs for every message, and `Reader` takes ten times as long."""
    if len(message) < 12:
        return None
    sec, nanosec = struct.unpack_from("<iI" if message[1] else ">iI", message, 4)
    return int(sec * NANOSECONDS + nanosec)
