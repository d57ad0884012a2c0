"""Made-up pictures with detail at several scales."""

import cv2
import numpy as np


def texture(seed, width=160, height=120):
    random = np.random.default_rng(seed)
    layers = [
        cv2.resize(random.uniform(0, 255, (cells, cells, 3)), (width, height), interpolation=cv2.INTER_NEAREST)
        for cells in (3, 7, 19)
    ]
    return np.average(layers, axis=0, weights=(4, 2, 1)).astype(np.uint8)
