"""Following one object."""

import numpy as np
import pytest
from fed import Fed
from recorded import Types, stamp_of
from visitors import embedding, frames

from g2mot_ros import Tracker
from g2mot_ros.core.config import resolve
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.parameters import resolve_parameters

COMPANY = [("a0", 0, 99), ("b1", 0, 99)]
ROW = [[0, 0, 40, 60], [290, 150, 330, 220], [500, 100, 560, 300]]


def followed(tracker, visits, seconds):
    """The states in turn, each with the name that the target was on."""
    history = []
    for names, given in frames(visits, seconds):
        tracker.update(**given)
        rows = tracker.target.tracks.detection_index
        history.append((tracker.target.state, names[rows[0]] if len(rows) and rows[0] >= 0 else None))
    return [step for step, before in zip(history, [None, *history], strict=False) if step != before]


def test_the_target_is_found_again_after_all_else_has_expired_and_no_stranger_is_taken():
    tracker = Tracker.from_preset("auto", {"identity.max_absent": 0, "identity.max_absent_s": 1.0})
    tracker.follow("nearest")
    history = followed(tracker, [("a0", 0, 30), ("b1", 0, 30), ("c2", 0, 4), ("d2", 9, 30), ("c3", 26, 30)], 30)
    assert [step for step in history if step[0] != "predicted"] == [("seen", "c2"), ("lost", None), ("seen", "c3")]


@pytest.mark.parametrize(
    ("wish", "cues", "row"),
    [
        (1, {}, 0),
        (" 2 ", {}, 1),
        ("nearest", {}, 2),
        ("nearest", {"ranges": [2.0, np.nan, 5.0]}, 0),
        ("nearest", {"ranges": [np.inf] * 3}, 2),
        ("centre", {"image_size": (640, 360)}, 1),
        ("centre", {"image_size": np.array([640, 360])}, 1),
        ("Center", {"image": np.zeros((60, 60, 3), np.uint8)}, 0),
    ],
    ids=lambda value: str(value)[:20],
)
@pytest.mark.parametrize("kind", [Tracker, GroundedTracker])
def test_the_choice(kind, wish, cues, row):
    tracker = kind()
    tracker.follow(wish)
    tracker.update(ROW, [0.9] * 3, stamp=0, **cues)
    assert (tracker.target.state, tracker.target.tracks.detection_index.tolist()) == ("seen", [row])


@pytest.mark.parametrize(("wish", "reason"), [(9, "no track has the id 9"), ("centre", "without the picture")])
def test_it_says_why_it_waits(wish, reason):
    tracker = Tracker()
    tracker.follow(wish)
    tracker.update(ROW, [0.9] * 3, stamp=0)
    assert (tracker.target.state, len(tracker.target.tracks)) == ("waiting", 0)
    assert reason in tracker.target.reason


@pytest.mark.parametrize("wish", [0, -1, 1.5, "closest", True, "9" * 5000])
def test_a_bad_wish_is_refused_by_the_library_and_the_node(wish):
    with pytest.raises(ValueError, match="follow cannot be"):
        Tracker().follow(wish)
    with pytest.raises(ValueError, match="follow cannot be"):
        resolve_parameters({"follow": wish})


def test_after_a_reset_the_id_is_not_taken_for_the_target_until_it_is_chosen_again():
    tracker = Tracker()
    tracker.follow(1)
    tracker.update(ROW, [0.9] * 3, stamp=0)
    tracker.reset(restart_ids=True)
    tracker.update(ROW, [0.9] * 3, stamp=0)
    assert tracker.target.state == "lost"
    tracker.follow(1)
    tracker.update(ROW, [0.9] * 3, stamp=0.1)
    assert tracker.target.state == "seen"
    tracker.follow(None)
    assert tracker.target is None


def test_it_chooses_among_the_answers_to_a_query():
    tracker = GroundedTracker.from_settings({"query": "person"})
    tracker.follow("nearest")
    for number in range(5):
        tracker.update(ROW, [0.9] * 3, stamp=number / 10, labels=["person", "person", "truck"])
    assert tracker.target.tracks.detection_index.tolist() == [1]


def test_the_pipeline_takes_an_id_with_its_prefix_and_loses_the_target_when_time_restarts():
    pipeline, types, states = Fed(follow="front/1", id_prefix="front/"), Types(), []
    for arrival, number in enumerate([100, 101, 102, 0, 1, 2]):
        message = types.boxes(stamp_of(number), [("", 10, 10, 40, 40, 0.9, "cat")])
        states += [result.target.state for result in pipeline.add("detections", message, arrival / 10)]
    assert states == ["seen"] * 3 + ["lost"] * 3


def test_a_target_that_was_asked_for_by_its_retired_id_never_expires():
    tracker = Tracker.from_preset("auto", {"identity.max_absent_s": 8.0})
    for _, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 10, 13), ("c2", 25, 27)], 27):
        if 10 <= given["stamp"] < 10.5:
            given["embeddings"][-1] = 0
        if given["stamp"] == 12:
            tracker.follow(4)
        tracker.update(**given)
    assert (tracker.target.state, tracker.target.id) == ("seen", 3)


@pytest.mark.parametrize("kind", [Tracker, GroundedTracker])
def test_asking_again_for_an_absent_target_does_not_forget_it(kind):
    tracker = kind(resolve({"identity.max_absent_s": 2.0}))
    for _, given in frames([*COMPANY, ("c2", 0, 4), ("c3", 14, 16)], 16):
        if given["stamp"] in (0, 12):
            tracker.follow(3)
        tracker.update(**given)
    assert tracker.target.state == "seen"


@pytest.mark.parametrize("look", "efg")
def test_a_target_that_briefly_resembles_an_absent_object_is_not_exchanged_for_it(look):
    tracker, random, on = Tracker(), np.random.default_rng(0), []
    tracker.follow(4)
    for names, given in frames([*COMPANY, ("c2", 0, 44), (f"{look}3", 50, 64), ("c2", 60, 64)], 64):
        if 50 <= given["stamp"] < 51.2:
            given["embeddings"][2] = embedding("c", random) * (given["stamp"] >= 51)
        tracks = tracker.update(**given)
        on += [names[row] for row in tracker.target.tracks.detection_index if row >= 0]
    assert set(on) == {f"{look}3"}
    assert tracks.ids.tolist() == [1, 2, 4, 3]


def test_a_twin_on_an_unbroken_track_stays_the_target():
    tracker = Tracker()
    tracker.follow("nearest")
    assert followed(tracker, [("a0", 0, 30), ("b1", 0, 30), ("a3", 0, 30)], 30) == [("seen", "a3")]
