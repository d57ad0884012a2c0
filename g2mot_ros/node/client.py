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
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose

from g2mot_ros.core import arrays
from g2mot_ros.core.config_file import TRACKER_NODE, WORLD_NODE
from g2mot_ros.messages.cdr import NANOSECONDS

DEADLINE_S = 180.0  # long enough for a first run's compilation on a busy machine
REPLY_S = 60.0
DEPTH = 100
CYCLONE_LOOPBACK = (
    '<General><Interfaces><NetworkInterface name="lo" multicast="false"/></Interfaces></General>'
    '<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers></Discovery>'
)
KEPT_ANSWERS = 10_000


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

    def __init__(self, namespace: str, command: Sequence[str], log: IO[bytes] | None, kind: Any, world: bool) -> None:
        self._kind = kind  # of the answers
        self._name = WORLD_NODE if world else TRACKER_NODE
        self.node = rclpy.create_node("client", namespace=namespace, start_parameter_services=False)
        self.answers: deque[tuple[float, bytes]] = deque(maxlen=KEPT_ANSWERS)  # with the time that each came
        self.statuses: dict[str, DiagnosticStatus] = {}  # the latest diagnostics, by part
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._services: dict[str, Any] = {}
        self.node.create_subscription(kind, "tracks_3d" if world else "tracks", self._on_answer, DEPTH, raw=True)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, DEPTH)
        self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + DEADLINE_S
        while not condition():
            if self.process.poll() is not None:
                raise RuntimeError(f"the node exited with status {self.process.returncode} before {what}")
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {DEADLINE_S:g} s for {what}")
            self._executor.spin_once(timeout_sec=0.02)

    def listen_until(self, time_s: float) -> None:
        """Receive until this time on the monotonic clock."""
        self._executor.spin_once(timeout_sec=0)
        while (left_s := time_s - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left_s)

    def call(self, kind: Any, name: str, **request: Any) -> Any:
        """The reply of one of the tracker's services."""
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, f"{self._name}/{name}")
        self.wait_until(self._services[name].service_is_ready, name)
        first, patience = self._services[name].call_async(kind.Request(**request)), time.monotonic() + REPLY_S
        self.wait_until(lambda: first.done() or time.monotonic() > patience, f"a reply from {name}")
        # Fast DDS drops a reply if the server has not yet discovered its client.
        again = first if first.done() else self._services[name].call_async(kind.Request(**request))
        self.wait_until(lambda: first.done() or again.done(), f"a reply from {name}")
        return (first if first.done() else again).result()

    def publisher(self, kind: Any, topic: str, reliability: ReliabilityPolicy = ReliabilityPolicy.RELIABLE) -> Any:
        """A publisher that the tracker has subscribed to."""
        publisher = self.node.create_publisher(kind, topic, QoSProfile(depth=DEPTH, reliability=reliability))
        self.wait_until(publisher.get_subscription_count, f"a subscription to {topic}")
        return publisher

    def next_answer(self) -> Any:
        self.wait_until(lambda: self.answers, "an answer on tracks")
        return deserialize_message(self.answers.popleft()[1], self._kind)

    def interrupt(self) -> int:
        """Press Ctrl-C, and return the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        try:
            return self.process.wait(DEADLINE_S)
        except subprocess.TimeoutExpired:
            os.killpg(self.process.pid, signal.SIGKILL)
            raise

    def close(self) -> None:
        if self.process.poll() is None:
            self.interrupt()
        self._executor.shutdown()
        self.node.destroy_node()

    def _on_answer(self, message: bytes) -> None:
        self.answers.append((time.monotonic(), message))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            node, _, part = status.name.partition(": ")
            if f"/{node}" == f"{self.node.get_namespace()}/{self._name}":
                self.statuses[part] = status


@contextmanager
def running(
    command: Callable[[str], Sequence[str]],
    log: IO[bytes] | None = None,
    kind: Any = Detection2DArray,
    world: bool = False,
) -> Iterator[Client]:
    """Start `command(namespace)` in a fresh namespace, and end it with the block. Needs `local_ros`."""
    namespace = f"/g2mot_{uuid.uuid4().hex[:8]}"
    client = Client(namespace, command(namespace), log, Detection3DArray if world else kind, world)
    try:
        yield client
    finally:
        client.close()


def node_command(*ros_arguments: str, world: bool = False) -> Callable[[str], list[str]]:
    """The node under this Python: in a colcon workspace, `tracker_node` is not on PATH."""
    node = [sys.executable, "-m", "g2mot_ros.node.world_main" if world else "g2mot_ros.node.main"]
    return lambda namespace: [*node, "--ros-args", "-r", f"__ns:={namespace}", *ros_arguments]


def node_with(parameters: Sequence[str], *ros_arguments: str, world: bool = False) -> Callable[[str], list[str]]:
    """`node_command` for parameters written as NAME:=VALUE."""
    return node_command(*(word for parameter in parameters for word in ("-p", parameter)), *ros_arguments, world=world)


@contextmanager
def local_ros(dds_profile: Path) -> Iterator[None]:
    """Initialise rclpy, with the traffic of this process and its children kept off the network."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    distro = os.environ.get("ROS_DISTRO")
    library = "FASTRTPS" if distro in ("humble", "jazzy") else "FASTDDS"
    os.environ[f"{library}_DEFAULT_PROFILES_FILE"] = str(dds_profile)
    os.environ["CYCLONEDDS_URI"] = CYCLONE_LOOPBACK
    if distro == "humble":  # it predates the discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield
    finally:
        rclpy.shutdown()
