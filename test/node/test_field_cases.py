"""What goes wrong on robots, over real DDS. One node process serves them all, cleaned up and configured for each."""

import array
import itertools
import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import ReliabilityPolicy
from robot import BOX, ERROR, OK, PICTURE, WARN, Robot, boxes_at, image_at
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from g2mot_ros import Tracker
from g2mot_ros.core.driver_settings import StreamSettings
from g2mot_ros.node.client import node_with, read_tracks, running

# Time is simulated, and there is no /clock.
PARAMETERS = ["preset:=kam_sort", "embedder.plugin:=odesa", "device:=cpu", "autostart:=false", "use_sim_time:=true"]
PATIENT = {f"stream.{name}": value for name, value in StreamSettings(image_wait_s=60, max_backlog_s=600)}


@pytest.fixture(scope="module")
def shared(ros, tmp_path_factory):
    log_path = tmp_path_factory.mktemp("shared") / "node.log"
    command = node_with(PARAMETERS)
    with log_path.open("wb") as log, running(command, log) as client:
        yield client
    assert client.process.returncode == 0
    assert "Traceback" not in log_path.read_text()


@pytest.fixture
def robot(shared):
    robot = Robot(shared)
    assert robot.set(PATIENT | {"lifecycle.coast_s": 0.0}).successful
    robot.change("configure", "activate")
    shared.wait_until(lambda: shared.node.count_publishers("tracks"), "a publisher of tracks")
    yield robot
    robot.unplug()
    robot.change("deactivate", "cleanup")
    node = shared.node
    shared.wait_until(lambda: not node.count_publishers("tracks") + node.count_subscribers("detections"), "its leaving")
    shared.answers.clear()


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)


def until_seen(robot, seen, send):
    """Discovery and best effort may lose any one frame."""
    stamps = itertools.count(1, 0.01)
    repeat = robot.client.node.create_timer(0.1, lambda: send(next(stamps)))
    try:
        robot.client.wait_until(seen, "one of many frames")
    finally:
        robot.client.node.destroy_timer(repeat)


def test_a_best_effort_camera_that_comes_late_is_heard_and_so_is_its_reliable_successor(robot):
    assert robot.set({"stream.image_wait_s": 0.3}).successful
    paired, stamps = 0, itertools.count(1, 0.01)
    for reliability in (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE):
        camera, detections = (robot.publisher(topic, reliability) for topic in ("image", "detections"))

        def send(_, camera=camera, detections=detections):
            camera.publish(image_at(seconds := next(stamps)))
            detections.publish(boxes_at(seconds))

        def heard(before=paired, wanted=reliability):
            values = robot.told("images")[2]
            return values.get("reliability") == wanted.name.lower() and int(values["paired"]) > before

        until_seen(robot, heard, send)
        assert read_tracks(robot.client.next_answer())[0] == ["1"]
        robot.unplug()
        paired = int(robot.told("images", "No publisher")[2]["paired"])
        robot.client.answers.clear()


def test_3d_boxes_are_pointed_at_world_node(robot):
    stranger = robot.client.node.create_publisher(Detection3DArray, "detections", 1)
    try:
        assert robot.told("detections", "which is for world_node")[0] == ERROR
    finally:
        robot.client.node.destroy_publisher(stranger)


def test_silence_is_explained_whether_the_topic_is_empty_of_another_type_or_just_quiet(robot):
    assert robot.told("detections", "No publisher on")[0] == WARN
    assert robot.client.statuses["images"].level == OK
    assert "No camera" in robot.client.statuses["images"].message
    robot.publisher("detections")
    robot.told("detections", "although it has a publisher")
    stranger = robot.client.node.create_publisher(String, "image", 1)
    try:
        assert robot.told("images", "carries std_msgs/msg/String, not sensor_msgs/msg/Image")[0] == ERROR
    finally:
        robot.client.node.destroy_publisher(stranger)


def test_a_healthy_node_reports_rates_latency_and_provider(robot):
    for number in range(1, 6):
        robot.film(image_at(number / 10))
        robot.track(number / 10)
    robot.await_figure("tracker", "answered", 5)
    level, _, values = robot.told("tracker")
    assert (level, values["provider"], values["resets"], values["ids"]) == (OK, "CPUExecutionProvider", "0", "1")
    assert 0 < float(values["latency_p50_ms"]) <= float(values["latency_p99_ms"])
    assert "rate_hz" in values


def test_zero_stamps_are_named_and_still_tracked_and_pair_by_arrival_on_request(robot):
    for _ in range(3):
        robot.film(image_at(0))
        assert robot.track(0) == ["1"]
    assert robot.told("detections", "their stamps are zero")[0] == WARN
    paired = int(robot.told("images", "the camera's stamps are zero")[2]["paired"])
    assert robot.set({"stream.time_source": "arrival"}).successful

    def send(_):
        robot.film(image_at(0))
        robot.detect(0)

    until_seen(robot, lambda: int(robot.told("images")[2]["paired"]) > paired, send)


def test_restamped_detections_are_named_with_their_offset_and_pair_within_a_tolerance(robot):
    for seconds in (1.0, 1.1, 1.2):
        robot.film(image_at(seconds))
    assert robot.track(1.007) == ["1"]
    assert robot.told("images", "offset from the nearest image is +7 ms")[2]["paired"] == "0"
    assert robot.set({"stream.image_tolerance_s": 0.01}).successful
    assert robot.track(1.107) == ["1"]
    robot.await_figure("images", "paired", 1)


def test_when_the_camera_stops_tracking_goes_on_and_says_so(robot):
    robot.film(image_at(1))
    assert robot.track(1) == ["1"]
    assert robot.set({"stream.image_wait_s": 0.2}).successful
    assert robot.track(1.1) == ["1"]
    assert robot.set({"stream.image_wait_s": 60.0}).successful
    start_s = time.monotonic()
    assert robot.track(1.2) == ["1"]
    assert time.monotonic() - start_s < 30
    assert robot.told("images", "on boxes alone")[0] == WARN


def test_a_looping_bag_with_a_lagging_detector_pairs_again_and_reuses_no_id(robot):
    stamps, found = [5, 5.5, 6, 6.5, 7] * 2, []
    for image_s, boxes_s in zip([*stamps, None], [None, *stamps], strict=True):
        if image_s:
            robot.film(image_at(image_s))
        if boxes_s:
            found += robot.track(boxes_s)
    assert found == ["1"] * 5 + ["2"] * 5
    robot.told("detections", "time jumped: back by 2.000 s")
    robot.await_figure("images", "paired", 10)


def test_late_absurd_and_unreadable_messages_are_counted_and_the_id_holds(robot):
    assert robot.track(10) == ["1"]
    robot.detect(9.9)
    robot.publisher("detections").publish(b"\0\1\0\0" + bytes(8) + (99).to_bytes(4, "little"))
    robot.track(2e9)
    assert robot.track(10.1) == ["1"]
    values = robot.told("detections", "stray stamp")[2]
    assert (values["late_detections"], values["bad_detections"], values["stray_stamp"]) == ("1", "1", "1")


def test_a_reset_is_safe_mid_stream_and_ids_restart_only_on_request(robot):
    assert robot.track(0.99) == ["1"]  # or, with discovery under way, every frame could come after the last reset
    for number in range(60):
        robot.detect(1 + number / 100)
        if number % 20 == 10:
            assert robot.client.call(Trigger, "reset").success
    ids = [int(*read_tracks(robot.client.next_answer())[0]) for _ in range(60)]
    assert ids == sorted(ids)
    assert ids[-1] > 1
    assert robot.client.call(Trigger, "restart_ids").success
    assert robot.track(1) == ["1"]


def test_a_live_change_keeps_the_tracks_and_a_bad_one_is_refused_whole(robot):
    assert robot.track(1) == ["1"]
    for change, reason in [
        ({"stream.kept_images": 0}, "stream.kept_images"),
        ({"stream.time_source": "sundial"}, "stamp, arrival"),
        ({"stream.box_scale_x": float("nan")}, "stream.box_scale_x"),
        ({"motion.plugin": "kalman"}, "read-only"),
    ]:
        outcome = robot.set({"lifecycle.coast_s": 1.0} | change)
        assert not outcome.successful
        assert reason in outcome.reason
    assert (robot.track(1.1, []), robot.track(1.2)) == ([], ["1"])
    assert robot.set({"lifecycle.coast_s": 1.0}).successful
    assert robot.track(1.3, []) == ["1"]


def test_boxes_of_another_resolution_are_warned_of_and_can_be_scaled(robot):
    robot.film(image_at(1))
    robot.track(1, [(100 + 40 * column, 20, 130 + 40 * column, 100) for column in range(20)])
    robot.told("images", "20 of 20 are centred outside 80x60")
    assert robot.set({"stream.box_scale_x": 0.25, "stream.box_scale_y": 0.5}).successful
    robot.film(image_at(1.1))
    robot.detect(1.1, [(40, 20, 160, 100)])
    np.testing.assert_allclose(read_tracks(robot.client.next_answer())[1], [BOX])


def test_an_image_whose_size_disagrees_is_skipped_with_its_numbers(robot):
    broken = image_at(1)
    broken.height += 1
    robot.film(broken)
    assert robot.track(1) == ["1"]
    assert robot.told("images", "80x61 bgr8 does not fit a step of 240 and 14400 bytes")[2]["bad_image"] == "1"


@pytest.mark.parametrize(
    ("encoding", "cell"),
    [("yuv422_yuy2", [[81, 90, 81, 240]]), ("bgra8", [[0, 0, 255, 9] * 2]), ("bayer_rggb8", [[255, 0], [0, 0]])],
)
def test_the_debug_image_shows_the_tracks_on_a_padded_image_in_its_true_colours(robot, encoding, cell):
    rows = np.pad(np.tile(np.array(cell, np.uint8), (60 // len(cell), 40)), ((0, 0), (0, 6)))
    seen = robot.watch(Image, "tracks/image")

    def send(seconds):
        image = image_at(seconds)
        image.encoding, image.step, image.data = encoding, rows.shape[1], array.array("B", rows.tobytes())
        robot.publisher("image").publish(image)
        robot.detect(seconds)

    robot.film(image_at(0.5))
    until_seen(robot, lambda: seen, send)
    drawn = pixels(seen[0]).astype(int)
    assert (drawn.shape, seen[0].header.frame_id) == (PICTURE.shape, "camera")
    np.testing.assert_allclose(drawn[55, 70], [0, 0, 255], atol=1)
    assert np.abs(drawn[30, 40] - drawn[55, 70]).max() > 50


def test_the_state_cloud_gives_each_tracks_velocity_and_detection(robot):
    seen = robot.watch(PointCloud2, "tracks/state")
    robot.publisher("detections")

    def send(seconds):
        robot.detect(10 * seconds, [(0, 0, 0, 0), np.add(BOX, [300 * (seconds - 1), 0] * 2)])

    until_seen(robot, lambda: len(seen) > 3, send)
    cloud = seen[-1]
    columns = {each.name: ({5: "<i4", 6: "<u4", 7: "<f4"}[each.datatype], each.offset) for each in cloud.fields}
    (point,) = np.frombuffer(cloud.data, np.dtype(columns))
    age_s = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9 - 10
    assert (cloud.height, cloud.width, cloud.row_step, cloud.point_step) == (1, 1, 52, 52)
    assert (point["id"], point["detection_index"], point["age"]) == (1, 1, pytest.approx(age_s, abs=1e-3))
    tracker = Tracker.from_preset("kam_sort")
    for number in range(round(10 * age_s) + 1):
        tracks = tracker.update([np.add(BOX, [3 * number, 0] * 2)], [1], stamp=number / 10)
    expected = [tracks.boxes[0, ::2].mean(), 30, *tracks.velocities[0], *tracks.centre_std[0]]
    assert [point[name] for name in ("x", "y", "vx", "vy", "std_x", "std_y")] == pytest.approx(expected, abs=1e-3)
    assert point["vx"] > 0


def test_after_a_stall_it_skips_to_the_newest_frame_and_counts_the_rest(robot):
    assert robot.set({"stream.max_backlog_s": 0.0}).successful
    robot.track(1)
    robot.client.process.send_signal(signal.SIGSTOP)
    try:
        for number in range(1, 91):
            robot.detect(1 + number / 100, [(50 * column, 0, 50 * column + 40, 40) for column in range(30)])
    finally:
        robot.client.process.send_signal(signal.SIGCONT)
    answered = 1
    while robot.client.next_answer().header != boxes_at(1.9).header:
        answered += 1
    skipped = int(robot.told("tracker", "Skipped a frame to catch up")[2]["overload"])
    assert skipped + answered == 90
