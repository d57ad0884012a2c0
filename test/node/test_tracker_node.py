"""The node as a process, over real DDS."""

import array
import itertools

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from g2mot_ros import Tracker
from g2mot_ros.demo import scene
from g2mot_ros.node.client import detections_message, header_at, image_message, node_command, read_tracks

EPOCH_NS = 1_800_000_000 * 10**9
PICTURE = np.full((60, 80, 3), 99, np.uint8)


def node(*parameters):
    return node_command(*(word for parameter in parameters for word in ("-p", parameter)))


def one_box(seconds):
    return detections_message(header_at(round(seconds * 1e9)), np.array([[10.0, 10, 40, 50]]), np.ones(1), ["cat"])


def call(client, kind, name, **request):
    service = client.node.create_client(kind, f"g2mot/{name}")
    client.wait_until(service.service_is_ready, name)
    future = service.call_async(kind.Request(**request))
    client.wait_until(future.done, f"a reply from {name}")
    return future.result()


@pytest.fixture(scope="module")
def frames():
    """Two seconds of the demo's scene, then a frame with no detections."""
    shown = list(itertools.islice(scene.frames(), 60))
    made = [
        {"boxes": each.boxes, "scores": each.scores, "labels": each.labels, "image": each.image, "stamp": each.stamp}
        for each in shown
    ]
    return [*made, made[-1] | {"boxes": np.empty((0, 4)), "scores": np.empty(0), "labels": [], "stamp": 3.0}]


def assert_library_tracks(client, tracker, frames, *, camera=None, encode=image_message, prefix=""):
    detections, shown = client.publisher(Detection2DArray, "detections"), 0
    for number, frame in enumerate(frames):
        header = header_at(EPOCH_NS + round(frame["stamp"] * 1e9), f"eye{number}")
        sends = [(detections, detections_message(header, frame["boxes"], frame["scores"], frame["labels"]))]
        if camera:
            sends.insert(1 - number % 2, (camera, encode(header, frame["image"])))
        for publisher, message in sends:
            publisher.publish(message)
        answer, expected = client.next_answer(), tracker.update(**frame if camera else frame | {"image": None})
        ids, boxes, labels = read_tracks(answer)
        assert all(each.header == header for each in [answer, *answer.detections])
        assert (ids, labels) == ([f"{prefix}{each}" for each in expected.ids], expected.labels.tolist())
        np.testing.assert_allclose(np.reshape(boxes, (-1, 4)), expected.boxes, atol=1e-3)
        assert [each.results[0].hypothesis.score for each in answer.detections] == expected.scores.tolist()
        shown += len(ids)
    assert shown > 4 * len(frames)


def test_the_default_node_gives_the_librarys_tracks_and_ctrl_c_exits_0(start, frames, node_log):
    client = start(node())
    assert_library_tracks(client, Tracker(), frames)
    assert client.interrupt() == 0
    assert "Traceback" not in node_log.read_text()


def png_message(header, image):
    return CompressedImage(header=header, format="png", data=array.array("B", cv2.imencode(".png", image)[1].tobytes()))


@pytest.mark.parametrize(
    ("transport", "kind", "topic", "encode"),
    [("raw", Image, "eye", image_message), ("compressed", CompressedImage, "eye/compressed", png_message)],
    ids=["raw", "compressed"],
)
def test_with_images_in_either_order_it_gives_the_librarys_tracks(start, frames, transport, kind, topic, encode):
    with_images, without = Tracker.from_preset("deepsort"), Tracker.from_preset("deepsort")
    assert any(
        with_images.update(**frame).ids.tolist() != without.update(**frame | {"image": None}).ids.tolist()
        for frame in frames
    ), "the images must matter, or this test proves nothing"
    parameters = ("preset:=deepsort", "id_prefix:=left/", "stream.image_wait_s:=60", f"image_transport:={transport}")
    client = start(lambda namespace: [*node(*parameters)(namespace), "-r", "image:=eye"])
    camera = client.publisher(kind, topic)
    assert_library_tracks(client, Tracker.from_preset("deepsort"), frames, camera=camera, encode=encode, prefix="left/")


def test_it_outlives_bad_input_a_silent_camera_and_a_looping_bag(start, node_log):
    client = start(node("preset:=kam_sort", "use_sim_time:=true"))
    camera, detections = client.publisher(Image, "image"), client.publisher(Detection2DArray, "detections")
    broken = image_message(header_at(10 * 10**9), PICTURE)
    broken.height += 1
    camera.publish(broken)
    client.wait_until(camera.wait_for_all_acked, "the image's delivery")
    for seconds in (10, 9.9, 10.1, 2, 2.1):
        detections.publish(one_box(seconds))
    answers = [client.next_answer() for _ in range(4)]
    assert [answer.header for answer in answers] == [one_box(seconds).header for seconds in (10, 10.1, 2, 2.1)]
    assert [read_tracks(answer)[0] for answer in answers] == [["1"], ["1"], ["2"], ["2"]]
    detections.publish(b"\0\1\0\0" + bytes(8) + (99).to_bytes(4, "little"))
    camera.publish(image_message(header_at(2 * 10**9), PICTURE))
    detections.publish(one_box(2.2))
    assert read_tracks(client.next_answer())[0] == ["2"]
    for cause in ("80x61 bgr8 does not fit", "a late", "time jumped back", "no image came", "not a vision_msgs"):
        assert cause in node_log.read_text()


def test_it_follows_a_best_effort_detector_and_its_reliable_successor(start):
    client = start(node("preset:=kam_sort", "stream.image_wait_s:=60"))
    stamps = itertools.count(1, 0.01)
    for reliability in (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE):
        detections = client.publisher(Detection2DArray, "detections", reliability)

        def matched(topic=detections.topic_name, wanted=reliability):
            found = client.node.get_subscriptions_info_by_topic(topic)
            return [each.qos_profile.reliability for each in found] == [wanted]

        def send(publisher=detections, name=reliability.name):
            message = one_box(next(stamps))
            message.header.frame_id = name
            publisher.publish(message)

        client.wait_until(matched, "a matching subscription")
        repeat = client.node.create_timer(0.1, send)  # best effort may lose any one message
        while (answer := client.next_answer()).header.frame_id != reliability.name:
            pass
        assert read_tracks(answer)[0] == ["1"]
        client.node.destroy_timer(repeat)
        client.node.destroy_publisher(detections)


def test_without_autostart_it_is_driven_through_its_lifecycle_twice(start):
    client = start(node("autostart:=false", "preset:=kam_sort"))

    def change(*names):
        for name in names:
            assert call(client, ChangeState, "change_state", transition=Transition(label=name)).success

    assert call(client, GetState, "get_state").current_state.label == "unconfigured"
    for _ in range(2):
        change("configure", "activate")
        detections = client.publisher(Detection2DArray, "detections")
        detections.publish(one_box(1))
        assert read_tracks(client.next_answer())[0] == ["1"]
        change("deactivate", "cleanup")
        client.wait_until(lambda gone=detections: not gone.get_subscription_count(), "the subscription's end")
        client.node.destroy_publisher(detections)
    change("shutdown")
    assert client.interrupt() == 0


def test_parameters_are_described_hold_the_values_in_effect_and_refuse_a_change(start):
    client = start(node("autostart:=false", "preset:=kam_sort", "stream.image_wait_s:=1"))
    names = ["stream.image_wait_s", "motion.plugin", "stream.kept_images"]
    wait, motion, kept = call(client, GetParameters, "get_parameters", names=names).values
    assert (wait.double_value, motion.string_value, kept.integer_value) == (1.0, "kalman_pp", 32)
    wait, motion, kept = call(client, DescribeParameters, "describe_parameters", names=names).descriptors
    assert (wait.floating_point_range[0].to_value, kept.integer_range[0].from_value) == (60, 1)
    assert "kalman_pp" in motion.additional_constraints
    assert "images" in kept.description
    change = Parameter("stream.image_wait_s", value=0.5).to_parameter_msg()
    (outcome,) = call(client, SetParameters, "set_parameters", parameters=[change]).results
    assert not outcome.successful
    assert "read-only" in outcome.reason


def test_an_unknown_parameter_stops_the_node_with_the_valid_names(start, node_log):
    assert start(node("lifecycle.max_lost:=2.0")).process.wait(120) == 2
    assert "lifecycle.max_lost_s" in node_log.read_text()
    assert "Traceback" not in node_log.read_text()


def test_ctrl_c_during_the_first_compilation_exits_0(start, node_log, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    client = start(node())
    client.wait_until(lambda: any(tmp_path.rglob("*.nbc")), "a compiled kernel")
    assert client.interrupt() == 0
    assert "Tracking" not in node_log.read_text()
