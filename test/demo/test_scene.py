from itertools import islice

import cv2
import numpy as np
import pytest

from g2mot_ros.demo import scene


@pytest.fixture(scope="module")
def frames():
    return list(scene.frames())


def test_a_seed_fixes_the_scene(frames):
    again, other = next(scene.frames(0)), next(scene.frames(1))
    assert np.array_equal(again.image, frames[0].image)
    assert np.array_equal(again.boxes, frames[0].boxes)
    assert not np.array_equal(other.true_boxes, frames[0].true_boxes)


def test_frames_are_dropped_singly_and_in_bursts(frames):
    steps = np.diff([frame.stamp for frame in frames]) * scene.RATE_HZ
    assert len(frames) == scene.frame_count()
    assert {1, 2} < set(steps.round())
    assert steps.max() > 4


def test_the_camera_pans(frames):
    first, later = (frame.image[..., 0].astype(np.float32) for frame in islice(frames, 0, 11, 10))
    (shift_x, _), _ = cv2.phaseCorrelate(first, later)
    assert shift_x < -15


def test_fish_stay_in_view_and_cross(frames):
    boxes = np.array([frame.true_boxes for frame in frames])
    assert (boxes >= 0).all()
    assert (boxes[..., 2:] <= (scene.WIDTH, scene.HEIGHT)).all()
    centres = (boxes[..., :2] + boxes[..., 2:]) / 2
    nearest = np.linalg.norm(centres[:, :, None] - centres[:, None], axis=3).min(axis=0)
    assert np.triu(nearest < 20, 1).sum() >= 4


def test_the_detector_jitters_misses_and_invents(frames):
    ids = np.concatenate([frame.true_ids for frame in frames])
    assert 0.85 < (ids > 0).sum() / (scene.FISH * len(frames)) < 0.99
    assert 0 < (ids == scene.CLUTTER).mean() < 0.05
    errors = np.vstack([(each.boxes - each.true_boxes[each.true_ids - 1])[each.true_ids > 0] for each in frames])
    assert 0.5 < errors.std() < 2


def test_true_boxes_lie_on_orange_fish(frames):
    for frame in frames[::40]:
        orange = frame.image[..., 2].astype(int) - frame.image[..., 0] > 150
        assert orange.sum() > 1000
        for x1, y1, x2, y2 in frame.true_boxes.round().astype(int):
            orange[y1 - 1 : y2 + 2, x1 - 1 : x2 + 2] = False
        assert not orange.any()
