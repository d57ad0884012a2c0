"""Sensors that are late, or that name or place things in their own way."""

import numpy as np
import pytest
from plaza import Thing, camera_pose, lidar_pose, look, owners, scan, solids

from g2mot_ros import WorldTracker

FRONT, REAR = camera_pose((0, 0, 1), (5, 0, 0.8)), camera_pose((0, 0, 1), (-5, 0, 0.8))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("late", ["lidar", "camera"])
@pytest.mark.parametrize(("lag_s", "rate_hz"), [(0.1, 30), (0.3, 10), (0.45, 30)])
def test_what_only_a_late_sensor_sees_is_shown_where_it_is_now(random, late, lag_s, rate_hz):
    world = WorldTracker()
    for now in np.arange(0, 4, 1 / rate_hz):
        look(world, [], now, random, "rear", REAR)
        then = now - lag_s
        things = [Thing(6.0, 1.2 * then - 3)] * int(then > 1)
        tracks = scan(world, things, then, random) if late == "lidar" else look(world, things, then, random, "", FRONT)
    assert owners(tracks, [Thing(6.0, 1.2 * now - 3)], within_m=0.2) == [1]


def test_id_survives_a_handover_to_a_sensor_with_other_label_names(random):
    world, person, pose = WorldTracker(), [Thing(6.0, 0.0)], lidar_pose()
    for step in range(20):
        world.update_3d(solids(person, pose, random), [0.9], stamp=step / 10, labels=["Pedestrian"], pose=pose)
    for step in range(20, 50):
        tracks = look(world, person, step / 10, random, "front", FRONT, labels=["person"])
    assert (tracks.ids.tolist(), tracks.labels.tolist()) == ([1], ["person"])


def test_boxes_may_be_given_in_utm_coordinates(random):
    person = [Thing(500_000.0, 5_400_000.0)]
    assert owners(scan(WorldTracker(), person, 0.0, random, np.eye(4)), person) == [1]


def test_reconfigure_names_what_it_takes():
    with pytest.raises(TypeError, match="WorldConfig"):
        WorldTracker().reconfigure({"world.max_lost_s": 30})


@pytest.mark.parametrize(
    "person", [Thing(0, 0), Thing(1.2, 0), Thing(0, 0.8), Thing(0, -0.8), Thing(-1, 0.7), Thing(0, 1.05)]
)
def test_a_camera_on_the_ceiling_gives_one_id_wherever_a_person_appears(random, person):
    world, ceiling = WorldTracker(), [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 3.5], [0, 0, 0, 1]]
    for step in range(20):
        tracks = look(world, [person], step / 10, random, "ceiling", np.array(ceiling, float))
    assert owners(tracks, [person], within_m=0.3) == [1]
