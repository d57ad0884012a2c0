import numpy as np
import pytest
from scenes import box

from g2mot_ros import Tracker

RED, BLUE, GREEN = np.eye(3)


def last_id(sightings, **chosen):
    """Each sighting is (x, embedding), or None for a miss."""
    settings = {f"associator.{key}": value for key, value in chosen.items()} | {"lifecycle.confirm_hits": 1}
    tracker = Tracker.from_preset("odesa", settings)
    for number, seen in enumerate(sightings):
        boxes, embeddings = ([box(seen[0], 0)], [seen[1]]) if seen else ([], [])
        tracks = tracker.update(boxes, [0.9] * len(boxes), stamp=number / 30, embeddings=embeddings)
    return int(tracks.ids[0])


def test_the_gate_refuses_a_look_alike_far_away():
    sightings = [(0, RED)] * 5 + [(300, RED)]
    assert (last_id(sightings), last_id(sightings, gating=False)) == (2, 1)


def test_overlap_keeps_a_track_whose_look_changed():
    sightings = [(0, RED)] * 5 + [(0, BLUE)]
    assert (last_id(sightings), last_id(sightings, iou_stage=False)) == (1, 2)


def test_only_embeddings_find_a_lost_track():
    sightings = [(0, RED)] * 5 + [None] * 5
    assert (last_id([*sightings, (0, RED)]), last_id([*sightings, (0, BLUE)])) == (1, 2)
    assert last_id([*sightings, (0, RED)], metric_stage=False) == 2


def test_the_filter_lets_overlap_follow_a_fast_object():
    sightings = [(x, RED) for x in np.cumsum(np.arange(30.0))]
    assert last_id(sightings, metric_stage=False) == 1
    assert last_id(sightings, metric_stage=False, prediction=False) > 1


@pytest.mark.parametrize(("size", "expected"), [(6, 1), (5, 2)])
def test_the_gallery_holds_the_latest_embeddings(size, expected):
    assert last_id([(0, RED)] + [(0, GREEN)] * 5 + [None, (0, RED)], gallery_size=size) == expected


@pytest.mark.parametrize(("distance", "expected"), [(0.49, 1), (0.51, 2)])
def test_the_threshold_is_a_euclidean_distance(distance, expected):
    angle = 2 * np.arcsin(distance / 2)
    assert last_id([(0, RED)] * 3 + [None, (0, [np.cos(angle), np.sin(angle), 0])], max_distance=0.5) == expected
