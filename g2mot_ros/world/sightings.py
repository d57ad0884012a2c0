"""What re-identification needs of the world's tracks after one sensor's frame."""

import numpy as np

from g2mot_ros.core.arrays import Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import pinned
from g2mot_ros.core.table import Memory

MOST_DOUBT, NOVELTY = 0.2, 0.5


@pinned
def place(memory: Memory, claims: Records, sightings: Records, stamp: float) -> None:
    """A track is present until the sensor that saw it last is overdue, and its place is in metres."""
    tracks, bodies, _ = memory
    for row, body in enumerate(bodies):
        sighting, claim = sightings[row], claims[row]
        sighting.present, sighting.novelty = stamp <= body.due_at, NOVELTY
        sighting.hazard = sighting.switch_odds = 0.0  # in metres, an unbroken track is better evidence than its views
        if tracks[row].doubt > MOST_DOUBT:
            sighting.embedding = NONE
        claim.located, claim.speed_m_s = True, np.hypot(body.mean[3], body.mean[4])
        for axis in range(3):
            claim.position[axis] = body.mean[axis]
