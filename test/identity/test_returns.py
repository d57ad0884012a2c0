"""An object that comes back gets its id back, and no other does."""

import copy
import pickle

import numpy as np
import pytest
from visitors import frames, ids_of

from g2mot_ros import Tracker
from g2mot_ros.grounding.tracker import GroundedTracker

COMPANY = [("a0", 0, 99), ("b1", 0, 99)]


def tracker_with(**settings):
    return Tracker.from_preset("auto", {f"identity.{key}": value for key, value in settings.items()})


@pytest.mark.parametrize("options", [{}, {"pictures": True}, {"size": 512}, {"size": 12}], ids=str)
def test_one_who_left_gets_the_id_back_and_a_stranger_does_not(options):
    ids = ids_of(Tracker(), [*COMPANY, ("c2", 0, 4), ("d2", 10, 14), ("c3", 12, 14)], 14, **options)
    assert ids[4] == ids[2]
    assert len(set(ids)) == 4


def test_a_lone_object_is_recognised_after_the_camera_looked_away():
    ids = ids_of(Tracker(), [("a1", 0, 4), ("a2", 12, 14), ("b1", 22, 24)], 24, pictures=True)
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize("seed", range(3))
def test_newcomers_who_arrive_together_each_get_their_own(seed):
    lanes = np.random.default_rng(seed).permutation(4)
    visits = [(f"{look}{lane}", 0, 4) for lane, look in enumerate("abcd")]
    visits += [(f"{look}{lane}", 11, 12) for lane, look in zip(lanes, "abcd", strict=True)]
    ids = ids_of(Tracker(), visits, 12, seed=seed)
    assert ids[:4] == ids[4:]


@pytest.mark.parametrize("pictures", [False, True])
@pytest.mark.parametrize("others", ["a", "bcd"], ids=["all alike", "twins among others"])
def test_identical_objects_steal_no_ids(pictures, others):
    visits = [(f"a{lane}", start, start + 4) for start in (0, 10, 20) for lane in (0, 1)]
    visits += [(f"{look}{lane}", 0, 24) for look, lane in zip(2 * others, (2, 3), strict=False)]
    ids = ids_of(Tracker(), visits, 24, pictures=pictures)
    assert len(set(ids)) == len(ids)


def test_a_change_of_id_is_announced_and_the_retired_id_is_never_used_again():
    tracker, history = Tracker(), []
    for names, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 10, 13)], 13):
        if 10 <= given["stamp"] < 10.5:
            given["embeddings"][-1] = 0
        tracks = tracker.update(**given)
        if "c3" in names and len(tracks) == 3:
            history.append((tracks.ids[-1], tracks.previous_ids[-1]))
    assert list(dict.fromkeys(history)) == [(4, 0), (3, 4)]


def test_another_label_is_another_object():
    visits = [*COMPANY, ("c2", 0, 4), ("c3", 10, 12)]
    ids = ids_of(Tracker(), visits, 12, lambda names, _: {"labels": ["doll" if x == "c3" else "child" for x in names]})
    assert ids[2] != ids[3]


@pytest.mark.parametrize(("metres", "same"), [(3.0, True), (300.0, False)])
def test_a_return_must_be_within_reach_in_the_world(metres, same):
    tracker, ids = Tracker(), {}
    for names, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 10, 12)], 12):
        tracks = tracker.update(**given)
        shown = [names[row] for row in tracks.detection_index]
        positions = np.array([[metres * (name == "c3"), int(name[1]), 0.0] for name in shown])
        tracker.locate(tracks.ids, positions, np.zeros_like(positions))
        ids |= dict(zip(shown, tracks.ids, strict=True))
    assert (ids["c2"] == ids["c3"]) == same


@pytest.mark.parametrize("kind", [Tracker, GroundedTracker])
@pytest.mark.parametrize("metres", [0.0, np.inf])
def test_returns_go_on_after_positions_have_stopped(kind, metres):
    tracker = kind()
    for _, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 10, 13)], 13):
        tracks = tracker.update(**given)
        if given["stamp"] < 5:
            tracker.locate(tracks.ids, np.full((len(tracks), 3), metres), np.full((len(tracks), 3), metres))
    assert tracks.ids.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "wrong", [np.zeros((2, 2)), np.zeros((2, 1)), np.zeros(3), None], ids=["xy", "ranges", "one", "none"]
)
def test_positions_of_the_wrong_shape_are_refused(wrong):
    tracker, right = Tracker(), np.zeros((2, 3))
    ids = ids_of(tracker, COMPANY, 1)
    tracker.locate([], [], [])
    with pytest.raises(ValueError, match=r"positions must have shape \(2, 3\)"):
        tracker.locate(ids, wrong, right)
    with pytest.raises(ValueError, match=r"velocities must have shape \(2, 3\)"):
        tracker.locate(ids, right, wrong)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, [True, True]),
        ({"max_absent": 1}, [False, True]),
        ({"max_absent_s": 13.0}, [False, True]),
        ({"rule": "none"}, [False, False]),
    ],
    ids=str,
)
def test_how_many_and_how_long_are_settings(settings, kept):
    visits = [*COMPANY, ("c2", 0, 4), ("d3", 0, 9), ("c3", 19, 21), ("d2", 19, 21)]
    ids = ids_of(tracker_with(**settings), visits, 21)
    assert [ids[2] == ids[4], ids[3] == ids[5]] == kept


def test_a_stranger_in_a_standing_objects_place_does_not_keep_its_id():
    tracker, ids = Tracker(), {}
    for names, given in frames([*COMPANY, ("c3", 0, 4), ("d3", 10, 12)], 12):
        given["boxes"][2:] = [300, 280, 340, 350]
        if len(names) == 3:  # the camera stops in between
            ids[names[-1]] = tracker.update(**given).ids[-1]
    assert ids["c3"] != ids["d3"]


@pytest.mark.parametrize("stranger", ["e3", "f3", "g3"])
def test_a_view_of_a_stranger_in_a_lone_objects_place_does_not_teach_that_they_are_alike(stranger):
    tracker, ids = Tracker(), {}
    for names, given in frames([("c3", 0, 4), (stranger, 10, 14)], 14):
        given["boxes"][:] = [300, 280, 340, 350]
        ids |= dict(zip(names, tracker.update(**given).ids, strict=False))
    assert ids["c3"] != ids[stranger]


def test_turnover_leaves_the_memory_bounded():
    tracker, sizes = tracker_with(max_absent=5), []
    visits = [(f"{chr(300 + n)}{n % 4}", n / 2, n / 2 + 1.5) for n in range(160)]
    for number, (_, given) in enumerate(frames(visits, 80)):
        tracker.update(**given)
        if number in (300, 799):
            sizes.append(len(pickle.dumps(tracker)))
    assert sizes[1] < 1.02 * sizes[0]
    assert tracker.counts.ids > 100


def test_a_copy_goes_on_alike():
    scene, tracker = [given for _, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 10, 12)], 12)], Tracker()
    for given in scene[:60]:
        tracker.update(**given)
    twin = copy.deepcopy(tracker)
    assert [[each.update(**given).ids.tolist() for given in scene[60:]][-1] for each in (tracker, twin)] == [
        [1, 2, 3]
    ] * 2


def test_it_recovers_from_a_past_of_noise_and_of_other_embeddings():
    tracker, random = Tracker(), np.random.default_rng(0)
    for _, given in frames([(f"a{lane}", 0, 20) for lane in range(4)], 20):
        size = 8 if given["stamp"] < 5 else 64
        tracker.update(**given | {"stamp": given["stamp"] - 30, "embeddings": 1e3 * random.normal(size=(4, size))})
    ids = ids_of(tracker, [*COMPANY, ("c2", 0, 80), ("c3", 88, 90)], 90)
    assert ids[2] == ids[3]


@pytest.mark.parametrize("seed", range(6))
def test_ids_are_unique_in_a_frame_and_retired_ones_stay_so_whatever_happens(seed):
    random, tracker, retired = np.random.default_rng(seed), Tracker(), set()
    starts = random.uniform(0, 36, 30)
    visits = [(f"{random.choice(list('abcde'))}{random.integers(4)}", t, t + random.uniform(0.3, 6)) for t in starts]
    tracker.follow("nearest")
    for _, given in frames(visits, 40, seed):
        if random.random() < 0.1:
            given["embeddings"] = random.permutation(given["embeddings"]) * random.choice([1, 1e30, 1e-30, np.nan])
        if random.random() < 0.1:
            del given["embeddings"]
        tracks = tracker.update(**given)
        retired |= set(tracks.previous_ids.tolist()) - {0}
        assert len(set(tracks.ids.tolist()) - retired - {0}) == len(tracks)
        assert tracker.target.id not in retired
        assert set(tracker.predict(given["stamp"] + 0.01).ids) <= set(tracks.ids)


def test_one_who_returns_the_other_way_does_not_answer_to_the_old_heading():
    tracker, answered = GroundedTracker.from_settings({"query": "person moving left"}), []
    for names, given in frames([("c2", 0, 4), ("c2", 10, 12)], 12):
        now = given["stamp"]
        given["boxes"][:] = np.array([0, 200, 40, 270]) + np.array([1, 0, 1, 0]) * (100 + 60 * abs(now - 7))
        answered += [now] * len(tracker.update(**given, labels=["person"] * len(names)))
    assert 3 < max(answered) < 10
    tracker.ask("person")
    assert tracker.update(**given | {"stamp": 12.0}, labels=["person"]).ids.tolist() == [1]
