"""Turns a serialised sensor_msgs/Image or CompressedImage into BGR pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

import cv2
import numpy as np
from rosbags.image import ImageError, image_to_cvimage
from rosbags.image.image import to_cvtype

from g2mot_ros.core.arrays import Image
from g2mot_ros.stream.cdr import MessageError, Reader


@dataclass(frozen=True)
class PackedImage:
    """The fields of a sensor_msgs/Image that converters read, with no padding after the rows."""

    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: Image


# Called as convert(image, "bgr8"): cv_bridge's `imgmsg_to_cv2`, or rosbags-image's `image_to_cvimage`.
Converter: TypeAlias = Callable[[Any, str], Any]
Decoder: TypeAlias = Callable[[bytes], Image]


def decode_image(message: bytes, convert: Converter = image_to_cvimage) -> Image:
    """The pixels of an Image, or MessageError."""
    try:
        return cast(Image, convert(_unpack(message), "bgr8"))
    except (ImageError, cv2.error, TypeError) as error:  # CvBridgeError is a TypeError
        raise MessageError(str(error).strip()) from error


def decode_compressed_image(message: bytes) -> Image:
    """The pixels of a CompressedImage, or MessageError."""
    reader = Reader(message)
    _, form, data = reader.header(), reader.string(), reader.octets()
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except cv2.error as error:
        raise MessageError(str(error).strip()) from error
    if pixels is None:
        raise MessageError(f"its {len(data)} bytes of {form!r} are not a picture that OpenCV can read")
    return cast(Image, pixels)


def _unpack(message: bytes) -> PackedImage:
    reader = Reader(message)
    _, height, width, encoding = reader.header(), reader.number("I"), reader.number("I"), reader.string()
    is_bigendian, step, data = reader.number("B"), reader.number("I"), reader.octets()
    bits, _, _, channels = to_cvtype(encoding)
    row_size = width * channels * bits // 8
    if not 0 < row_size <= step or not 0 < height * step == len(data):
        raise MessageError(f"{width}x{height} {encoding} does not fit a step of {step} and {len(data)} bytes of data")
    rows = np.frombuffer(data, np.uint8).reshape(height, step)[:, :row_size]
    return PackedImage(height, width, encoding, is_bigendian, row_size, rows.ravel())
