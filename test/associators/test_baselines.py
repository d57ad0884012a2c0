import numpy as np
import pytest
from scenes import assert_one_id_each, box, play

from g2mot_ros import Tracker

LOOKS = {"a": [1, 0, 0], "b": [0, 1, 0]}


def test_bytetrack_continues_a_track_on_weak_boxes_but_starts_none():
    frames = [(n / 30, {"a": (box(n, 0), 0.9 if n < 5 else 0.2), "b": (box(n, 200), 0.2)}) for n in range(20)]
    assert play(Tracker.from_preset("bytetrack"), frames) == {"a": [1] * 20}


def test_ocsort_finds_an_object_that_stopped_while_hidden():
    frames = [(n / 30, {} if 20 <= n < 35 else {"a": box(5 * min(n, 20), 0)}) for n in range(45)]
    assert set(play(Tracker.from_preset("ocsort"), frames)["a"]) == {1}
    assert set(play(Tracker.from_preset("bytetrack"), frames)["a"]) == {1, 2}


@pytest.mark.parametrize(("missed", "ids"), [(1, [1] * 13), (2, [1] * 10 + [2] * 1)])
def test_sort_survives_one_miss_and_shows_a_track_after_three_hits(missed, ids):
    frames = [(n / 30, {} if 10 <= n < 10 + missed else {"a": box(0, 0)}) for n in range(16)]
    assert play(Tracker.from_preset("sort"), frames)["a"] == ids


@pytest.mark.parametrize("preset", ["deepsort", "deep_ocsort", "kam_sort"])
def test_embeddings_keep_apart_two_objects_that_meet_and_turn_back(preset):
    frames = [(n / 30, {"a": box(-abs(n - 30.3), 0, 80, 80), "b": box(abs(n - 30), 0, 80, 80)}) for n in range(60)]
    chosen = {"associator.theta_deg": 45} if preset == "kam_sort" else {}  # two embeddings are at most 45 degrees out
    assert len(set(play(Tracker.from_preset(preset, chosen), frames)["a"])) == 2
    ids = play(Tracker.from_preset(preset, chosen), frames, embeddings=lambda name, _: LOOKS[name])
    assert_one_id_each(ids, "ab")


@pytest.mark.parametrize("preset", ["deepsort", "deep_ocsort", "kam_sort"])
def test_motion_decides_where_embeddings_are_missing_or_change_size(preset):
    tracker = Tracker.from_preset(preset)
    for number, embeddings in enumerate([[[1, 0]]] * 5 + [[[np.nan, 0]], None, [[0, 0]], [[0, 0, 1]], [[0, 1]]]):
        tracks = tracker.update([box(number, 0)], [0.9], stamp=number / 30, embeddings=embeddings)
        assert tracks.ids.tolist() == [1] or number < 2
