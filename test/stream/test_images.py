import array

import cv2
import numpy as np
import pytest
from rosbags.image import image_to_cvimage

pytest.importorskip("rclpy")

from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image

from g2mot_ros.node.bridge import image_converter
from g2mot_ros.stream.cdr import MessageError
from g2mot_ros.stream.images import decode_compressed_image, decode_image

BGR = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
GREY = BGR[..., :1]


@pytest.fixture(params=["rosbags-image", "cv_bridge"])
def convert(request):
    if request.param == "rosbags-image":
        return image_to_cvimage
    name, converter = image_converter()
    if name != "cv_bridge":
        pytest.skip("cv_bridge does not load here")
    return converter


def serialised(pixels, encoding, padding=0, **fields):
    rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
    usual = {"height": len(pixels), "width": pixels.shape[1], "step": rows.shape[1]}
    return serialize_message(Image(encoding=encoding, data=array.array("B", rows.tobytes()), **usual | fields))


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("bgr8", BGR, BGR),
        ("rgb8", BGR[..., ::-1], BGR),
        ("bgra8", np.dstack([BGR, GREY]), BGR),
        ("rgba8", np.dstack([BGR[..., ::-1], GREY]), BGR),
        ("mono8", GREY, GREY.repeat(3, axis=2)),
    ],
)
def test_images_become_bgr_whatever_their_encoding_and_row_padding(convert, encoding, pixels, expected, padding):
    np.testing.assert_array_equal(decode_image(serialised(pixels, encoding, padding), convert), expected)


def test_sixteen_bits_are_scaled_over_their_whole_range(convert):
    decoded = decode_image(serialised(GREY.astype("<u2") * 257, "mono16"), convert)
    np.testing.assert_allclose(decoded.astype(int), GREY.repeat(3, axis=2), atol=1)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (serialised(BGR, "bgr8", height=5), "6x5 bgr8 does not fit a step of 18 and 72 bytes"),
        (serialised(BGR, "bgr8", width=7), "7x4 bgr8 does not fit"),
        (serialize_message(Image(encoding="bgr8")), "0x0 bgr8"),
        (serialised(BGR, "h264"), "h264"),
        (serialised(GREY.astype(np.float32), "32FC1"), "32FC1"),
        (serialised(BGR, "bgr8")[:-20], "a field ends at byte"),
    ],
    ids=["short", "wide", "empty", "unknown", "depth", "truncated"],
)
def test_a_bad_image_is_refused_with_the_cause(convert, message, cause):
    with pytest.raises(MessageError, match=cause):
        decode_image(message, convert)


@pytest.mark.parametrize("pixels", [BGR, GREY], ids=["colour", "grey"])
def test_a_compressed_image_becomes_bgr(pixels):
    message = CompressedImage(format="png", data=array.array("B", cv2.imencode(".png", pixels)[1].tobytes()))
    np.testing.assert_array_equal(
        decode_compressed_image(serialize_message(message)), np.broadcast_to(pixels, BGR.shape)
    )


@pytest.mark.parametrize("data", [b"", b"not a picture"])
def test_a_corrupt_compressed_image_is_refused(data):
    with pytest.raises(MessageError):
        decode_compressed_image(serialize_message(CompressedImage(format="jpeg", data=array.array("B", data))))
