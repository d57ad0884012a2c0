"""The launch files, under a real `ros2 launch`."""

import runpy
import shutil
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("launch_ros", reason="`ros2 launch` has no wheel")

from rcl_interfaces.srv import GetParameters
from robot import Robot, boxes_at
from vision_msgs.msg import Detection2DArray

from g2mot_ros.node.client import read_tracks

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
        ({"ROS_LOCALHOST_ONLY": "1"}, set()),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, set()),
    ],
)
def test_large_images_are_provided_for_without_overruling_the_user(given, profile):
    environment = runpy.run_path(str(LAUNCH / "tracker.launch.py"))["large_image_environment"]
    assert set(environment(given | {"MALLOC_TRIM_THRESHOLD_": "1"})) == {"MALLOC_MMAP_THRESHOLD_", *profile}
