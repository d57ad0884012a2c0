"""Boxes inside boxes."""

import numpy as np

from g2mot_ros.core.arrays import Floats, Mask

SLACK = 0.05  # of the inner box's size, since two boxes never put a shared edge at the same pixel


def contains(outer: Floats, inner: Floats) -> Mask:
    """For each pair of corners, whether the first wholly holds the second."""
    slack = SLACK * (inner[:, 2:] - inner[:, :2])
    within = (outer[:, None, :2] <= inner[:, :2] + slack) & (outer[:, None, 2:] >= inner[:, 2:] - slack)
    return np.asarray(within.all(axis=2))
