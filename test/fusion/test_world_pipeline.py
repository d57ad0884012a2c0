import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sensors import boxes_message, stamp_ns
from yard import MOUNTS, Played, Yard, cuboids_message

from g2mot_ros.fusion.parameters import resolve_world_parameters
from g2mot_ros.sync.events import LIVE, TICK, Event
from g2mot_ros.sync.problems import Problem

AHEAD = (5, 1, 0, -0.5)
COUNT_LOADED_KERNELS = """
from numba.core import event
from yard import MOUNTS, Played, Yard
yard = Yard([(5, 1, 0, -0.5), (5, 0, 0, 0.5), (-5, 0, 0, 0)])
events = sorted(yard.pictures("front") + yard.depths("front") + yard.events(), key=lambda each: each[0])
pipeline = Played(MOUNTS, {"sensors.front.image": "front/image"})
pipeline.warm_up()
with event.install_recorder("numba:compiler_lock") as loads:
    for result in pipeline.play(events):
        [build() for _, _, build in result.messages("")]
    pipeline.tracker.predict(2.0)
print(len(loads.buffer), pipeline.sensors["front"].paired, len(pipeline.problems))
"""


def sensors_of(results):
    return [result.event.sensor for result in results]


def without(events, topic, since=0.0):
    return [event for event in events if event[1] != topic or event[0] < since]


def test_a_sensor_that_waits_for_tf_holds_up_no_other():
    yard, pipeline = Yard([AHEAD], ("lidar", "front"), frames=1), Played(["lidar", "front"])
    stranger = (0, "lidar/detections", cuboids_message(0, [], frame_id="nowhere"))
    *start, _, camera = yard.events()
    assert sensors_of(pipeline.feed([*start, stranger, camera])) == ["front"]
    assert not pipeline.problems and pipeline.deadline_s == 0.3
    assert pipeline.step(0.3) is None
    assert pipeline.details[Problem.NO_TRANSFORM].startswith("lidar: from nowhere to odom")


def test_detections_wait_for_the_tf_of_their_stamp():
    yard = Yard([AHEAD], ("lidar",))
    late = sorted([(at + 0.15 * (topic == "/tf"), topic, x) for at, topic, x in yard.events()], key=lambda x: x[0])
    results = Played(["lidar"]).play(late)
    assert len(results) == 20
    np.testing.assert_allclose(results[-1].tracks.boxes, yard.by_library()[-1].boxes, atol=1e-6)


@pytest.mark.parametrize(("delay_s", "used"), [(0.25, True), (0.85, False)])
def test_a_sensor_that_is_a_little_late_is_still_used(delay_s, used):
    yard, pipeline = Yard([AHEAD], ("lidar", "front")), Played(["lidar", "front"])
    events = [(at + delay_s * (topic == "lidar/detections"), topic, x) for at, topic, x in yard.events()]
    results = pipeline.play(sorted(events, key=lambda x: x[0]))
    assert (sensors_of(results).count("lidar") == 20, Problem.LATE_DETECTIONS in pipeline.problems) == (used, not used)
    stamps = [result.header.stamp_ns for result in results]
    assert stamps == sorted(stamps) and results[-1].tracks.ids.tolist() == [1]


def test_a_looping_bag_restarts_the_world_once_and_ids_go_on_counting():
    events, pipeline = Yard([AHEAD]).events(), Played(MOUNTS)
    results = pipeline.play([*events, *((at + 2, topic, message) for at, topic, message in events)])
    assert pipeline.problems[Problem.TIME_RESTARTED] == 1 and len(results) >= 2 * 60 - 3
    assert [results[index].tracks.ids.tolist() for index in (59, -1)] == [[1], [2]]


@pytest.mark.parametrize("offset_s", [-100, 100])
def test_neither_a_stray_stamp_nor_one_sensors_wrong_clock_costs_any_track(offset_s):
    yard = Yard([AHEAD], ("lidar",), drives=False)
    events, pipeline = yard.events(), Played(["lidar", "lidar2"])
    odd = [(at, "lidar2/detections", cuboids_message(at + offset_s, [], frame_id="odom")) for at in yard.times]
    stray = (1.0, "lidar/detections", cuboids_message(offset_s, [], frame_id="odom"))
    results = pipeline.play(sorted([*events, *odd, stray], key=lambda x: x[0]))
    assert sensors_of(results) == ["lidar"] * 20 and results[-1].tracks.ids.tolist() == [1]
    assert pipeline.sensors["lidar2"].problems == {Problem.OFF_CLOCK: 20}


def test_losing_one_sensor_loses_only_what_it_alone_saw():
    events = Yard([(5, 1, 0, -0.2), (-5, -1, 0, 0.2)], ("front", "rear"), frames=100, drives=False).events()
    results = Played(["front", "rear"]).play(without(events, "rear/detections", since=2))
    both, last = results[39].tracks, results[-1].tracks
    assert len(both) == 2 and last.ids.tolist() == both.ids[both.boxes[:, 0] > 0].tolist()


def test_3d_boxes_in_an_optical_frame_stand_upright_in_the_world():
    yard, turn = Yard([AHEAD], (), drives=False), Rotation.from_euler("y", 0.25).as_quat()
    box = [1, 0.25, 8, 4, 1.5, 2, 0]
    seen = [(at, "lidar/detections", cuboids_message(at, box, "front", quaternions=[turn])) for at in yard.times]
    (found,) = Played(["lidar"]).play(sorted(yard.events() + seen, key=lambda x: x[0]))[-1].tracks.boxes
    np.testing.assert_allclose(found[:6], [8.2, -1, 0.75, 4, 2, 1.5], atol=0.05)
    assert np.sin(found[6] + np.pi / 2 + 0.25) == pytest.approx(0, abs=0.02)


def test_a_camera_needs_a_floor_or_depth_to_start_tracks():
    yard, floorless = Yard([(5, 0, 0, 0)], ("front",), drives=False), {"stream.ground_plane": False}
    pipeline = Played(["front"], floorless)
    assert not len(pipeline.play(yard.events())[-1].tracks) and Problem.NO_RANGE in pipeline.problems
    (box,) = (
        Played(["front"], floorless)
        .play(sorted(yard.depths("front") + yard.events(), key=lambda x: x[0]))[-1]
        .tracks.boxes
    )
    np.testing.assert_allclose(box[:2], [5, 0], atol=0.3)


def test_boxes_are_in_the_pixels_of_a_smaller_image_even_where_that_is_missing():
    yard, halved = Yard([AHEAD], ("front",)), {"stream.box_scale_x": 0.5, "stream.box_scale_y": 0.5}
    events = sorted(yard.pictures("front", shrink=2)[:5] + yard.events(), key=lambda each: each[0])
    found = Played(["front"], halved | {"embedder.plugin": "histogram"}).play(events)[-1].tracks
    np.testing.assert_allclose(found.boxes, yard.by_library()[-1].boxes, atol=1e-6)


def test_after_warming_up_no_frame_compiles_or_loads_a_kernel():
    said = subprocess.check_output([sys.executable, "-c", COUNT_LOADED_KERNELS], cwd=Path(__file__).parents[1])
    assert said.split() == [b"0", b"20", b"0"]


def test_bad_input_is_counted_against_its_sensor_and_the_rest_goes_on():
    events, pipeline = Yard([AHEAD]).events(), Played(MOUNTS)
    bad = [
        (1.0, "lidar/detections", b"\0\1\0\0junk"),
        (1.0, "lidar/detections", cuboids_message(1.0, [[np.nan] * 7, [0] * 7])),
        (1.0, "/tf", b""),
        (1.0, "rear/camera_info", b"junk"),
        (1.0, "front/detections", boxes_message(1.0, [(np.inf, 0, 0, 0)], frame_id="front")),
    ]
    results = pipeline.play(sorted(events + bad, key=lambda x: x[0]))
    assert results[-1].tracks.ids.tolist() == [1] and pipeline.tracker.counts.invalid == 3
    found = {name: set(sensor.problems) for name, sensor in pipeline.sensors.items()}
    assert found == {"lidar": {Problem.BAD_DETECTIONS}, "front": set(), "rear": {Problem.NO_CALIBRATION}}
    assert pipeline.problems[Problem.BAD_TRANSFORM] == 1


def test_live_tracks_are_predicted_to_the_tick_and_end_when_detections_do():
    yard, pipeline = Yard([AHEAD], ("lidar",)), Played(["lidar"])
    pipeline.play(yard.events())
    soon, later = pipeline.replay(Event(LIVE, TICK, at, received_ns=stamp_ns(at)) for at in (2.3, 20))
    assert soon.header.stamp_ns == stamp_ns(2.3) and not len(later.tracks) and Problem.LIVE_ENDED in pipeline.problems
    np.testing.assert_allclose(soon.tracks.boxes[:, :2], yard.people(2.3), atol=0.08)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"sensors": ["a", "a"]}, "different names"),
        ({"sensors": "front/left"}, "a sensor's name"),
        ({"sensors": 3}, "a list of names"),
        ({"sensors": ["a"], "sensors.b.image": "x"}, "sensors.b.* is of no sensor"),
        ({"sensors.a.pictures": "x"}, "sensors.a.detections"),
        ({"preset": "sort"}, "unknown setting 'preset'"),
        ({"world.max_late_s": -1}, "world.max_late_s cannot be"),
    ],
)
def test_a_bad_parameter_is_named(given, words):
    with pytest.raises(ValueError, match=words):
        resolve_world_parameters(given)
