import pytest
from scenes import assert_one_id_each, box, play

from g2mot_ros import Tracker
from g2mot_ros.core.config import presets
from g2mot_ros.core.labels import NAMES_KEPT

pytestmark = pytest.mark.parametrize("preset", presets())


def last_of(tracker, labels):
    results = [tracker.update([box(n, 0)], [0.9], stamp=n / 30, labels=[label]) for n, label in enumerate(labels)]
    return {int(i) for tracks in results for i in tracks.ids}, list(results[-1].labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["car", "car", "truck"] * 20,
        ["truck"] * 3 + ["car"] * 40,
        ["car"] * 30 + ["truck"] * 5,
        (["car"] * 12 + ["truck"] * 6) * 5,
    ],
)
def test_flicker_keeps_the_id_and_the_vote_names_the_track(preset, labels):
    assert last_of(Tracker.from_preset(preset), labels) == ({1}, ["car"])


def test_one_steady_label_after_another_is_another_object(preset):
    assert last_of(Tracker.from_preset(preset), ["person"] * 30 + ["dog"] * 30) == ({1, 2}, ["dog"])


def test_a_lost_id_does_not_pass_to_another_class(preset):
    frames = [(n / 30, {"person": box(0, 0)} if n < 20 else {} if n < 24 else {"dog": box(0, 0)}) for n in range(34)]
    assert_one_id_each(play(Tracker.from_preset(preset), frames, labels=lambda name, _: name), ["person", "dog"])


def test_labels_keep_apart_two_objects_that_meet_and_turn_back(preset):
    frames = [(n / 30, {"cat": box(-abs(n - 30), 0, 80, 80), "dog": box(abs(n - 30), 0, 80, 80)}) for n in range(60)]
    assert_one_id_each(play(Tracker.from_preset(preset), frames, labels=lambda name, _: name), ["cat", "dog"])


def test_endless_new_labels_are_forgotten_but_living_ones_are_not(preset):
    tracker, many = Tracker.from_preset(preset), NAMES_KEPT // 4
    for number in range(20):
        labels = ["cat", *(f"{number}/{index}" for index in range(many))]
        tracks = tracker.update([box(0, 0)] + [[0] * 4] * many, [0.9] * (many + 1), stamp=number / 30, labels=labels)
    assert list(tracks.labels) == ["cat"]
    assert len(tracker._vocabulary.names) < 2 * NAMES_KEPT
