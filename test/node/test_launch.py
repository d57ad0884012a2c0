"""The launch files, under a real `ros2 launch`."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("launch_ros", reason="`ros2 launch` has no wheel")

import street
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from robot import Robot, boxes_at, image_at
from sensor_msgs.msg import CameraInfo, Image
from sensors import HEIGHT, MOUNT, WIDTH, camera_info, depth_message, mounting, stamp_ns
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray, LabelInfo, VisionClass

from g2mot_ros.node.client import detections_message, header_at, read_tracks

LAUNCH = Path(__file__).parents[2] / "launch"
pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="needs `ros2 launch`")


@pytest.fixture
def launch(start, underlay, sourced):
    def run(name, *arguments):
        command = sourced(underlay, "ros2", "launch", "g2mot_ros", name, "preset:=bytetrack", *arguments)
        return start(lambda namespace: [*command, f"namespace:={namespace}"])

    return run


def test_each_camera_has_its_own_namespace_and_ids(launch):
    robot = Robot(launch("cameras.launch.py", "cameras:=front,rear", "detections:=yolo"))
    answers = {camera: robot.watch(Detection2DArray, f"{camera}/tracks") for camera in ("front", "rear")}
    for camera, seen in answers.items():
        robot.publisher(f"{camera}/yolo").publish(boxes_at(1))
        robot.client.wait_until(lambda seen=seen: seen, "tracks")
        assert read_tracks(seen[0])[0] == [f"{camera}/1"]


def test_the_worlds_sensors_may_be_given_as_arguments(start, underlay, sourced):
    given = ("sensors.roof.detections:=objects", "stream.ground_height_m:=-1", "autostart:=false")
    command = sourced(underlay, "ros2", "launch", "g2mot_ros", "world.launch.py", *given)
    client = start(lambda namespace: [*command, f"namespace:={namespace}"], world=True)
    names = ["sensors", "sensors.roof.detections", "fixed_frame", "stream.ground_height_m"]
    sensors, topic, frame, height = client.call(GetParameters, "get_parameters", names=names).values
    assert (sensors.string_array_value, topic.string_value) == (["roof"], "objects")
    assert (frame.string_value, height.double_value) == ("odom", -1)


def test_a_query_and_3d_work_together_on_topics_of_the_robots_own(launch):
    topics = ("depth:=rgbd/range", "camera_info:=lens/info", "label_info:=yolo/names")
    client = launch("tracker.launch.py", *topics, "fixed_frame:=base", "query:=dogs")
    robot, latched = Robot(client), QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    solid, detections = robot.watch(Detection3DArray, "tracks_3d"), robot.publisher("detections")
    names = [VisionClass(class_id=7, class_name="dog"), VisionClass(class_id=1, class_name="cat")]
    client.node.create_publisher(LabelInfo, "yolo/names", latched).publish(LabelInfo(class_map=names))
    client.node.create_publisher(TFMessage, "/tf_static", latched).publish(mounting())
    client.publisher(CameraInfo, "lens/info").publish(camera_info())
    depth = client.publisher(Image, "rgbd/range")
    robot.told("query", "'dogs' is taken as: dog")
    for topic in ("tf_static", "camera_info"):
        client.wait_until(lambda key=f"{topic}_received": robot.told("3d")[2].get(key, "0") != "0", topic)
    assert robot.set({"stream.space_wait_s": 60.0}).successful

    boxes, metres = np.array([[100, 160, 180, 320], [280, 160, 360, 320]]), np.full((HEIGHT, WIDTH), 9.0)
    metres[160:320, 100:180], metres[160:320, 280:360] = 2, 3
    for seconds, (query, number, ahead_m) in enumerate([("dogs", "2", 3), ("cat", "1", 2)]):
        assert robot.set({"query": query}).successful
        header = header_at(stamp_ns(seconds / 10), "eye")
        depth.publish(depth_message(seconds / 10, metres))
        detections.publish(detections_message(header, boxes.astype(float), np.ones(2), ["1", "7"]))
        client.wait_until(lambda: solid, "tracks in metres")
        message = solid.pop()
        (track,) = message.detections
        assert (message.header.frame_id, track.id, track.results[0].hypothesis.class_id) == ("base", number, query)
        assert track.bbox.center.position.x == pytest.approx(MOUNT[0] + ahead_m, abs=0.01)


def test_a_named_detector_answers_several_queries_from_images_alone(launch, tmp_path):
    detector = ("detector.plugin:=yolo", f"detector.model:={street.write_yolo(tmp_path / 'yolo.onnx')}")
    client = launch("tracker.launch.py", "image:=eye/raw", *detector, "query:=['red car', 'person']")
    client.publisher(Image, "eye/raw").publish(image_at(1, street.picture(0)))
    assert sorted(read_tracks(client.next_answer())[2]) == ["person", "red car"]


def test_a_bag_starts_once_the_node_is_ready_and_time_is_simulated(launch, node_log, tmp_path):
    client = launch("bag.launch.py", f"bag:={tmp_path}", "loop:=true")
    client.wait_until(lambda: "[ros2-2]: process" in node_log.read_text(), "the player")
    assert node_log.read_text().index("Tracking /") < node_log.read_text().index("[ros2-2]: process")
    assert client.call(GetParameters, "get_parameters", names=["use_sim_time"]).values[0].bool_value


@pytest.mark.parametrize(
    ("given", "profile"),
    [
        ({"ROS_DISTRO": "jazzy"}, {"FASTRTPS_DEFAULT_PROFILES_FILE"}),
        ({"ROS_DISTRO": "lyrical", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, {"FASTDDS_DEFAULT_PROFILES_FILE"}),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, set()),
        ({"ROS_DISTRO": "iron"}, {"FASTRTPS_DEFAULT_PROFILES_FILE"}),
        ({"ROS2_EASY_MODE": "127.0.0.1"}, set()),
        ({"ROS_LOCALHOST_ONLY": "1"}, set()),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, set()),
    ],
)
def test_large_images_are_provided_for_without_overruling_the_user(given, profile):
    environment = runpy.run_path(str(LAUNCH / "tracker.launch.py"))["large_image_environment"]
    given = given | {"MALLOC_TRIM_THRESHOLD_": "1"}
    assert set(environment(given, camera=True)) == {"MALLOC_MMAP_THRESHOLD_", *profile}
    assert set(environment(given, camera=False)) == {"MALLOC_MMAP_THRESHOLD_"}


def test_the_large_segment_is_left_out_where_shared_memory_has_no_room_for_it():
    environment = runpy.run_path(str(LAUNCH / "tracker.launch.py"))["large_image_environment"]
    too_many = shutil.disk_usage("/dev/shm").free // (64 << 20) + 1
    assert not any("PROFILES" in name for name in environment({}, camera=True, trackers=too_many))
