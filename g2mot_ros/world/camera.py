"""A camera's calibration, as the library takes it."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.arrays import Floats
from g2mot_ros.messages.camera_info import Calibration, CameraInfo
from g2mot_ros.messages.cdr import MessageError

# From corners to the middles of the left, top, right and bottom sides.
_MIDDLES = (
    np.array([[2, 0, 1, 0, 0, 0, 1, 0], [0, 1, 0, 2, 0, 1, 0, 0], [0, 0, 1, 0, 2, 0, 1, 0], [0, 1, 0, 0, 0, 1, 0, 2]])
    / 2
)


class Camera:
    """`k` is the 3x3 camera matrix, and `distortion` has OpenCV's coefficients, or a fisheye's four."""

    def __init__(
        self, k: ArrayLike, width: int, height: int, distortion: ArrayLike = (), *, fisheye: bool = False
    ) -> None:
        matrix, coefficients = np.asarray(k, float), tuple(np.asarray(distortion, float).ravel().tolist())
        if matrix.shape not in ((3, 3), (9,)):
            raise ValueError(f"k must be a 3x3 matrix; got shape {matrix.shape}")
        if not (1 <= width < 2**31 and 1 <= height < 2**31):
            raise ValueError(f"width and height must be the image's, in pixels; got {width} and {height}")
        model = "equidistant" if fisheye else "plumb_bob" if len(coefficients) < 8 else "rational_polynomial"
        info = CameraInfo("", (width, height), model, coefficients, tuple(matrix.ravel().tolist()), (), (0,) * 6)
        try:
            self.calibration = info.calibration(rectified=False)
        except MessageError as error:
            raise ValueError(f"this camera cannot be used: {error}") from None
        self.k, self.width, self.height, self.distortion = matrix.reshape(3, 3), width, height, coefficients


def edge_rays(calibration: Calibration, corners: Floats) -> Floats:
    """The corners as x / z and y / z, each side undistorted at its middle. NaN where the lens's model fails."""
    if not calibration.model:
        scale, offset = _pinhole(calibration)
        return corners * scale + offset
    rays = calibration.rays(np.nan_to_num(corners @ _MIDDLES).clip(-1e6, 1e6).reshape(-1, 2))
    return np.ascontiguousarray(rays.reshape(-1, 8)[:, (0, 3, 4, 7)])


@lru_cache(maxsize=256)
def _pinhole(calibration: Calibration) -> tuple[Floats, Floats]:
    return np.tile(1 / calibration.focal_px, 2), np.tile(-calibration.matrix[:2, 2] / calibration.focal_px, 2)


@lru_cache(maxsize=256)
def lens_of(calibration: Calibration) -> tuple[Sequence[float], Sequence[float], float]:
    """The image's bounds as rays, its size, and a pixel's."""
    whole = np.array([[0, 0, *calibration.size]], float)
    pinhole = calibration.pinhole[0]
    nearly = (whole[0] - np.tile(pinhole[:2, 2], 2)) / np.tile(pinhole.diagonal()[:2], 2)
    bounds = edge_rays(calibration, whole)[0]
    return np.where(np.isnan(bounds), nearly, bounds).tolist(), calibration.size.tolist(), 1 / calibration.focal_px[0]
