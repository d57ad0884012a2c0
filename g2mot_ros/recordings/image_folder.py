"""A folder of pictures, one for each frame."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from g2mot_ros.core.arrays import Image
from g2mot_ros.recordings.files import check_file, natural_order
from g2mot_ros.recordings.video import Video, check_size

MAX_BYTES = 512 * 2**20
SUFFIXES = (".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")


class ImageFolder:
    """The pictures of a folder in natural order (2.jpg before 10.jpg), decoded as they are asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        found = (file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and not file.name.startswith("."))
        self.files = sorted(found, key=natural_order)
        self.rate_hz: float | None = None
        self.count = len(self.files)

    def check_numbering(self) -> None:
        """Refuse numbered pictures with a gap or a repeat, which would put later boxes on the wrong picture."""
        if all(file.stem.isdecimal() for file in self.files):
            for before, after in pairwise(self.files):
                if int(after.stem) != int(before.stem) + 1:
                    raise ValueError(f"{self.path}: {after.name} follows {before.name}; each frame needs one picture")

    def __iter__(self) -> Iterator[Image]:
        for file in self.files:
            check_file(file, MAX_BYTES)
            encoded = np.fromfile(file, np.uint8)
            _check_header(file, encoded[:24].tobytes())
            image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if len(encoded) else None
            if image is None:
                raise ValueError(f"cannot decode {file}")
            yield np.asarray(image, np.uint8)


def _check_header(file: Path, start: bytes) -> None:
    """OpenCV gives a picture's size only after decoding it. FFmpeg reads it from the header, except of a PNG."""
    if start.startswith(b"\x89PNG"):
        check_size(file, int.from_bytes(start[16:20], "big"), int.from_bytes(start[20:24], "big"))
    else:
        Video(file)
