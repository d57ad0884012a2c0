"""Tracks in metres from the node as a process, over real DDS."""

import itertools
from contextlib import ExitStack

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from robot import OK, WARN, Robot
from room import patrol
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from sensors import boxes_message, camera_info, depth_message, mounting, odometry, write_bag
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from g2mot_ros.cli.main import run
from g2mot_ros.node.client import node_with
from g2mot_ros.recordings.bags.bag import Bag

INPUTS = {"detections": Detection2DArray, "depth": Image, "camera_info": CameraInfo, "/tf": TFMessage}
OUTPUTS = {"tracks_3d": Detection3DArray, "tracks/state": PointCloud2, "tracks/markers": MarkerArray}
OWN_TF = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")  # so that tests which run at once do not hear each other
BOX, BOARD = (280, 160, 360, 320), np.pad(np.full((40, 20), 3.0), ((40, 40), (70, 70)), constant_values=6.0)


def mount_camera(client):
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = client.node.create_publisher(TFMessage, "tf_static", latched)
    publisher.publish(mounting())
    client.wait_until(publisher.get_subscription_count, "a subscription to tf_static")


def test_the_node_places_tracks_from_a_moving_robot_and_replay_gives_the_same(start, tmp_path):
    client = start(node_with(["fixed_frame:=odom", "stream.space_wait_s:=60.0"], *OWN_TF))
    robot, room = Robot(client), patrol(0, 6)
    live = {topic: robot.watch(kind, topic) for topic, kind in OUTPUTS.items()} | {"tracks": []}
    mount_camera(client)
    publishers = {topic: client.publisher(kind, topic.lstrip("/")) for topic, kind in INPUTS.items()}
    robot.await_figure("3d", "tf_static_received", 1)
    for _, topic, message in room.events[1:]:
        publishers[topic].publish(message)
        if topic == "detections":
            live["tracks"].append(client.next_answer())
            client.wait_until(lambda: len(set(map(len, live.values()))) == 1, "every output")
    assert robot.told("3d", "Placing tracks in odom")[0] == OK

    misses = []
    for seconds, message in zip(room.times, live["tracks_3d"], strict=True):
        truth = np.array([body.centre(seconds) for body in room.bodies])
        places = [each.bbox.center.position for each in message.detections]
        misses += [np.linalg.norm(truth - (each.x, each.y, each.z), axis=1).min() for each in places]
    assert len(misses) > len(room.times) and np.median(misses) < 0.1

    bag, output = write_bag(tmp_path / "bag", room.events), tmp_path / "out.mcap"
    assert run(["track", str(bag), "-o", str(output), "--set", "fixed_frame=odom"]) == 0
    with ExitStack() as stack:
        replayed = Bag(output, stack)
        for topic, kind in (OUTPUTS | {"tracks": Detection2DArray}).items():
            assert [deserialize_message(x, kind) for _, _, x in replayed.messages([f"/{topic}"])] == live[topic]


def test_depth_that_appears_later_turns_3d_on_in_the_cameras_frame(start):
    client = start(node_with([], *OWN_TF))
    robot, stamps = Robot(client), itertools.count(1, 0.01)
    solid, detections = robot.watch(Detection3DArray, "tracks_3d"), client.publisher(Detection2DArray, "detections")
    detections.publish(boxes_message(next(stamps), [BOX]))
    client.next_answer()
    assert not any(map(client.node.count_subscribers, ("depth", "camera_info", "tf", "tf_static")))

    depth, info = client.publisher(Image, "depth"), client.publisher(CameraInfo, "camera_info")
    while not (solid and solid[-1].detections):
        seconds = next(stamps)
        assert seconds < 300, "3D never came on"
        info.publish(camera_info(seconds))
        depth.publish(depth_message(seconds, BOARD))
        detections.publish(boxes_message(seconds, [BOX]))
        answer = client.next_answer()
    (track,) = solid[-1].detections
    assert (solid[-1].header.frame_id, track.id, answer.detections[0].id) == ("eye", "1", "1")
    assert track.bbox.center.position.z == pytest.approx(3)


def test_diagnostics_name_each_missing_input_while_2d_goes_on(start):
    client = start(node_with(["fixed_frame:=odom"], *OWN_TF, "-r", "depth:=rgbd/range"))
    stamps = itertools.count(1, 0.1)
    detections = client.publisher(Detection2DArray, "detections")

    def told(words):
        """Sends frames, each of which must be answered, until diagnostics hold the words."""

        def frame_shows_them():
            detections.publish(boxes_message(next(stamps), [BOX]))
            client.next_answer()
            return "3d" in client.statuses and words in client.statuses["3d"].message

        client.wait_until(frame_shows_them, words)
        return client.statuses["3d"]

    status = told("nothing has come on camera_info")
    assert status.level == WARN and f"No publisher on {client.node.get_namespace()}/rgbd/range" in status.message
    client.publisher(CameraInfo, "rgbd/camera_info").publish(camera_info())
    mount_camera(client)
    client.publisher(TFMessage, "tf").publish(odometry(0))
    assert "before the detections' stamp" in told("from eye to odom: odom to base ends").message
