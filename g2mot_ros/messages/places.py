"""Tracks in metres, as the messages of 3D take them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.messages.cdr import Header

UNKNOWN_ANGLE_VAR = np.pi**2 / 3  # of an angle that may be anything


@dataclass(frozen=True)
class Tracks3D:
    """A row for each track, in the frame of `header`. A track that has no position has NaN for one."""

    header: Header
    positions: Floats
    velocities: Floats
    covariances: Floats  # (N, 6, 6), of position and velocity
    sizes: Floats  # along the frame's axes; zero without a calibration
    orientations: Floats  # quaternions: the detector's own, or the identity
    orientation_covariances: Floats
    oriented: bool = False  # whether the boxes turn with `orientations`, and `sizes` are along their own axes

    @property
    def box_orientations(self) -> Floats:
        return self.orientations if self.oriented else np.tile([0.0, 0.0, 0.0, 1.0], (len(self.positions), 1))

    @property
    def known(self) -> list[int]:
        return np.flatnonzero(~np.isnan(self.positions[:, 0])).tolist()

    def among(self, ids: Ints, chosen: Ints) -> "Tracks3D":
        """The rows of the chosen tracks, where `ids` are those of all the rows."""
        kept = np.isin(ids, chosen)
        columns: dict[str, Any] = {
            name: rows[kept] for name, rows in vars(self).items() if isinstance(rows, np.ndarray)
        }
        return replace(self, **columns)
