"""The manual's person follower, over real DDS."""

import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message, serialize_message
from recorded import Types, g2mot
from robot import OK, WARN, Robot, image_at
from vision_msgs.msg import Detection2DArray
from visitors import frames

from g2mot_ros.node.client import detections_message, header_at, node_with, read_tracks
from g2mot_ros.recordings.bags.bag import Bag

PAGE = Path(__file__).parents[2] / "docs/following.md"
VISITS = [("a0", 0, 13), ("b1", 0, 13), ("c2", 0, 3), ("d2", 8, 13), ("c3", 10, 13), ("e3", 0, 1)]


def test_the_recipe_follows_one_person_through_an_absence_and_replay_agrees(start, tmp_path):
    robot = Robot(start(node_with(["follow:=nearest", "query:=person"], "-r", "image:=image")))
    recipe = {"__name__": "recipe"}
    exec(re.search(r"```python\n(import rclpy.*?)```", PAGE.read_text(), re.DOTALL)[1], recipe)
    follower, executor = recipe["Follower"](namespace=robot.client.node.get_namespace()), SingleThreadedExecutor()
    targets, commands = robot.watch(Detection2DArray, "tracks/target"), robot.watch(Twist, "cmd_vel")
    robot.publisher("detections"), robot.publisher("image")
    assert robot.told("target", "Waiting")[0] == WARN

    sent, truths, answers = [], [], []
    for names, given in frames(VISITS, 13, pictures=True):
        seconds, labels = 100 + given["stamp"], ["box" if name == "e3" else "person" for name in names]
        boxes = detections_message(header_at(round(seconds * 1e9)), given["boxes"], given["scores"], labels)
        for topic, message in (("image", image_at(seconds, given["image"])), ("detections", boxes)):
            robot.publisher(topic).publish(message)
            sent.append((f"/{topic}", 10**9 + 10**7 * len(sent), serialize_message(message)))
        answers.append(robot.client.next_answer())
        robot.client.wait_until(lambda: len(targets) == len(answers), "the target")
        executor.add_node(follower), executor.spin_once(0.01)
        truths.append([box for name, box in zip(names, given["boxes"], strict=True) if name[0] == "c"])
        if given["stamp"] == 9:
            assert robot.told("target", "is lost")[0] == WARN
            assert (commands[-1].linear.x, commands[-1].angular.z) == (0, 0)
    follower.destroy_node()

    assert robot.told("target", "is seen")[0] == OK
    assert len({each.id for target in targets for each in target.detections}) == 1
    assert not any(target.detections for target in targets[40:100])
    for number in (20, 110, 129):
        np.testing.assert_allclose(read_tracks(targets[number])[1], truths[number], atol=6)
    assert commands[-1].linear.x > 0
    assert np.sign(commands[-1].angular.z) == np.sign(320 - truths[-1][0][0])

    bag = Types().write(tmp_path / "bag", sent)
    assert g2mot(f"track {bag} --query person --set follow=nearest -o {tmp_path}/out.mcap") == 0
    with ExitStack() as stack:
        for topic, live in (("/tracks/target", targets), ("/tracks", answers)):
            replayed = Bag(tmp_path / "out.mcap", stack).messages([topic])
            assert [deserialize_message(data, Detection2DArray) for _, _, data in replayed] == live

    assert "follow cannot be" in robot.set({"follow": "closest"}).reason
    assert robot.set({"follow": 77}).successful
    assert robot.told("target", "Waiting")
