"""The world tracker on 3D boxes."""

import math

import numpy as np
import pytest
from plaza import BICYCLE, CAR, PERSON, Thing, lidar_pose, owners, scan, solids

from g2mot_ros import WorldTracker


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_parked_cars_stand_still_while_the_robot_drives_and_keep_their_heading(random):
    world, cars, ids = WorldTracker(), [Thing(8.0 + 6 * n, 4.0, CAR, 0.1 * n) for n in range(6)], set()
    for step in range(40):
        tracks = scan(world, cars, step / 10, random, lidar_pose(0.8 * step, 0, 0.02 * step), flips=0.15)
        ids.add(tuple(owners(tracks, cars)))
    assert ids == {(1, 2, 3, 4, 5, 6)}
    assert np.linalg.norm(tracks.velocities, axis=1).max() < 0.1
    np.testing.assert_allclose(tracks.boxes[:, 3:6], [CAR] * 6, atol=0.05)
    np.testing.assert_allclose(tracks.boxes[:, 6], [car.yaw for car in cars], atol=0.1)


@pytest.mark.parametrize("rate_hz", [2, 10])
@pytest.mark.parametrize(("size", "speed", "apart"), [(PERSON, 1.4, 1.2), (BICYCLE, 6.0, 1.5), (CAR, 20.0, 3.5)])
def test_two_that_pass_each_other_keep_their_ids_and_speeds(random, rate_hz, size, speed, apart):
    world, ids = WorldTracker(), set()
    for step in range(6 * rate_hz):
        along = speed * (step / rate_hz - 3)
        things = [Thing(along, 5.0, size), Thing(-along, 5 + apart, size, math.pi)]
        tracks = scan(world, things, step / rate_hz, random)
        ids.add(tuple(owners(tracks, things)))
    assert ids == {(1, 2)}
    np.testing.assert_allclose(tracks.velocities[:, 0], [speed, -speed], rtol=0.15)


@pytest.mark.parametrize(("good", "bad"), [(0.9, 0.1), (90.0, 10.0), (2.5, -2.0)])
def test_a_lasting_weak_box_is_no_track_on_any_scale_of_scores(random, good, bad):
    world = WorldTracker()
    for step in range(30):
        boxes = solids([Thing(10, 0, CAR), Thing(20, 5, CAR)], lidar_pose(), random)
        assert world.update_3d(boxes, [good, bad], stamp=step / 10).detection_index.tolist() == [0]


def test_a_late_sensor_is_used_without_dragging_the_track_back(random):
    world = WorldTracker()
    for step in range(3, 40):
        scan(world, [Thing(step, 5, CAR)], step / 10, random)
        tracks = scan(world, [Thing(step - 3, 5, CAR)], (step - 3) / 10, random, sensor="radar")
    assert (len(tracks), tracks.detection_index[0], tracks.stamp) == (1, 0, 3.9)
    assert tracks.boxes[0, 0] == pytest.approx(39, abs=0.2)
    assert world.predict(4.2).boxes[0, 0] == pytest.approx(42, abs=0.4)
    assert not world.predict(20.0)


def test_a_sensor_does_not_miss_what_lies_outside_its_field_of_view(random):
    world, things = WorldTracker(), [Thing(10, 0, CAR), Thing(-10, 0, CAR)]
    for step in range(60):
        tracks = scan(world, things[:1], step / 20, random, sensor="front")
        if step % 10 == 0:
            tracks = scan(world, things[1:], step / 20, random, sensor="rear")
        assert owners(tracks, things) == [1, 2]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"boxes": [[1, 2, 3]]}, "boxes must have shape"),
        ({"scores": [1, 2]}, "scores must have shape"),
        ({"labels": "car"}, "labels must be"),
        ({"pose": np.eye(3)}, "pose must be"),
        ({"pose": 2 * np.eye(4)}, "pose must be"),
        ({"pose": lidar_pose(3).T}, "pose must be"),
        ({"pose": np.diag([1.0, -1, 1, 1])}, "pose must be"),
        ({"pose": np.full((4, 4), np.nan)}, "pose must be"),
        ({"stamp": 9.9}, "earlier than"),
        ({"stamp": 9.0, "sensor": "radar"}, "world.max_late_s"),
        ({"stamp": math.nan}, "finite number"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_bad_input_is_named_and_changes_nothing(changes, words):
    world, given = WorldTracker(), {"boxes": [[10, 0, 0, *CAR, 0]], "scores": [0.9], "stamp": 10.0}
    world.update_3d(**given)
    with pytest.raises(ValueError, match=words):
        world.update_3d(**given | changes)
    assert (world.update_3d(**given).ids.tolist(), list(world.sensors), world.counts.frames) == ([1], ["lidar"], 2)


def test_broken_boxes_are_counted_and_the_rest_go_on():
    world, boxes = WorldTracker(), np.array([[10.0 * n, 0, 0, *CAR, 0] for n in range(5)])
    boxes[0, 2], boxes[1, 5], boxes[2, 6], boxes[3, 0] = np.nan, 0, np.inf, 1e300
    assert world.update_3d(boxes, np.ones(5), stamp=0).detection_index.tolist() == [4]
    assert (world.counts.invalid, len(world.update_3d([], [], stamp=9))) == (4, 0)
