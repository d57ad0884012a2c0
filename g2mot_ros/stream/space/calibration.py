"""Reads a serialised sensor_msgs/CameraInfo, and turns pixels into rays in the camera's optical frame."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.stream.cdr import MessageError, Reader

FISHEYE = "equidistant"
COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), FISHEYE: (4,)}
MAX_COEFFICIENTS = 14
_AT_REST = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Calibration:
    """For the pixels of the image as published: after its region of interest and its binning."""

    frame_id: str
    size: Floats  # width, height
    matrix: Floats
    model: str  # empty without distortion
    distortion: Floats

    @property
    def focal_px(self) -> Floats:
        return self.matrix.diagonal()[:2]

    def rays(self, pixels: Floats) -> Floats:
        """(N, 2) pixels as x / z and y / z."""
        if not self.model or not len(pixels):
            return (pixels - self.matrix[:2, 2]) / self.focal_px
        points = np.ascontiguousarray(pixels[:, None])
        if self.model == FISHEYE:
            return np.asarray(cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)[:, 0], float)
        # OpenCV 4 stops after five iterations, pixels short in a wide lens's corners. So aim off by what it misses.
        first = cv2.convertPointsToHomogeneous(cv2.undistortPoints(points, self.matrix, self.distortion))
        reached = cv2.projectPoints(first, _AT_REST, _AT_REST, self.matrix, self.distortion)[0]
        return np.asarray(cv2.undistortPoints(2 * points - reached, self.matrix, self.distortion)[:, 0], float)

    def camera_move(self, turn: Floats) -> Floats:
        """The homography of pixels, where `turn` takes directions from the earlier view to the later one."""
        pinhole, inverse = self._pinhole
        return pinhole @ turn @ inverse

    @cached_property
    def _pinhole(self) -> tuple[Floats, Floats]:
        """The camera without distortion that is most like this one over the middle of the image, and its inverse."""
        shares = np.linspace(0.15, 0.85, 8)
        pixels = np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2) * self.size
        rays, matrix = self.rays(pixels), np.eye(3)
        for axis in range(2):
            matrix[axis, axis], matrix[axis, 2] = np.polyfit(rays[:, axis], pixels[:, axis], 1)
        return matrix, np.asarray(np.linalg.inv(matrix), float)


def decode_calibration(message: bytes, rectified: bool) -> Calibration:
    """Or MessageError. A rectified image goes by P, and a raw one by K and D (REP 104)."""
    reader = Reader(message)
    frame_id, size = reader.header().frame_id, reader.numbers("I", 2)[::-1]
    model, count = reader.string(), reader.number("I")
    if count > MAX_COEFFICIENTS:
        raise MessageError(f"it has {count} distortion coefficients; the limit is {MAX_COEFFICIENTS}")
    distortion, raw, _, projection = (reader.numbers("d", length) for length in (count, 9, 9, 12))
    window = reader.numbers("I", 6)
    if rectified:
        return _checked(frame_id, size, "P", (*projection[0:3], *projection[4:7]), "", (), window)
    return _checked(frame_id, size, "K", raw[:6], model, distortion, window)


@lru_cache(maxsize=8)  # a camera repeats its calibration with every image
def _checked(
    frame_id: str,
    size: tuple[float, ...],
    name: str,
    rows: tuple[float, ...],
    model: str,
    distortion: tuple[float, ...],
    window: tuple[float, ...],
) -> Calibration:
    focal_x, _, centre_x, _, focal_y, centre_y = rows
    if not (all(1 <= focal < 1e7 for focal in (focal_x, focal_y)) and abs(centre_x) + abs(centre_y) < 1e7):
        raise MessageError(f"the camera is not calibrated: {name} has focal lengths of {focal_x:g} and {focal_y:g} px")
    if not any(distortion) and model != FISHEYE:
        model = ""
    elif model not in COEFFICIENTS:
        raise MessageError(f"its distortion model is {model[:40]!r}; valid: {', '.join(COEFFICIENTS)}")
    else:
        if model == FISHEYE and not any(distortion[4:]):  # some drivers pad with zeros
            distortion = distortion[:4]
        if len(distortion) not in COEFFICIENTS[model] or not (np.abs(distortion) < 1e6).all():
            raise MessageError(f"{list(distortion)} are not the coefficients of {model}")
    bin_x, bin_y, left, top, height, width = window
    bins = np.maximum((bin_x, bin_y), 1.0)
    published = np.array((width, height) if width and height else size) // bins
    if not published.all():
        raise MessageError(f"it describes an image of {published[0]:g}x{published[1]:g} pixels")
    matrix = np.array([[focal_x, 0, centre_x - left], [0, focal_y, centre_y - top], [0, 0, 1]])
    matrix[:2] /= bins[:, None]
    return Calibration(frame_id.lstrip("/"), published, matrix, model, np.array(distortion))
