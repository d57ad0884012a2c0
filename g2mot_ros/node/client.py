"""The other end of the node's topics, in ordinary rclpy messages: what the demo and the tests talk through."""

import array
import os
import signal
import subprocess
import sys
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesis, ObjectHypothesisWithPose

from g2mot_ros.core import arrays
from g2mot_ros.stream.cdr import NANOSECONDS

DEADLINE_S = 180.0  # long enough for a first run's compilation on a busy machine
DEPTH = 100


def header_at(stamp_ns: int, frame_id: str = "camera") -> Header:
    sec, nanosec = divmod(stamp_ns, NANOSECONDS)
    return Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id)


def detections_message(
    header: Header, boxes: arrays.Floats, scores: arrays.Floats, labels: Sequence[str]
) -> Detection2DArray:
    detections = []
    for (left, top, right, bottom), score, label in zip(boxes.tolist(), scores.tolist(), labels, strict=True):
        result = ObjectHypothesisWithPose(hypothesis=ObjectHypothesis(class_id=label, score=score))
        detection = Detection2D(header=header, results=[result])
        box = detection.bbox
        box.center.position.x, box.center.position.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = right - left, bottom - top
        detections.append(detection)
    return Detection2DArray(header=header, detections=detections)


def image_message(header: Header, bgr: arrays.Image) -> Image:
    height, width = bgr.shape[:2]
    data = array.array("B", bgr.tobytes())
    return Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width, data=data)


def read_tracks(message: Detection2DArray) -> tuple[list[str], list[list[float]], list[str]]:
    """The ids, corners and labels."""
    ids, boxes, labels = [], [], []
    for track in message.detections:
        centre, across, down = track.bbox.center.position, track.bbox.size_x / 2, track.bbox.size_y / 2
        ids.append(track.id)
        boxes.append([centre.x - across, centre.y - down, centre.x + across, centre.y + down])
        labels.append(track.results[0].hypothesis.class_id)
    return ids, boxes, labels


class Client:
    """A node in the tracker's namespace. Every wait fails as soon as the tracker's process ends."""

    def __init__(self, namespace: str, command: Sequence[str], log: IO[bytes] | None) -> None:
        self.node = rclpy.create_node("client", namespace=namespace, start_parameter_services=False)
        self._answers: deque[Detection2DArray] = deque(maxlen=DEPTH)
        self.node.create_subscription(Detection2DArray, "tracks", lambda answer: self._answers.append(answer), DEPTH)
        self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            if self.process.poll() is not None:
                raise RuntimeError(f"the node exited with status {self.process.returncode} before {what}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {DEADLINE_S:g} s for {what}")
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def publisher(self, kind: Any, topic: str, reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE) -> Any:
        """A publisher that the tracker has subscribed to."""
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=DEPTH, reliability=reliability))
        self.wait_until(publisher.get_subscription_count, f"a subscription to {topic}")
        return publisher

    def next_answer(self) -> Detection2DArray:
        self.wait_until(lambda: self._answers, "an answer on tracks")
        return self._answers.popleft()

    def interrupt(self) -> int:
        """Press Ctrl-C, and return the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        try:
            return self.process.wait(DEADLINE_S)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise


@contextmanager
def running(command: Callable[[str], Sequence[str]], log: IO[bytes] | None = None) -> Iterator[Client]:
    """Start `command(namespace)` in a fresh namespace, and end it with the block. Needs `local_ros`."""
    namespace = f"/g2mot_{uuid.uuid4().hex[:8]}"
    client = Client(namespace, command(namespace), log)
    try:
        yield client
    finally:
        if client.process.poll() is None:
            client.interrupt()
        client.node.destroy_node()


def node_command(*ros_arguments: str) -> Callable[[str], list[str]]:
    """The node under this Python: in a colcon workspace, `tracker_node` is not on PATH."""
    node = [sys.executable, "-m", "g2mot_ros.node.main"]
    return lambda namespace: [*node, "--ros-args", "-r", f"__ns:={namespace}", *ros_arguments]


@contextmanager
def local_ros(dds_profile: Path) -> Iterator[None]:
    """Initialise rclpy, with the traffic of this process and its children kept off the network."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    distro = os.environ.get("ROS_DISTRO")
    library = "FASTRTPS" if distro in ("humble", "jazzy") else "FASTDDS"
    os.environ[f"{library}_DEFAULT_PROFILES_FILE"] = str(dds_profile)
    if distro == "humble":  # it predates the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()
