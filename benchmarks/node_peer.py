"""The node that people write: typed rclpy messages around ByteTrack from the `trackers` package.

Run by node_cost.py. The first argument is a folder that holds `trackers`, which is no dependency of this project.
"""

import sys
from contextlib import suppress
from importlib import import_module

import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from vision_msgs.msg import Detection2DArray


def main():
    sys.path.append(sys.argv[1])
    supervision, tracker = import_module("supervision"), import_module("trackers").ByteTrackTracker()
    rclpy.init()
    node = rclpy.create_node("peer")
    publisher = node.create_publisher(Detection2DArray, "tracks", 100)

    def on_detections(message):
        """Fills the ids into the messages that came in, which is cheaper than building new ones."""
        found = message.detections
        boxes = [(d.bbox.center.position.x, d.bbox.center.position.y, d.bbox.size_x, d.bbox.size_y) for d in found]
        centres, sizes = np.hsplit(np.reshape(boxes, (-1, 4)), 2)
        tracked = tracker.update(
            supervision.Detections(
                xyxy=np.hstack([centres - sizes / 2, centres + sizes / 2]),
                confidence=np.array([each.results[0].hypothesis.score for each in found]),
                data={"row": np.arange(len(found))},
            )
        )
        answer = Detection2DArray(header=message.header)
        for row, number in zip(tracked.data.get("row", ()), tracked.tracker_id, strict=True):
            if number >= 0:
                found[row].id = str(number)
                answer.detections.append(found[row])
        publisher.publish(answer)

    node.create_subscription(Detection2DArray, "detections", on_detections, 100)
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
