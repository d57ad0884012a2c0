"""How good a view each track has in a picture."""

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import four, put, shared_area, touching
from g2mot_ros.core.kernels import kernel, pinned

USELESS_COVER, MOST_CLEAR_COVER = 0.5, 0.3  # shares of a box that a nearer one hides
LEAST_QUALITY = 0.05
SWITCHES_PER_DOUBT = 0.5
SWITCHES_PER_VIEW = 0.1  # the other object may have had no detection
CUT_QUALITY, BORDER_PX = 0.7, 2.0

SIGHTING = np.dtype(
    [
        ("present", bool),
        ("clear", bool),  # whole and uncovered, so fit for the gallery
        ("embedding", np.int64),  # its row of them, or NONE if it is not worth one
        ("quality", float),  # 0 to 1
        ("hazard", float),  # the odds that this match passed the track to another object
        ("switch_odds", float),  # that it passed for no visible reason, for a whole view
        ("novelty", float),  # the least weight of its view, however soon after the last, as from another camera
        ("place", float, 3),  # x, y and size
    ],
    align=True,
)


@pinned
def sightings_in(tracks: Records, detections: Records, width: int) -> Records:
    """A row for each track. `width` is the picture's, or 0."""
    sightings = np.zeros(len(tracks), SIGHTING)
    corners = np.empty((len(detections), 4))
    for row, detection in enumerate(detections):
        put(corners[row], four(detection.corners))
    cover = _cover(detections, corners)
    for row, track in enumerate(tracks):
        sighting, column = sightings[row], track.detection
        sighting.present, sighting.embedding, sighting.switch_odds = column != NONE, NONE, SWITCHES_PER_VIEW
        if sighting.present:
            detection, sighting.hazard = detections[column], SWITCHES_PER_DOUBT * track.doubt
            sighting.embedding = column if track.shown or detection.trust > 0 else NONE
            sighting.place[0], sighting.place[1] = detection.box[0], detection.box[1]
            sighting.place[2] = max(detection.box[2], detection.box[3])
            rate_view(sighting, cover[column], corners[column], width)
    return sightings


@kernel
def rate_view(sighting: Record, cover: float, corners: Floats, width: int) -> None:
    """Objects come and go by the sides. A near one may be cut by the top or the bottom all its life."""
    cut = width > 0 and min(corners[0], width - corners[2]) < BORDER_PX
    sighting.quality = max(1 - cover / USELESS_COVER, LEAST_QUALITY) * (CUT_QUALITY if cut else 1.0)
    sighting.clear = cover < MOST_CLEAR_COVER and not cut


@kernel
def _cover(detections: Records, corners: Floats) -> Floats:
    """The largest share of each box under a trusted one that reaches lower, and so is nearer."""
    cover = np.zeros(len(corners))
    for pair in touching(corners, corners):
        own, other = pair.track, pair.detection
        if corners[other, 3] > corners[own, 3] and detections[other].trust > 0:
            share = shared_area(corners[own], corners[other]) / (detections[own].box[2] * detections[own].box[3])
            cover[own] = max(cover[own], share)
    return cover
