"""All that re-identification remembers, in the form that its kernels take."""

from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Records, Single
from g2mot_ros.identity.gallery import Gallery
from g2mot_ros.identity.metric import Projection, Samples

RECENT, RECENT_UNIT, PENDING = range(3)  # a track's vectors

# A track's claim on its entry.
CLAIM = np.dtype(
    [
        ("entry", np.int64),
        ("has_entry", bool),
        ("missed", bool),
        ("fresh", bool),  # it has a new view in this frame
        ("counted", bool),  # among the arrivals
        ("on_probation", bool),  # it has taken an entry over, and its views are still kept apart from that one's
        ("located", bool),  # its `position` has been given, if only as NaN
        ("prior", float),  # the log-odds that it had before any view, while on probation
        ("hazard", float),  # the chances that it has had to pass to another object since its last view
        ("switch_odds", float),  # that the track has lately passed to another object
        ("evidence", float),  # the log-likelihood ratio of its recent views and its entry
        ("probability", float),  # that it is its entry's object
        ("viewed_at", float),
        ("recent_views", float),  # the weight of RECENT, a fading sum of all its views
        ("pending_views", float),  # the weight of PENDING, the clear views that its entry has yet to be given
        ("position", float, 3),
        ("speed_m_s", float),
    ],
    align=True,
)
SCENE = np.dtype(
    [
        ("followed", np.int64),  # an id, or 0
        ("entries", np.int64),  # in use
        ("last_enrolled", np.int64),
        ("roll_calls", np.int64),
        ("roll_called_at", float),
        ("fitted", bool),
        ("in_metres", bool),
    ],
    align=True,
)


class State(NamedTuple):
    claims: Records
    vectors: Embeddings  # (tracks, 3, D)
    gallery: Gallery
    projection: Projection
    samples: Samples
    calibration: Single
    scene: Single
