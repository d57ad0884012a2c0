"""An embedding that needs no model."""

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Image, Ints
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.settings import Settings, setting

SAMPLES = 24  # along each side of a box, whatever its size


class HistogramSettings(Settings):
    bins: int = setting(5, "Levels for each of blue, green and red", low=2, high=8)
    bands: int = setting(2, "Horizontal bands of the box, each with its own histogram", low=1, high=8)


class Histogram:
    """Colour histograms of the box, weighted towards its middle. The cosine of two is their Bhattacharyya overlap."""

    Settings = HistogramSettings

    def __init__(self, settings: HistogramSettings) -> None:
        self._settings = settings
        self._steps = (np.arange(SAMPLES) + 0.5) / SAMPLES

    def embed(self, image: Image, boxes: Ints) -> Embeddings:
        places = boxes[:, :2, None] + ((boxes[:, 2:] - boxes[:, :2])[:, :, None] * self._steps).astype(np.int64)
        samples = np.ascontiguousarray(image[places[:, 1, :, None], places[:, 0, None, :]])
        counts = _histograms(samples, self._settings.bins, self._settings.bands).reshape(len(boxes), -1)
        return np.asarray(np.sqrt(counts / counts.sum(axis=1, keepdims=True)))


@kernel
def _histograms(samples: Image, bins: int, bands: int) -> Embeddings:
    """Each pixel is shared among the eight bins around it, so that a slight change of light moves little."""
    counts = np.zeros((len(samples), bands, bins, bins, bins), np.float32)
    scale = (bins - 1) / 256
    for box, row, column in np.ndindex(len(samples), SAMPLES, SAMPLES):
        down, across = (row + 0.5) / SAMPLES, (column + 0.5) / SAMPLES
        weight = down * (1 - down) * across * (1 - across)
        pixel = samples[box, row, column]
        blue, green, red = pixel[0] * scale, pixel[1] * scale, pixel[2] * scale
        for up_blue, up_green, up_red in np.ndindex(2, 2, 2):
            at_blue, at_green, at_red = int(blue) + up_blue, int(green) + up_green, int(red) + up_red
            share = (1 - abs(blue - at_blue)) * (1 - abs(green - at_green)) * (1 - abs(red - at_red))
            counts[box, int(down * bands), at_blue, at_green, at_red] += weight * share
    return counts
