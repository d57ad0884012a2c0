"""Reads a serialised depth image."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from g2mot_ros.core.arrays import Floats
from g2mot_ros.stream.cdr import MessageError, Reader

# For each encoding, a pixel's type and its unit in metres (REP 118).
ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0), "64FC1": ("f8", 1.0)}
SATURATED_MM, FARTHEST_M = 65_535, 1e4


@dataclass(frozen=True)
class Depth:
    frame_id: str
    pixels: NDArray[Any]  # a view of the message
    unit_m: float

    def sample(self, across: Floats, down: Floats) -> Floats:
        """Metres along z at these shares of the image's size. NaN outside it, and for an invalid pixel (REP 117)."""
        height, width = self.pixels.shape
        columns, rows = across * width, down * height
        within = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        raw = self.pixels[np.where(within, rows, 0).astype(np.intp), np.where(within, columns, 0).astype(np.intp)]
        valid = within & (raw > 0) & (raw < (SATURATED_MM if self.unit_m < 1 else FARTHEST_M))
        return np.where(valid, raw.astype(np.float64) * self.unit_m, np.nan)


def decode_depth(message: bytes) -> Depth:
    """Or MessageError. No pixel is touched."""
    reader = Reader(message)
    header, height, width, encoding = reader.header(), reader.number("I"), reader.number("I"), reader.string()
    is_bigendian, step, data = reader.number("B"), reader.number("I"), reader.octets()
    if encoding not in ENCODINGS:
        raise MessageError(f"its encoding is {encoding[:40]!r}; valid: {', '.join(ENCODINGS)}")
    code, unit_m = ENCODINGS[encoding]
    kind = np.dtype((">" if is_bigendian else "<") + code)
    if not 0 < width * kind.itemsize <= step or not 0 < height * step == len(data):
        raise MessageError(f"{width}x{height} {encoding} does not fit a step of {step} and {len(data)} bytes of data")
    pixels: NDArray[Any] = np.ndarray((height, width), kind, data, strides=(step, kind.itemsize))
    return Depth(header.frame_id.lstrip("/"), pixels, unit_m)
