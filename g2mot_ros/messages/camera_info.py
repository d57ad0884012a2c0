"""Reads a serialised sensor_msgs/CameraInfo, and turns pixels into rays in the camera's optical frame."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.messages.cdr import MessageError, Reader

FISHEYE = "equidistant"
COEFFICIENTS = {"plumb_bob": (4, 5, 8), "rational_polynomial": (8, 12, 14), FISHEYE: (4,)}
MAX_COEFFICIENTS = 14
LEAST_FOCAL_PX, MOST_FOCAL_PX = 1.0, 1e7
STEEPEST_RAY = 1e3  # OpenCV marks a failure with -1e6
WORST_FIRST_MISS = 0.02  # of the focal length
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
        """(N, 2) pixels as x / z and y / z. NaN where the lens's model has no inverse, as in some corners."""
        if not self.model or not len(pixels):
            return (pixels - self.matrix[:2, 2]) / self.focal_px
        import cv2  # only now, since a node on boxes alone imports this module too

        points = np.ascontiguousarray(pixels[:, None])
        if self.model == FISHEYE:
            rays = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)[:, 0]
            return np.where(np.abs(rays) < STEEPEST_RAY, rays, np.nan)
        # OpenCV 4 stops after five iterations, pixels short in a wide lens's corners. So aim off by what it misses.
        first = cv2.convertPointsToHomogeneous(cv2.undistortPoints(points, self.matrix, self.distortion))
        reached = cv2.projectPoints(first, _AT_REST, _AT_REST, self.matrix, self.distortion)[0]
        rays = cv2.undistortPoints(2 * points - reached, self.matrix, self.distortion)[:, 0]
        return np.where(np.abs(reached[:, 0] - pixels) < WORST_FIRST_MISS * self.focal_px, rays, np.nan)

    def camera_move(self, turn: Floats) -> Floats:
        """The homography of pixels, where `turn` takes directions from the earlier view to the later one."""
        pinhole, inverse = self.pinhole
        return pinhole @ turn @ inverse

    @cached_property
    def pinhole(self) -> tuple[Floats, Floats]:
        """The camera without distortion that is most like this one over the middle of the image, and its inverse."""
        shares = np.linspace(0.15, 0.85, 8)
        pixels = np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2) * self.size
        rays, matrix = self.rays(pixels), np.eye(3)
        refusal = MessageError(f"its distortion, {self.distortion.tolist()}, cannot be undone over the image")
        if (undone := np.isfinite(rays).all(axis=1)).mean() < 0.25:
            raise refusal
        rays, pixels = rays[undone], pixels[undone]
        with np.errstate(all="ignore"):
            offsets = rays - rays.mean(axis=0)
            focal_px = (offsets * pixels).sum(axis=0) / (offsets * offsets).sum(axis=0)
        if not ((focal_px > LEAST_FOCAL_PX) & (focal_px < MOST_FOCAL_PX)).all():
            raise refusal
        matrix[(0, 1), (0, 1)], matrix[:2, 2] = focal_px, pixels.mean(axis=0) - focal_px * rays.mean(axis=0)
        return matrix, np.asarray(np.linalg.inv(matrix), float)


class CameraInfo(NamedTuple):
    frame_id: str
    size: tuple[float, ...]  # width, height
    model: str
    distortion: tuple[float, ...]
    k: tuple[float, ...]
    p: tuple[float, ...]
    window: tuple[float, ...]  # the binning, and the region of interest

    def calibration(self, rectified: bool) -> Calibration:
        """Or MessageError. A rectified image goes by P, and a raw one by K and D (REP 104)."""
        if rectified:
            return _checked(self.frame_id, self.size, "P", (*self.p[0:3], *self.p[4:7]), "", (), self.window)
        return _checked(self.frame_id, self.size, "K", self.k[:6], self.model, self.distortion, self.window)


def decode_camera_info(message: bytes) -> CameraInfo:
    """Or MessageError."""
    reader = Reader(message)
    frame_id, size = reader.header().frame_id, reader.numbers("I", 2)[::-1]
    model, count = reader.string(), reader.number("I")
    if count > MAX_COEFFICIENTS:
        raise MessageError(f"it has {count} distortion coefficients; the limit is {MAX_COEFFICIENTS}")
    distortion, raw, _, projection = (reader.numbers("d", length) for length in (count, 9, 9, 12))
    return CameraInfo(frame_id, size, model, distortion, raw, projection, reader.numbers("I", 6))


@lru_cache(maxsize=256)  # a camera repeats its calibration with every image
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
    if not all(LEAST_FOCAL_PX < focal < MOST_FOCAL_PX for focal in (focal_x, focal_y)):
        raise MessageError(f"the camera is not calibrated: {name} has focal lengths of {focal_x:g} and {focal_y:g} px")
    if not abs(centre_x) + abs(centre_y) < MOST_FOCAL_PX:
        raise MessageError(f"the camera is not calibrated: {name} has its centre at {centre_x:g}, {centre_y:g} px")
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
    calibration = Calibration(frame_id.lstrip("/"), published, matrix, model, np.array(distortion))
    _ = calibration.pinhole  # refused now, rather than when a frame needs it
    return calibration
