"""Detections that a detector plugin makes from an image message."""

from collections.abc import Callable
from typing import NamedTuple

from g2mot_ros.core.arrays import Image
from g2mot_ros.core.protocols import Found
from g2mot_ros.stream.cdr import MessageError, Reader
from g2mot_ros.stream.detections import Detections
from g2mot_ros.stream.images import Decoder
from g2mot_ros.stream.problems import Problem, explained


class Detected(NamedTuple):
    detections: Detections
    image: Image
    arrival_s: float  # of the image


class Undetected(NamedTuple):
    problem: Problem
    detail: str


def detect(message: bytes, arrival_s: float, decode: Decoder, find: Callable[[Image], Found]) -> Detected | Undetected:
    """For `Stream.receive_detected`. It touches no state and never raises, so it may run on any thread."""
    try:
        header, image = Reader(message).header(), decode(message)
    except MessageError as error:
        return Undetected(Problem.BAD_IMAGE, str(error))
    try:
        boxes, scores, labels = find(image)
    except Exception as error:  # a plugin may raise anything, and the next frame may be fine
        return Undetected(Problem.DETECTOR_FAILED, explained(error))
    return Detected(Detections.plain(header, boxes, scores, labels), image, arrival_s)
