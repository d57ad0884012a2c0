"""An embedder."""

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Image, Ints
from g2mot_ros.core.settings import Settings, setting


class MeanColourSettings(Settings):
    stride_px: int = setting(2, "The distance between the pixels that are sampled", unit="px", low=1, high=64)


class MeanColour:
    """The average blue, green and red of each box."""

    Settings = MeanColourSettings

    def __init__(self, settings: MeanColourSettings) -> None:
        self._stride = settings.stride_px

    def embed(self, image: Image, boxes: Ints) -> Embeddings:
        crops = (image[top : bottom : self._stride, left : right : self._stride] for left, top, right, bottom in boxes)
        return np.array([crop.mean(axis=(0, 1)) for crop in crops], np.float32)
