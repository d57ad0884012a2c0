"""world_node as a process, over real DDS."""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from recorded import g2mot
from robot import OK, WARN, Robot
from sensor_msgs.msg import PointCloud2
from sensors import boxes_message, camera_info, odometry, stamp_ns
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray
from yard import CAMERA, Yard, assert_same_tracks, cuboids_message, kind_of, recorded_messages, write_bag

from g2mot_ros.node.client import header_at, node_with
from g2mot_ros.node.health import OF_WORLD
from g2mot_ros.node.topic_input import message_class

ROOT = Path(__file__).parents[2]
OWN_TF = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
FLOOR = ["fixed_frame:=odom", "stream.ground_plane:=true"]
OUTPUTS = {
    "tracks/state": PointCloud2,
    "tracks/markers": MarkerArray,
    "front/tracks": Detection2DArray,
    "rear/tracks": Detection2DArray,
}


def connect(client, topics):
    """Publishers by topic, once the node hears each."""
    latched, publishers = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL), {}
    for topic in topics:
        qos = latched if topic == "/tf_static" else 100
        publishers[topic] = client.node.create_publisher(message_class(kind_of(topic)), topic.lstrip("/"), qos)
    for topic, publisher in publishers.items():
        client.wait_until(publisher.get_subscription_count, f"a subscription to {topic}")
    return publishers


def test_the_node_gives_the_librarys_tracks_and_replay_gives_the_same(start, tmp_path):
    parameters = [*FLOOR, "sensors:=[lidar,front,rear]", "stream.space_wait_s:=60.0"]
    client, yard = start(node_with(parameters, *OWN_TF, world=True), world=True), Yard([(5, 1, 0, -0.5), (-5, 0, 0, 1)])
    robot, events = Robot(client), yard.events()
    heard = {topic: robot.watch(kind, topic) for topic, kind in OUTPUTS.items()} | {"tracks_3d": []}
    publishers = connect(client, {topic for _, topic, _ in events})
    robot.told("sensor rear", "camera_info")
    for _, topic, message in events:
        publishers[topic].publish(message)
        if topic.endswith("detections"):
            heard["tracks_3d"].append(client.next_answer())
    counts = {topic: len(yard.times) * (3 if topic.startswith("tracks") else 1) for topic in heard}
    client.wait_until(lambda: all(len(heard[topic]) == count for topic, count in counts.items()), "every output")
    assert_same_tracks(heard["tracks_3d"], yard.by_library())
    last = {each.id: each.bbox.center.position.x > 0 for each in heard["tracks_3d"][-1].detections}
    assert [[last[x.id] for x in heard[f"{name}/tracks"][-1].detections] for name in ("front", "rear")] == [[1], [0]]
    assert heard["tracks/markers"][-1].markers[1].pose == heard["tracks_3d"][-1].detections[0].bbox.center

    bag, output = write_bag(tmp_path / "bag", events), tmp_path / "out.mcap"
    assert g2mot(f"track {bag} -o {output} --set {' --set '.join(parameters)}") == 0
    replayed = recorded_messages(output)
    for topic, kind in (OUTPUTS | {"tracks_3d": Detection3DArray}).items():
        assert [deserialize_message(each, kind) for each in replayed[f"/{topic}"]] == heard[topic]

    live = robot.watch(Detection3DArray, "tracks_3d/live")
    client.wait_until(lambda: live, "live tracks")
    assert live[0].header.frame_id == "odom"
    assert robot.set({"world.max_late_s": 0.2}).successful and not robot.set({"fixed_frame": "map"}).successful
    assert client.call(Trigger, "restart_ids").success
    robot.change("deactivate", "cleanup")
    assert client.interrupt() == 0


def test_diagnostics_name_each_sensor_in_trouble_while_the_others_go_on(start):
    names = ("lidar", "front", "rear", "lidar_lost", "lidar_mute", "lidar_askew")
    client = start(node_with([*FLOOR, f"sensors:=[{','.join(names)}]"], *OWN_TF, world=True), world=True)
    robot, yard = Robot(client), Yard([(5, 1, 0, 0), (6, -1, 0, 0)], drives=False)
    publishers = connect(client, ["/tf", "/tf_static", "front/camera_info", *(f"{name}/detections" for name in names)])

    def received(part, topic):
        values = client.statuses[part].values if part in client.statuses else ()
        return any((each.key, each.value) == (f"{topic}_received", "1") for each in values)

    publishers["/tf_static"].publish(yard.events()[0][2])
    publishers["front/camera_info"].publish(camera_info(0, "front"))
    client.wait_until(lambda: received("sensors", "tf_static") and received("sensor front", "camera_info"), "both")
    stamps, wanted = (
        itertools.count(0, 0.1),
        {
            "rear": "Had no calibration",
            "lidar_lost": "no frame named 'nowhere'",
            "lidar_mute": "Nothing has come on",
            "lidar_askew": "other sensors see",
        },
    )

    def frame_shows_them():
        at, seen = next(stamps), yard.boxes("lidar", 0)
        messages = {
            "/tf": odometry(at),
            "lidar/detections": cuboids_message(at, seen),
            "front/detections": boxes_message(at, yard.boxes("front", 0), frame_id="front"),
            "rear/detections": boxes_message(at, [], frame_id="rear"),
            "lidar_lost/detections": cuboids_message(at, seen, "nowhere"),
            "lidar_askew/detections": cuboids_message(at, seen + np.array([1.5, 0.8, 0, 0, 0, 0, 0]) * (1 + at % 2)),
        }
        for topic, message in messages.items():
            publishers[topic].publish(message)
        for _ in range(3):
            client.next_answer()
        told = {name: client.statuses.get(f"sensor {name}") for name in wanted}
        return all(told[name] and words in told[name].message for name, words in wanted.items())

    client.wait_until(frame_shows_them, "every sensor's trouble")
    assert client.statuses["sensor front"].level == OK and client.statuses["sensors"].level == WARN
    assert all(f"{name}: " in client.statuses["sensors"].message for name in wanted)
    publishers["lidar/detections"].publish(b"\0\1\0\0junk")
    assert robot.told("sensor lidar", "cannot be read")[2]["bad_detections"] == "1"


def test_a_yolo_camera_with_pictures_and_depth_is_answered_in_kind_under_the_worlds_ids(start):
    messages = pytest.importorskip("yolo_msgs.msg")
    given = ["fixed_frame:=odom", "sensors.eye.detections:=yolo/found", "id_prefix:=r/", "stream.space_wait_s:=60.0"]
    given += ["sensors.eye.image:=cam/image", "sensors.eye.depth:=cam/depth", "stream.image_wait_s:=60.0"]
    client, yard = start(node_with(given, *OWN_TF, world=True), world=True), Yard([(5, 0, 0, 0)], ("front",), 20, False)
    found = client.publisher(messages.DetectionArray, "yolo/found")
    publishers, robot = (
        connect(client, ["/tf_static", "/tf", "cam/camera_info", "cam/image", "cam/depth"]),
        Robot(client),
    )
    answers = robot.watch(messages.DetectionArray, "eye/tracks")
    robot.told("sensor eye")
    publishers["/tf_static"].publish(yard.events()[0][2])
    publishers["cam/camera_info"].publish(camera_info(0, "front"))
    person = messages.Detection(class_id=4, class_name="person", score=0.9)
    person.bbox.center.position.x, person.bbox.center.position.y = CAMERA.width / 2, 252.0
    person.bbox.size.x, person.bbox.size.y = 42.0, 142.0
    for (at, _, picture), (_, _, depth) in zip(yard.pictures("front"), yard.depths("front"), strict=True):
        publishers["cam/image"].publish(picture)
        publishers["cam/depth"].publish(depth)
        publishers["/tf"].publish(odometry(at))
        found.publish(messages.DetectionArray(header=header_at(stamp_ns(at), "front"), detections=[person]))
        last = client.next_answer()
    assert last.detections[0].bbox.center.position.x == pytest.approx(5, abs=0.3)
    robot.await_figure("sensor eye", "paired", len(yard.times))
    client.wait_until(lambda: answers and answers[-1].header.stamp == last.header.stamp, "the camera's answer")
    person.id = "r/1"
    assert answers[-1].detections == [person]


def test_the_shipped_parameters_want_only_sensors(ros):
    command = node_with([], "--params-file", str(ROOT / "config/world.yaml"), world=True)("/refused")
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=180)
    assert done.returncode == 2 and "the world needs sensors" in done.stderr


@pytest.mark.parametrize("problem", OF_WORLD)
def test_each_of_the_worlds_problems_has_a_cure(problem):
    assert problem.value in (ROOT / "docs/troubleshooting.md").read_text()
