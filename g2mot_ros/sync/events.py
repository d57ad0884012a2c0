"""What every source yields: decoded values on named channels, in the order that they arrived."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from g2mot_ros.core.arrays import Image
from g2mot_ros.messages.answers import CODECS
from g2mot_ros.messages.camera_info import decode_camera_info
from g2mot_ros.messages.cdr import Header, MessageError, Reader
from g2mot_ros.messages.depth import decode_depth
from g2mot_ros.messages.detections import VISION_MSGS, Detections
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D, decode_detections_3d
from g2mot_ros.messages.images import Decoder, decode_image
from g2mot_ros.messages.label_info import decode_label_info
from g2mot_ros.messages.tf import decode_tf
from g2mot_ros.sync.problems import Note, Problem

# The channels have the names of the node's topics.
DETECTIONS, IMAGE, LABEL_INFO = "detections", "image", "label_info"
DEPTH, CAMERA_INFO, TF, TF_STATIC = "depth", "camera_info", "/tf", "/tf_static"
LIVE = "tracks/live"  # its events ask for that output
EXPECTED = None  # as a value: the channel has a source, so frames should wait even for its first message


class Event(NamedTuple):
    channel: str
    value: Any  # what `decoded` gives for that channel, or EXPECTED
    arrival_s: float  # on any clock that only goes forward
    number: int = 0  # of a recording's frame, from 1
    received_ns: int | None = None  # when a bag's recorder got it, or a tick's time
    sensor: str = ""  # whose channel it is, where there are several


class LazyImage(NamedTuple):
    """A colour or depth image, whose pixels are decoded only if a frame claims it."""

    header: Header
    size_bytes: int
    load: Callable[[], Any]  # raises MessageError

    def loaded(self, note: Note) -> Image | None:
        """A colour image's pixels, or None if they cannot be read."""
        try:
            image: Image = self.load()
        except MessageError as error:
            note(Problem.BAD_IMAGE, str(error))
            return None
        return image


class Detected(NamedTuple):
    """On the channel of detections: what our own detector found, and the image that it saw."""

    detections: Detections
    image: Image


class LiveRequest(NamedTuple):
    """On the channel LIVE: a camera's frame, or with no header a tick of the clock in `Event.received_ns`."""

    header: Header | None
    picture: LazyImage | None = None


TICK = LiveRequest(None)


class Fault(NamedTuple):
    """On any channel, in place of a value that could not be had."""

    problem: Problem
    detail: str


def _picture(decode: Callable[[bytes], Any], message: bytes) -> LazyImage:
    return LazyImage(Reader(message).header(), len(message), partial(decode, message))


_DECODERS: dict[str, tuple[Callable[[bytes], Any], Problem]] = {
    LABEL_INFO: (decode_label_info, Problem.BAD_LABEL_INFO),
    DEPTH: (partial(_picture, decode_depth), Problem.BAD_DEPTH),
    CAMERA_INFO: (decode_camera_info, Problem.NO_CALIBRATION),
    TF: (partial(decode_tf, static=False), Problem.BAD_TRANSFORM),
    TF_STATIC: (partial(decode_tf, static=True), Problem.BAD_TRANSFORM),
}


def decoded(channel: str, message: bytes, decode_pixels: Decoder = decode_image, type_name: str = VISION_MSGS) -> Any:
    """The value of a serialised message, or a Fault. `type_name` is that of the detections."""
    decode: Callable[[bytes], Any]
    if channel == DETECTIONS:
        decode = decode_detections_3d if type_name == VISION_MSGS_3D else CODECS[type_name].decode
        problem = Problem.BAD_DETECTIONS
    else:
        decode, problem = _DECODERS.get(channel) or (partial(_picture, decode_pixels), Problem.BAD_IMAGE)
    try:
        return decode(message)
    except MessageError as error:
        return Fault(problem, str(error))
