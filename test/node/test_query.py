"""Queries and the node's own detector, over real DDS."""

import os
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

import street
from rclpy.qos import DurabilityPolicy, QoSProfile
from robot import ERROR, OK, WARN, Robot, image_at
from vision_msgs.msg import LabelInfo, VisionClass

from g2mot_ros.node.client import detections_message, header_at, node_with, read_tracks

START_S = 100
NAMES = list(street.CLASSES.values())


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))


def film(robot, seconds, picture=street.picture):
    robot.publisher("image").publish(image_at(START_S + seconds, picture(seconds)))


def answer(robot):
    """Its time, and each id's label."""
    message = robot.client.next_answer()
    ids, _, labels = read_tracks(message)
    return round(message.header.stamp.sec - START_S + message.header.stamp.nanosec / 1e9, 3), dict(
        zip(ids, labels, strict=True)
    )


def track(robot, seconds, labels):
    boxes, publisher = np.array(list(street.blocks(seconds).values()), float), robot.publisher("detections")
    film(robot, seconds)
    publisher.publish(detections_message(header_at(round((START_S + seconds) * 1e9)), boxes, np.full(3, 0.9), labels))
    stamp, tracks = answer(robot)
    assert stamp == seconds
    return tracks


def write_dino(folder):
    """A model with Grounding DINO's files, inputs and outputs, which sees the red car wherever it looks."""
    onnx, tokenizers = pytest.importorskip("onnx"), pytest.importorskip("tokenizers")
    left, top, right, bottom = np.divide(street.blocks(0)["red"], [street.WIDTH, street.HEIGHT] * 2)
    network = f"""
        <ir_version: 8, opset_import: ["": 17]>
        dino (float[1, 3, 32, 32] pixel_values, int64[1, N] input_ids)
            => (float[1, 1, 5] logits, float[1, 1, 4] pred_boxes)
        {{
            logits = Constant<value = float[1, 1, 5] {{-9, 3, 3, -9, -9}}>()
            pred_boxes = Constant<value = float[1, 1, 4] {{
                {(left + right) / 2}, {(top + bottom) / 2}, {right - left}, {bottom - top}
            }}>()
        }}"""
    (folder / "onnx").mkdir()
    onnx.save(onnx.parser.parse_model(network), folder / "onnx" / "model.onnx")
    vocabulary = {word: number for number, word in enumerate(("[UNK]", "[CLS]", "[SEP]", ".", "red", "car"))}
    tokenizers.BertWordPieceTokenizer(vocabulary).save(str(folder / "tokenizer.json"))


def test_the_default_detector_stands_in_only_until_another_publishes(start, tmp_path):
    for name in ("huggingface_hub", "PIL", "tokenizers"):
        pytest.importorskip(name)
    robot = Robot(start(node_with(["query:=red car", f"detector.model:={tmp_path}", "embedder.plugin:=none"])))
    robot.publisher("image")
    assert robot.told("query", "cannot be loaded: the model folder")[0] == ERROR
    write_dino(tmp_path)
    assert robot.set({"query": "red car"}).successful
    robot.await_figure("query", "detector", "grounding_dino")
    film(robot, 0)
    assert answer(robot) == (0, {"1": "red car"})
    robot.publisher("detections")
    robot.await_figure("query", "detector", "none")
    assert track(robot, 0.1, NAMES) == {"1": "red car"}


def test_a_live_query_takes_effect_on_the_next_frame_and_ids_survive_it(start, node_log):
    robot = Robot(start(node_with(["query:=[red car, person]", "embedder.plugin:=none"])))
    assert track(robot, 0.0, NAMES) == {"1": "red car", "2": "person"}
    changes = [
        ("blue car", {"3": "blue car"}),
        (["people", "cars"], {"1": "cars", "2": "people", "3": "cars"}),
        ("", {"1": "car", "2": "person", "3": "car"}),
        ("car on the left", {"1": "car on the left"}),
        ("car for hire", {}),
    ]
    for frame, (query, expected) in enumerate(changes, 1):
        assert robot.set({"query": query}).successful
        assert track(robot, frame / 10, NAMES) == expected
    assert robot.told("query", "'for hire' cannot be judged")[0] == WARN

    assert robot.set({"query": "dog"}).successful
    for bad, cause in (("x" * 501, "the limit is 500"), (5, "must be text"), (None, "cannot be unset")):
        result = robot.set({"query": bad})
        assert (result.successful, cause in result.reason) == (False, True)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    classes = LabelInfo(
        class_map=[VisionClass(class_id=7, class_name="dog"), VisionClass(class_id=1, class_name="car")]
    )
    robot.client.node.create_publisher(LabelInfo, "label_info", latched).publish(classes)
    assert robot.told("query", "'dog' is taken as: dog")[0] == OK
    assert track(robot, 0.6, ["1", "7", "1"]) == {"2": "dog"}
    assert (robot.client.interrupt(), "Traceback" in node_log.read_text()) == (0, False)


def test_a_slow_detector_takes_the_newest_frame_blocks_nothing_and_gives_no_stale_label(
    start, node_log, tmp_path, monkeypatch
):
    monkeypatch.setenv(
        "PYTHONPATH", os.pathsep.join([*street.install_reader(tmp_path), os.environ.get("PYTHONPATH", "")])
    )
    mark = tmp_path / "busy"
    settings = ["detector.plugin:=reader", "detector.delay_s:=0.7", f"detector.mark:={mark}", "embedder.plugin:=none"]
    robot = Robot(start(node_with(["query:=car", *settings])))

    def occupy(seconds):
        mark.unlink(missing_ok=True)
        film(robot, seconds)
        robot.client.wait_until(mark.exists, "the detector to start")

    occupy(0)
    for frame in range(1, 11):
        film(robot, frame / 10)
    cars = {"1": "car", "2": "car"}
    assert [answer(robot), answer(robot)] == [(0, cars), (1, cars)]

    assert robot.set({"query": "car"}).successful  # so that discovery of the service is not timed
    occupy(2)
    asked_s = time.monotonic()
    assert robot.set({"query": "red thing"}).successful
    assert time.monotonic() - asked_s < 0.5
    assert answer(robot) == (2, {})
    film(robot, 3)
    assert answer(robot) == (3, {"1": "red thing"})

    film(robot, 3.5, lambda seconds: 0 * street.picture(seconds))
    assert robot.told("detections", "the lens cap is on")[0] == WARN
    robot.change("deactivate", "activate")
    robot.unplug()
    film(robot, 4)
    assert answer(robot) == (4, {"1": "red thing"})
    assert robot.told("query")[2]["detector"] == "reader"
    occupy(5)
    assert (robot.client.interrupt(), "Traceback" in node_log.read_text()) == (0, False)
