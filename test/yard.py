"""A robot with a lidar, a front camera and a rear one, and people who walk about it, as messages.

An event is (seconds at which it arrives, topic, message), as in `sensors`.
"""

import math
from contextlib import ExitStack

import numpy as np
from recorded import ARRAY, ARRAY_3D
from rosbags import rosbag2
from scipy.spatial.transform import Rotation
from sensors import (
    FOCAL_PX,
    HEIGHT,
    KINDS,
    OPTICAL,
    WIDTH,
    boxes_message,
    camera_info,
    depth_message,
    header,
    named,
    odometry,
    serialised,
    stamp_ns,
    tf_message,
    types,
)

from g2mot_ros import Camera, WorldTracker
from g2mot_ros.fusion.parameters import resolve_world_parameters
from g2mot_ros.fusion.pipeline import WorldPipeline
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.sync.events import Event, decoded

IMAGE = KINDS["depth"]
PERSON = (0.5, 0.5, 1.7)
CAMERA = Camera([[FOCAL_PX, 0, WIDTH / 2], [0, FOCAL_PX, HEIGHT / 2], [0, 0, 1]], WIDTH, HEIGHT)
SETTINGS = {"fixed_frame": "odom", "stream.ground_plane": True}
SPEED, TURN = 0.2, 0.05  # of the robot, if it drives


def pose(x, y, z, yaw, rotation=None):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("z", yaw).as_matrix() @ (np.eye(3) if rotation is None else rotation)
    matrix[:3, 3] = x, y, z
    return matrix


MOUNTS = {
    "lidar": pose(0, 0, 1.2, 0.3),
    "front": pose(0.2, 0, 1, 0, OPTICAL[0]),
    "rear": pose(-0.2, 0, 1, math.pi, OPTICAL[0]),
}


def cuboids_message(seconds, boxes, frame_id="lidar", ids=None, quaternions=None):
    detections = []
    for row, (*place, yaw) in enumerate(np.reshape(boxes, (-1, 7))):
        turn = quaternions[row] if quaternions else (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        box = {"center": {"position": named(place[:3]), "orientation": named(turn)}, "size": named(place[3:])}
        result = {"hypothesis": {"class_id": "thing", "score": 0.9}}
        detections.append({"results": [result], "bbox": box, "id": ids[row] if ids else ""})
    return serialised(ARRAY_3D, header=header(seconds, frame_id), detections=detections)


def kind_of(topic):
    return (
        ARRAY_3D
        if topic.startswith(("lidar", "truth"))
        else KINDS.get(topic) or KINDS.get(topic.rpartition("/")[2], IMAGE)
    )


class Yard:
    """`walkers` are a start and a velocity each, on the floor."""

    def __init__(self, walkers, sensors=tuple(MOUNTS), frames=20, drives=True):
        self.walkers, self.sensors, self.drives = np.array(walkers, float), sensors, drives
        self.times = [number / 10 for number in range(frames)]

    def people(self, seconds):
        return self.walkers[:, :2] + seconds * self.walkers[:, 2:]

    def pose_of(self, sensor, seconds):
        return pose(self.drives * SPEED * seconds, 0, 0, self.drives * TURN * seconds) @ MOUNTS[sensor]

    def boxes(self, sensor, seconds):
        inverse = np.linalg.inv(self.pose_of(sensor, seconds))
        centres = np.array([inverse[:3] @ (x, y, PERSON[2] / 2, 1) for x, y in self.people(seconds)])
        if sensor == "lidar":
            yaw = 0.5 + math.atan2(inverse[1, 0], inverse[0, 0])
            return np.array([[*centre, *PERSON, yaw] for centre in centres])
        half = np.array(PERSON[1:]) / 2
        rays = np.hstack([centres[:, :2] - half, centres[:, :2] + half]) / centres[:, 2:]
        corners = FOCAL_PX * rays + np.tile([WIDTH / 2, HEIGHT / 2], 2)
        return corners[(centres[:, 2] > 1) & (corners[:, 0] > 0) & (corners[:, 2] < WIDTH)]

    def events(self, truth=False):
        links = [("base", x, at[:3, 3], Rotation.from_matrix(at[:3, :3]).as_quat()) for x, at in MOUNTS.items()]
        found = [(0, "/tf_static", tf_message(0, *links))]
        found += [(0, f"{name}/camera_info", camera_info(0, name)) for name in self.sensors if name != "lidar"]
        for at in self.times:
            found.append((at, "/tf", odometry(at, self.drives * SPEED * at, 0, self.drives * TURN * at)))
            for name in self.sensors:
                message = cuboids_message if name == "lidar" else boxes_message
                found.append((at, f"{name}/detections", message(at, self.boxes(name, at), frame_id=name)))
            if truth:
                ids = [f"person{row}" for row in range(len(self.walkers))]
                found.append((at, "truth", cuboids_message(at, self.boxes("lidar", at), ids=ids)))
        return found

    def depths(self, camera):
        """At a quarter of the camera's size."""
        found = []
        for at in self.times:
            metres = np.full((HEIGHT // 4, WIDTH // 4), 9.0)
            for left, top, right, bottom in self.boxes(camera, at):
                front_m = FOCAL_PX * PERSON[2] / (bottom - top) - PERSON[0] / 2
                metres[int(top / 4) : int(bottom / 4), int(left / 4) : int(right / 4)] = front_m
            found.append((at, f"{camera}/depth", depth_message(at, metres, frame_id=camera)))
        return found

    def pictures(self, camera, shrink=1):
        """Of noise."""
        height, width = HEIGHT // shrink, WIDTH // shrink
        data = np.random.default_rng(0).integers(256, size=height * width * 3, dtype=np.uint8)
        fields = {"height": height, "width": width, "encoding": "bgr8", "step": width * 3, "data": data}
        return [(at, f"{camera}/image", serialised(IMAGE, header=header(at, camera), **fields)) for at in self.times]

    def by_library(self):
        """The tracks after each sensor's frame."""
        world, answers = WorldTracker(), []
        for at in self.times:
            for name in self.sensors:
                boxes = self.boxes(name, at)
                given = {"stamp": at, "labels": ["thing"] * len(boxes), "sensor": name, "pose": self.pose_of(name, at)}
                if name == "lidar":
                    answers.append(world.update_3d(boxes, [0.9] * len(boxes), **given))
                else:
                    answers.append(
                        world.update_2d(boxes, [0.9] * len(boxes), camera=CAMERA, ground_height_m=0, **given)
                    )
        return answers


class Played(WorldPipeline):
    """`details` keeps each problem's last words."""

    def __init__(self, sensors, settings=()):
        super().__init__(resolve_world_parameters(SETTINGS | {"sensors": list(sensors)} | dict(settings)))
        self.details = {}
        self.problems.listener = self.details.__setitem__

    def feed(self, events):
        return list(self.replay(map(self._event, events)))

    def play(self, events):
        return [*self.feed(events), *self.flush()]

    def _event(self, event):
        at, topic, message = event
        sensor, _, channel = ("", "", topic) if topic.startswith("/") else topic.partition("/")
        kind = kind_of(topic) if channel == "detections" else ARRAY
        return Event(channel, decoded(channel, message, type_name=kind), at, sensor=sensor)


def write_bag(path, events):
    connections = {}
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        for order, (at, topic, message) in enumerate(events):
            if topic not in connections:
                name = f"/{topic.lstrip('/')}"
                connections[topic] = writer.add_connection(name, kind_of(topic), typestore=types().store)
            writer.write(connections[topic], stamp_ns(at) + order, message)
    return path


def recorded_messages(path):
    """By topic, serialised."""
    with ExitStack() as stack:
        bag = Bag(path, stack)
        return {name: [bytes(data) for _, _, data in bag.messages([name])] for name in bag.topics}


def assert_same_tracks(messages, expected):
    """Of Detection3DArrays, by rclpy or rosbags, and the library's answers."""
    assert len(messages) == len(expected) and len(expected[-1])
    for message, tracks in zip(messages, expected, strict=True):
        assert [each.id for each in message.detections] == list(map(str, tracks.ids))
        for each, box, covariance in zip(message.detections, tracks.boxes, tracks.covariances, strict=True):
            (at, turn), size = (each.bbox.center.position, each.bbox.center.orientation), each.bbox.size
            yaw = 2 * math.atan2(turn.z, turn.w)
            np.testing.assert_allclose([at.x, at.y, at.z, size.x, size.y, size.z, yaw], box, atol=1e-6)
            given = np.reshape(each.results[0].pose.covariance, (6, 6))
            np.testing.assert_allclose(given[:3, :3], covariance[:3, :3], atol=1e-6)
