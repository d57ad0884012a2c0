import itertools
import subprocess
import sys
from collections import deque

import numpy as np
import pytest
from numba.core.event import install_recorder

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from vision_msgs.msg import Detection2DArray

from g2mot_ros import Tracker
from g2mot_ros.demo import scene
from g2mot_ros.node.client import detections_message, header_at, image_message, read_tracks
from g2mot_ros.stream.backlog import MAX_READY_FRAMES
from g2mot_ros.stream.images import decode_image
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.tracking import Problem, Stream

BOX = [10.0, 10.0, 40.0, 50.0]


def boxes_at(seconds, boxes=(BOX,)):
    corners = np.array(boxes, float).reshape(-1, 4)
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


@pytest.mark.parametrize("absurd", [0, 2e9])
def test_ids_and_lagging_images_survive_one_absurd_stamp(stream, absurd):
    for seconds in (100, 100.1, 100.2):
        stream.add_image(image_at(seconds), 0)
    answers = play(stream, [boxes_at(seconds) for seconds in (100, absurd, 100.1, 100.2)])
    assert ids(answers) == [["1"], ["2"], ["1"], ["1"]]
    assert [answer.image is not None for answer in answers] == [True, False, True, True]
    stream.reset()
    assert ids(play(stream, [boxes_at(100.2)]) + stream.flush()) == [["3"]]


def test_a_reset_forgets_time_and_restarts_ids_only_on_request(stream):
    found = []
    for restart_ids in (False, True, False):
        found += ids(play(stream, [boxes_at(5 - len(found) / 10)]))
        stream.reset(restart_ids=restart_ids)
    assert found == [["1"], ["2"], ["1"]]
    assert not stream.problems


def test_with_zero_stamps_speeds_come_from_arrival(stream):
    for number in range(30):
        (answer,) = stream.add_detections(boxes_at(0, [np.add(BOX, [2 * number, 0] * 2)]), number / 10)
    assert answer.tracks.ids.tolist() == [1]
    assert answer.tracks.velocities[0] == pytest.approx([20, 0], abs=2)


def test_boxes_of_another_resolution_are_noticed_and_can_be_scaled_with_tracks_kept(stream):
    for number in range(1, 21):
        stream.add_image(image_at(number / 10), 0)
        play(stream, [boxes_at(number / 10, [BOX, [100, 60, 140, 100]])])
    assert stream.problems == {Problem.BOXES_OUTSIDE: 2}
    stream.reconfigure(stream.tracker.config, StreamSettings(box_scale_x=0.5, box_scale_y=0.25, box_offset_y=5))
    stream.add_image(image_at(2.1), 0)
    (answer,) = play(stream, [boxes_at(2.1, [[20, 20, 80, 180]])])
    assert (answer.detections.boxes.tolist(), answer.tracks.ids.tolist()) == ([BOX], [1])


def run_live(stream, arrivals, cost_s):
    """Drive it as the node does, with each frame taking `cost_s`. Returns each answer with the time it was done."""
    queue, now_s, done = deque(arrivals), 0.0, []
    while queue or stream.deadline_s is not None:
        wakes = [time_s for time_s in (queue[0][0] if queue else None, stream.deadline_s) if time_s is not None]
        now_s = max(now_s, min(wakes))
        while queue and queue[0][0] <= now_s:
            _, is_image, message = queue.popleft()
            (stream.receive_image if is_image else stream.receive_detections)(message, now_s)
        if answer := stream.step(now_s):
            now_s += cost_s
            done.append((now_s, answer))
    return done


def test_a_burst_is_answered_in_full(stream):
    assert len(run_live(stream, [(0, False, boxes_at(1 + number / 30)) for number in range(100)], 0.002)) == 100


def test_under_overload_it_skips_to_the_newest_frame_and_stops_skipping_afterwards(stream):
    arrivals = [(number / 100, False, boxes_at(1 + number / 100)) for number in range(500)]
    done = run_live(stream, [*arrivals, *((9, False, boxes_at(6 + number / 100)) for number in range(3))], 0.1)
    delays_s = [now_s + 1 - answer.detections.header.stamp_ns / 1e9 for now_s, answer in done[:-3]]
    assert max(delays_s[10:]) < 0.2
    assert [answer.detections.header.stamp_ns // 10**7 for _, answer in done[-4:]] == [599, 600, 601, 602]
    assert stream.problems == {Problem.OVERLOAD: 503 - len(done)}


def test_frames_that_are_never_tracked_do_not_pile_up(stream):
    for number in range(MAX_READY_FRAMES + 50):
        stream.receive_detections(boxes_at(1 + number / 100, []), 0)
    assert len(stream.flush()) == MAX_READY_FRAMES


@pytest.mark.parametrize("seed", range(8))
def test_live_with_nothing_dropped_equals_replay(seed):
    random, arrivals = np.random.default_rng(seed), []
    for number in range(60):
        seconds, boxes = 5 + number % 25 / 10, np.add([BOX, BOX], random.normal(0, 4, (2, 1)))
        for is_image, message in ((True, image_at(seconds, number)), (False, boxes_at(seconds, boxes))):
            if random.random() > 0.1:
                arrivals.append((number / 10 + random.uniform(0, 0.09), is_image, message))
    arrivals.sort()
    live, replay, replayed = (Stream(Tracker.from_preset("deepsort")), Stream(Tracker.from_preset("deepsort")), [])
    for time_s, is_image, message in arrivals:
        replayed += replay.tick(time_s) + (replay.add_image if is_image else replay.add_detections)(message, time_s)
    replayed += replay.flush()
    answers = [answer for _, answer in run_live(live, arrivals, 0.03)]
    assert sum(answer.image is not None for answer in answers) > 30
    assert [answer.message for answer in answers] == [answer.message for answer in replayed]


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


def test_images_can_be_shown_although_the_tracker_ignores_them():
    stream = Stream(Tracker.from_preset("bytetrack"))
    stream.show_images(True)
    stream.add_image(image_at(1), 0)
    assert play(stream, [boxes_at(1)])[0].image.max() == 99
    stream.show_images(False)
    assert play(stream, [boxes_at(2)])[0].image is None
    assert not stream.problems


def count_live_compilations(preset):
    """In the node's order: boxes alone, a camera, a live change. Decoded images are read-only, another type."""
    blind = {"associator.look_weight": 0} if preset == "auto" else {}
    stream, frames, counts = Stream(Tracker.from_preset(preset, blind)), enumerate(scene.frames()), []
    for camera, prepare in (
        (False, lambda: stream.warm_up(images=False)),
        (True, stream.prepare_images),
        (True, lambda: stream.reconfigure(Tracker.from_preset(preset).config, stream.settings)),
    ):
        prepare()
        with install_recorder("numba:compiler_lock") as compiler:
            for number, frame in itertools.islice(frames, 20):
                if camera:
                    stream.add_image(serialize_message(image_message(header_at(number * 10**8), frame.image)), 0)
                play(stream, [boxes_at(number / 10, frame.boxes)])
        counts.append(len(compiler.buffer))
    print(stream.tracker.counts.frames, *counts)


@pytest.mark.parametrize("preset", ["auto", "kam_sort"])
def test_no_live_frame_compiles_after_warm_up(preset):
    """In a process of its own, since in this one other tests have loaded every kernel."""
    code = f"import runpy; runpy.run_path({__file__!r})['count_live_compilations']({preset!r})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["60", "0", "0", "0"]
