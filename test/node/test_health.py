import re
from pathlib import Path

import pytest

from g2mot_ros.core.tracker import Counts
from g2mot_ros.node.health import OF_WORLD, Health, InputState, Level, LiveState, Snapshot
from g2mot_ros.sync.problems import Problem

TROUBLESHOOTING = Path(__file__).parents[2] / "docs" / "troubleshooting.md"


def snapshot(second, **changes):
    """Of a node that gets and answers 30 frames a second, each with ten boxes."""
    frames = 30 * second
    topic = InputState("/in", 1, "reliable", "", frames, second)
    usual = Snapshot(second, topic, topic, False, frames, frames, 0, Counts(frames, 10 * frames, 0, 0, 0, 10), {}, "")
    return usual._replace(**changes)


def after_four_seconds(health=None, **changes):
    health = health or Health()
    health.report(snapshot(0))
    return {status.part: status for status in health.report(snapshot(4, **changes))}


def test_a_healthy_node_is_ok_and_gives_its_figures():
    health = Health()
    for milliseconds in range(1, 102):
        health.add_latency(milliseconds / 1000)
    report = after_four_seconds(health, provider="CUDAExecutionProvider")
    assert {status.level for status in report.values()} == {Level.OK}
    assert [report[part].values["rate_hz"] for part in ("detections", "images", "tracker")] == ["30.0"] * 3
    figures = [report["tracker"].values[key] for key in ("latency_p50_ms", "latency_p99_ms", "provider")]
    assert figures == ["51.00", "100.00", "CUDAExecutionProvider"]


@pytest.mark.parametrize("problem", [each for each in Problem if each not in OF_WORLD])
def test_every_problem_is_named_for_a_while_counted_for_good_and_has_a_cure(problem):
    health, live = Health(), LiveState(subscribed=True, ready=True)
    health.note(problem, "because", 3.5)
    (status,) = [each for each in after_four_seconds(health, live=live).values() if each.level == Level.WARN]
    assert status.message == f"{problem.value}: because"
    (later,) = [
        each for each in health.report(snapshot(9, problems={problem: 1}, live=live)) if each.part == status.part
    ]
    assert (later.level, later.values[problem.name.lower()]) == (Level.OK, 1)
    assert problem.value in TROUBLESHOOTING.read_text()


@pytest.mark.parametrize(
    ("changes", "part", "level", "words"),
    [
        ({"answered": 0}, "tracker", Level.ERROR, "None of the last 120 detections"),
        ({"busy_s": 3}, "tracker", Level.ERROR, "One frame has taken 3 s"),
        ({"counts": Counts(120, 50, 0, 45, 5, 0)}, "tracker", Level.WARN, "None of the last 50 boxes.*45 unused"),
        ({"counts": Counts(120, 50, 7, 0, 0, 9)}, "tracker", Level.WARN, "7 boxes that are empty"),
        ({"camera": InputState("/eye", 0, "", "", 0, 0)}, "images", Level.OK, "No camera on /eye"),
        ({"camera": InputState("/eye", 0, "", "", 0, 0), "camera_asked_for": True}, "images", Level.WARN, "No publ"),
        ({}, "3d", Level.OK, "tracking in pixels"),
        ({"space_frame": "odom"}, "3d", Level.OK, "Placing tracks in odom"),
        ({"space": {"depth": InputState("/depth", 0, "", "", 0, 0)}}, "3d", Level.WARN, "No publisher on /depth"),
        ({"space": {"depth": InputState("/depth", 1, "", "", 9, 1)}}, "3d", Level.WARN, "Nothing has come on /depth"),
        ({"space": {"/tf_static": InputState("/tf_static", 1, "", "", 1, 0)}}, "3d", Level.OK, "in pixels"),
        ({"space": {"/tf": InputState("/tf", 0, "", "Wrong type", 0, 0)}}, "3d", Level.ERROR, "Wrong type"),
    ],
)
def test_missing_output_is_given_its_cause(changes, part, level, words):
    status = after_four_seconds(**changes)[part]
    assert status.level == level
    assert re.search(words, status.message)
