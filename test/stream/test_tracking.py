import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from vision_msgs.msg import Detection2DArray

from g2mot_ros import Tracker
from g2mot_ros.node.client import detections_message, header_at, image_message, read_tracks
from g2mot_ros.stream import detections as reading
from g2mot_ros.stream import tracks as writing
from g2mot_ros.stream.images import decode_image
from g2mot_ros.stream.tracking import Problem, Stream

BOX = [10.0, 10.0, 40.0, 50.0]


def boxes_at(seconds, boxes=(BOX,)):
    corners = np.array(boxes).reshape(-1, 4)
    header = header_at(round(seconds * 1e9))
    return serialize_message(detections_message(header, corners, np.full(len(corners), 0.9), ["cat"] * len(corners)))


def image_at(seconds, grey=99):
    return serialize_message(image_message(header_at(round(seconds * 1e9)), np.full((60, 80, 3), grey, np.uint8)))


def ids(answers):
    return [read_tracks(deserialize_message(answer.message, Detection2DArray))[0] for answer in answers]


def play(stream, messages):
    return [answer for message in messages for answer in stream.add_detections(message, 0)]


@pytest.fixture
def stream():
    return Stream(Tracker.from_preset("kam_sort"))


def test_an_empty_message_is_answered(stream):
    assert ids(play(stream, [boxes_at(1), boxes_at(1.1, []), boxes_at(1.2)])) == [["1"], [], ["1"]]


def test_a_missed_track_can_be_shown_on_prediction():
    stream = Stream(Tracker.from_preset("kam_sort", {"lifecycle.coast_s": 1}), id_prefix="front/")
    answers = play(stream, [boxes_at(1), boxes_at(1.1, [])])
    assert answers[1].tracks.detection_index.tolist() == [-1]
    assert read_tracks(deserialize_message(answers[1].message, Detection2DArray)) == (["front/1"], [BOX], ["cat"])


def test_a_bad_box_does_not_spoil_its_frame(stream):
    (answer,) = play(stream, [boxes_at(1, [[np.nan, 0, 5, 5], [3, 3, 3, 9], BOX])])
    assert answer.tracks.detection_index.tolist() == [2]


def test_late_and_unreadable_messages_are_counted_and_the_id_holds(stream):
    assert ids(play(stream, [boxes_at(5), boxes_at(4.9), b"", boxes_at(5.1)[:-30], boxes_at(5.1)])) == [["1"], ["1"]]
    assert stream.problems == {Problem.LATE_DETECTIONS: 1, Problem.BAD_DETECTIONS: 2}


def test_a_looping_bag_pairs_again_and_reuses_no_id(stream):
    stream.expect_images(0)
    answers = []
    for grey in (50, 200):
        for seconds in (1, 2, 3):
            answers += stream.add_detections(boxes_at(seconds), 0) + stream.add_image(image_at(seconds, grey), 0)
    assert ids(answers) == [["1"]] * 3 + [["2"]] * 3
    assert [answer.image.max() for answer in answers] == [50] * 3 + [200] * 3
    assert stream.problems == {Problem.TIME_RESTARTED: 1}


def test_tracking_goes_on_after_one_absurd_stamp(stream):
    answers = play(stream, [boxes_at(seconds) for seconds in (1, 2e9, 1.1, 1.2)])
    assert len(answers) == 4
    assert ids(answers)[2] == ids(answers)[3] != []


def test_only_paired_images_are_decoded():
    decoded = []
    stream = Stream(Tracker.from_preset("kam_sort"), decode=lambda raw: decoded.append(raw) or decode_image(raw))
    images = [image_at(seconds) for seconds in (1, 2, 3)]
    for image in images:
        stream.add_image(image, 0)
    stream.add_detections(boxes_at(2), 0)
    assert decoded == [images[1]]


def test_a_corrupt_image_leaves_its_frame_to_the_boxes(stream):
    stream.add_image(image_at(1)[:-100], 0)
    assert ids(play(stream, [boxes_at(1)])) == [["1"]]
    assert stream.problems == {Problem.BAD_IMAGE: 1}


def test_a_tracker_that_ignores_images_never_waits_for_one():
    stream = Stream(Tracker.from_preset("bytetrack"))
    stream.expect_images(0)
    stream.add_image(image_at(1), 0)
    assert len(play(stream, [boxes_at(2)])) == 1


def test_a_frame_that_the_tracker_refuses_is_reported_with_the_cause():
    reports = []
    stream = Stream(Tracker.from_preset("kam_sort"), on_problem=lambda *report: reports.append(report))
    assert ids(play(stream, [boxes_at(1, [BOX] * 10_001), boxes_at(2)])) == [["1"]]
    ((problem, detail),) = reports
    assert problem is Problem.TRACKER_FAILED
    assert "10001 boxes" in detail


def test_the_codec_compiles_nothing_after_warm_up(stream):
    stream.warm_up()
    play(stream, [boxes_at(1), boxes_at(2, [BOX, [50, 0, 70, 20]])])
    assert len(reading._read_detections.signatures) == len(writing._write_tracks.signatures) == 1
