"""A folder of pictures, one for each frame."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from g2mot_ros.core.arrays import Image
from g2mot_ros.recordings.files import natural_order
from g2mot_ros.recordings.video import Video, check_size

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
        if self.files:
            Video(self.files[0])  # checks the size in the header, which OpenCV gives only after decoding
        for file in self.files:
            encoded = np.fromfile(file, np.uint8)
            image = cv2.imdecode(encoded, cv2.IMREAD_COLOR) if len(encoded) else None
            if image is None:
                raise ValueError(f"cannot decode {file}")
            check_size(file, image.shape[1], image.shape[0])
            yield np.asarray(image, np.uint8)
