"""A detector and a camera for the node's tests to speak through."""

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from g2mot_ros.node.client import detections_message, header_at, image_message, read_tracks

OK, WARN, ERROR = (bytes([level]) for level in range(3))
BOX = (10, 10, 40, 50)
PICTURE = np.full((60, 80, 3), 99, np.uint8)


def boxes_at(seconds, boxes=(BOX,)):
    corners = np.array(boxes, float).reshape(-1, 4)
    return detections_message(header_at(round(seconds * 1e9)), corners, np.ones(len(corners)), ["cat"] * len(corners))


def image_at(seconds, pixels=PICTURE):
    return image_message(header_at(round(seconds * 1e9)), pixels)


class Robot:
    """Its publishers and subscriptions are made on first use, and last until `unplug`."""

    def __init__(self, client):
        self.client, self._publishers, self._subscriptions = client, {}, []

    def publisher(self, topic, reliability=ReliabilityPolicy.RELIABLE):
        if topic not in self._publishers:
            kind = Image if topic == "image" else Detection2DArray
            self._publishers[topic] = self.client.publisher(kind, topic, reliability)
        return self._publishers[topic]

    def detect(self, seconds, boxes=(BOX,)):
        self.publisher("detections").publish(boxes_at(seconds, boxes))

    def film(self, message):
        self.publisher("detections")  # so that no discovery comes between an image and its detections
        self.publisher("image").publish(message)

    def track(self, seconds, boxes=(BOX,)):
        """The ids in the answer, which must be to this very frame."""
        self.detect(seconds, boxes)
        answer = self.client.next_answer()
        assert answer.header == boxes_at(seconds).header
        return read_tracks(answer)[0]

    def watch(self, kind, topic):
        """A list that fills with the topic's messages."""
        seen = []
        self._subscriptions.append(self.client.node.create_subscription(kind, topic, lambda x: seen.append(x), 10))
        return seen

    def unplug(self):
        node = self.client.node
        while self._publishers:
            node.destroy_publisher(self._publishers.popitem()[1])
        while self._subscriptions:
            node.destroy_subscription(self._subscriptions.pop())

    def told(self, part, words=""):
        """Waits for fresh diagnostics that hold the words. Returns their level, message and values."""
        statuses = self.client.statuses
        statuses.clear()
        self.client.wait_until(lambda: part in statuses and words in statuses[part].message, f"{part}: {words}")
        return statuses[part].level, statuses[part].message, {each.key: each.value for each in statuses[part].values}

    def await_figure(self, part, key, value):
        self.client.wait_until(lambda: self.told(part)[2].get(key) == str(value), f"{part}: {key} to be {value}")

    def set(self, changes):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in changes.items()]
        return self.client.call(SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result

    def change(self, *transitions):
        for name in transitions:
            assert self.client.call(ChangeState, "change_state", transition=Transition(label=name)).success
