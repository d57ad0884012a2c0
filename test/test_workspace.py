"""The package and the example plugins, as pip and colcon install them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from g2mot_ros.node.client import detections_message, header_at, image_message, node_command, read_tracks

EXAMPLE = Path(__file__).parents[1] / "examples" / "g2mot_example_plugins"
PARAMETERS = [
    "preset:=kam_sort",
    "motion.plugin:=alpha_beta",
    "motion.box_gain:=0.5",
    "embedder.plugin:=mean_colour",
    "associator.plugin:=nearest",
    "lifecycle.detection_share:=0",
    "stream.image_wait_s:=60",
]
WITH_EXAMPLES = [word for parameter in PARAMETERS for word in ("-p", parameter)]


def centres_after_a_swap(client, image_topic="image", detections_topic="detections"):
    """A red square and a blue one all but change places. Returns each id's reported centre."""
    camera, detections = client.publisher(Image, image_topic), client.publisher(Detection2DArray, detections_topic)
    for number, (red, blue) in enumerate([(20, 60), (56, 24)]):
        header, image = header_at(10**9 + number * 10**8), np.zeros((16, 80, 3), np.uint8)
        image[:, red - 8 : red + 8, 2] = image[:, blue - 8 : blue + 8, 0] = 255
        boxes = np.array([[x - 8, 0, x + 8, 16] for x in (red, blue)], float)
        camera.publish(image_message(header, image))
        detections.publish(detections_message(header, boxes, np.ones(2), ["square"] * 2))
        ids, corners, _ = read_tracks(client.next_answer())
    return {name: (box[0] + box[2]) / 2 for name, box in zip(ids, corners, strict=True)}


# The associator follows the embedder's colours rather than the nearer box, and the motion model goes half way.
BY_THE_EXAMPLES = {"1": (20 + 56) / 2, "2": (60 + 24) / 2}


def test_the_example_plugins_track_after_pip(start, tmp_path, monkeypatch):
    source, target = shutil.copytree(EXAMPLE, tmp_path / "source"), tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", target, source], check=True)
    monkeypatch.setenv("PYTHONPATH", str(target), prepend=os.pathsep)
    assert centres_after_a_swap(start(node_command(*WITH_EXAMPLES))) == BY_THE_EXAMPLES


@pytest.mark.parametrize("options", [[], ["--symlink-install"]], ids=["copied", "symlinked"])
def test_the_example_plugins_track_in_a_colcon_overlay(start, colcon_build, underlay, sourced, options):
    overlay = colcon_build(list(EXAMPLE.iterdir()), *options, underlay=underlay)
    node = sourced(overlay, underlay / "g2mot_ros/lib/g2mot_ros/tracker_node", "--ros-args", *WITH_EXAMPLES)
    assert centres_after_a_swap(start(lambda namespace: [*node, "-r", f"__ns:={namespace}"])) == BY_THE_EXAMPLES


def test_colcon_installs_the_command_line_where_ros2_run_looks(underlay, sourced):
    listing = subprocess.check_output(
        sourced(underlay, underlay / "g2mot_ros/lib/g2mot_ros/g2mot", "plugins"), text=True
    )
    assert "kalman_pp" in listing
    for name in ("launch/tracker.launch.py", "config/tracker.yaml", "package.xml"):
        assert (underlay / "g2mot_ros/share/g2mot_ros" / name).is_file()


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs `ros2 launch`, which has no wheel")
def test_ros2_launch_starts_the_node_on_the_topics_given(start, underlay, sourced, node_log):
    arguments = ["detections:=yolo/boxes", "image:=eye", "preset:=kam_sort", "id_prefix:=7"]
    launch = sourced(underlay, "ros2", "launch", "g2mot_ros", "tracker.launch.py", *arguments)
    client = start(lambda namespace: [*launch, f"namespace:={namespace}"])
    centres = centres_after_a_swap(client, "eye", "yolo/boxes")
    assert len(centres) == 2
    assert all(name.startswith("7") for name in centres)
    assert client.interrupt() == 0
    assert "process has finished cleanly" in node_log.read_text()
