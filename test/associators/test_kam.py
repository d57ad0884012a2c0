import math

import numpy as np
import pytest
from scenes import box

from g2mot_ros import Tracker
from g2mot_ros.associators.kam import Kam, KamSettings, homogeneity
from g2mot_ros.core.appearance import Appearance
from g2mot_ros.core.frame import Frame, valid_detections
from g2mot_ros.core.intake import NO_LABELS


def frame_of(embeddings, boxes=None, scores=None, stamp=0.0):
    embeddings = np.float32(embeddings)
    boxes = np.array(boxes or [box(0, 0)] * len(embeddings), float)
    detections = valid_detections(boxes, np.array(scores or [1.0] * len(boxes)), NO_LABELS)
    appearance = Appearance(len(embeddings), lambda rows: embeddings[rows])
    return Frame(detections, len(boxes), 9, stamp, 0.1, 0.1, appearance=appearance)


@pytest.mark.parametrize(
    ("embeddings", "expected"),
    [
        ([[3, 4]], 1),
        (np.eye(4), 1 / 2),
        ([[3, 0], [0, 4]], (3 / 5 + 4 / 5) / 2),  # the mean is of the raw vectors
        ([[1, 0], [0, 0], [0, 1]], 1 / math.sqrt(2)),  # a missing embedding does not count
    ],
)
def test_homogeneity_is_the_mean_cosine_to_the_mean(embeddings, expected):
    assert homogeneity(np.float32(embeddings)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("embeddings", "theta", "appearance"),
    [
        (np.eye(4), 80, 0.5 / (1 - 0.173648)),
        (np.eye(4), 45, 1),  # 0.5 / 0.293, clamped
        (np.eye(2), 60, (1 - 0.707107) / 0.5),
        (np.ones((3, 5)), 80, 0),
    ],
)
def test_weight_moves_to_motion_as_objects_look_alike(embeddings, theta, appearance):
    weights = Kam(KamSettings(theta_deg=theta)).weights(frame_of(embeddings))
    assert weights == pytest.approx((2 - appearance, appearance), abs=1e-5)


def test_the_score_is_the_formulas():
    tracker = Tracker.from_preset("kam_sort")
    for number in range(2):
        tracker.update([box(number, 0)], [1], stamp=number / 10, embeddings=[[1, 0]])
    tracker._table.tracks["box"] = [1, 0, 40, 40]
    frame = frame_of([[0.8, 0.6], [0.6, -0.8]], [box(11, 10), box(-9, 0)], [0.9, 0.5], stamp=0.2)
    pairs, scores = tracker._associator.first_round(tracker._table, frame)

    appearance = (1 - 1 / math.sqrt(2)) / (1 - math.cos(math.radians(80)))
    distinct = 1 - (0.6 / 0.8 - 0.5) / 0.5
    ahead = (2 - appearance) * 900 / 2300 + 0.3942 * 0.25 * 0.9 + appearance * 0.75 * distinct * 0.8  # 45 degrees off
    behind = (2 - appearance) * 1200 / 2000 - 0.3942 * 0.5 * 0.5 + appearance * 0.75 * distinct * 0.6
    assert scores[np.argsort(pairs["detection"])] == pytest.approx([ahead, behind], abs=1e-5)
