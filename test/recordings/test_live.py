"""A recording played to the node over real DDS, beside its replay."""

import itertools
from contextlib import ExitStack

import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import deserialize_message, serialize_message
from recorded import EPOCH_NS, Types
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from g2mot_ros import Tracker
from g2mot_ros.cli.main import run
from g2mot_ros.demo import scene
from g2mot_ros.node.client import detections_message, header_at, image_message, node_command
from g2mot_ros.recordings.bags.bag import Bag

PARAMETERS = "/**:\n  ros__parameters:\n    preset: {}\n    id_prefix: eye/\n    stream.image_wait_s: 60.0\n"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """The messages, in which each image comes now before and now after its detections, and their bag."""
    messages = []
    for frame in itertools.islice(scene.frames(), 60):
        header = header_at(stamp_ns := EPOCH_NS + round(frame.stamp * 1e9))
        pair = [
            ("/detections", detections_message(header, frame.boxes, frame.scores, frame.labels)),
            ("/image", image_message(header, frame.image)),
        ]
        for delay_ns, (topic, message) in enumerate(pair[:: 1 if frame.number % 2 else -1]):
            messages.append((topic, stamp_ns + delay_ns, serialize_message(message)))
    return messages, Types().write(tmp_path_factory.mktemp("live") / "run", messages)


def replayed(bag, parameters, output, *options):
    assert run(["track", str(bag), "-o", str(output), "--config", str(parameters), *options]) == 0
    with ExitStack() as stack:
        return [deserialize_message(data, Detection2DArray) for _, _, data in Bag(output, stack).messages(["/tracks"])]


@pytest.mark.parametrize(("preset", "images"), [("auto", False), ("deepsort", True), ("auto", True)])
def test_the_node_and_replay_give_identical_tracks(start, recording, tmp_path, preset, images):
    if images and not Tracker.from_preset(preset).uses_images:
        pytest.skip(f"{preset} uses no images")
    (messages, bag), parameters, output = recording, tmp_path / "node.yaml", tmp_path / "out.mcap"
    parameters.write_text(PARAMETERS.format(preset))
    blind = replayed(bag, parameters, output, "--image", "none")
    offline = replayed(bag, parameters, output) if images else blind
    assert sum(len(message.detections) for message in offline) > 4 * len(offline)
    assert preset == "auto" or offline != blind, "the images must matter, or this test proves nothing"

    client = start(node_command("--params-file", str(parameters)))
    publishers = {"/image": client.publisher(Image, "image")} if images else {}
    publishers["/detections"] = client.publisher(Detection2DArray, "detections")
    live = []
    for first in range(0, len(messages), 10):  # five frames at a time, which no queue drops
        for topic, _, data in messages[first : first + 10]:
            if topic in publishers:
                publishers[topic].publish(data)
        live += [client.next_answer() for _ in range(5)]
    assert live == offline
