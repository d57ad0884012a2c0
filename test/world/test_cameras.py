"""The world tracker on cameras, alone and beside a lidar."""

import math

import numpy as np
import pytest
from filmed import texture
from numba.core import event
from plaza import CAMERA, Thing, camera_pose, look, outlines, owners, scan

from g2mot_ros import Camera, WorldTracker
from g2mot_ros.world.projection import project
from g2mot_ros.world.state import BODY, EXPECTED

ROOM = {
    f"corner{n}": camera_pose((x, y, 2.5), (0, 0, 0.8)) for n, (x, y) in enumerate([(6, 5), (-6, 5), (-6, -5), (6, -5)])
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def dancers(seconds, count=5):
    turns = 0.5 * seconds + 2 * math.pi * np.arange(count) / count
    return [Thing(2 * math.cos(turn), 1.5 * math.sin(turn)) for turn in turns]


@pytest.mark.parametrize("roll", [0, 0.3, math.pi / 2])
def test_the_projection_and_its_derivatives_equal_those_of_points_on_the_surface(random, roll):
    pose, body, expected = camera_pose((0, 0, 2.5), (5, 0, 0.5), roll), np.zeros(1, BODY)[0], np.zeros(1, EXPECTED)[0]
    body["size"], expected["at"] = (0.5, 0.5, 1.7), (5, 0.7, 0.85)
    assert project(body, pose[:3], expected)

    def rays(x=5, y=0.7, height=1.7):
        return (outlines([Thing(x, y, (0.5, 0.5, height))], pose, random, noise=0)[0][0] - [320, 240] * 2) / 500

    np.testing.assert_allclose(expected["value"][:4], rays(), atol=2e-3)
    slopes = np.column_stack([rays(x=5.1) - rays(), rays(y=0.8) - rays(), rays(height=1.9) - rays()]) / 0.1
    np.testing.assert_allclose(expected["axis"][:4], slopes, atol=0.015)


@pytest.mark.parametrize(
    "camera", [CAMERA, Camera(CAMERA.k, 640, 480, (-0.25, 0.08, 0, 0))], ids=["pinhole", "distorted"]
)
@pytest.mark.parametrize("offset_s", [0, 0.04])
def test_four_cameras_give_each_person_one_id_one_place_and_a_height(random, camera, offset_s):
    world, ids = WorldTracker(), set()
    for step in range(60):
        for number, (name, pose) in enumerate(ROOM.items()):
            now = step / 5 + number * offset_s
            tracks = look(world, dancers(now), now, random, name, pose, camera)
        ids |= {(len(tracks), *owners(tracks, dancers(now), 0.2))} if step > 2 else set()
    assert len(ids) == 1
    assert len(tracks) == len(set(owners(tracks, dancers(now))) - {0}) == 5
    np.testing.assert_allclose(tracks.boxes[:, 3:6], [(0.5, 0.5, 1.7)] * 5, atol=0.08)
    assert not any(report.disagreement for report in world.sensors.values())


@pytest.mark.parametrize("roll", [0, math.pi / 2, math.pi])
def test_one_camera_keeps_the_range_when_the_feet_leave_the_picture(random, roll):
    world, pose = WorldTracker(), camera_pose((0, 0, 1.0), (5, 0, 1.4), roll)
    for step in range(45):
        person = [Thing(6 - step / 11, 0.2)]
        tracks = look(world, person, step / 10, random, "front", pose)
        assert step < 3 or owners(tracks, person, 0.4) == [1]


def test_a_person_keeps_the_id_through_the_blind_side(random):
    world, ids, blind = WorldTracker(), set(), 0
    poses = {"front": camera_pose((0, 0, 1), (5, 0, 0.8)), "rear": camera_pose((0, 0, 1), (-5, 0, 0.8))}
    for step in range(120):
        person = [Thing(8.4 - 0.14 * step, 2.0)]
        blind += not any(outlines(person, pose, random)[1] for pose in poses.values())
        for name, pose in poses.items():
            ids |= set((tracks := look(world, person, step / 10, random, name, pose)).ids.tolist())
    assert (ids, owners(tracks, person)) == ({1}, [1])
    assert blind > 40


def test_without_a_floor_a_camera_supports_a_track_and_starts_none(random):
    world, people, pose = WorldTracker(), [Thing(6, 1), Thing(6, -1)], camera_pose((0, 0, 1.5), (6, 0, 1))
    for step in range(40):
        if step < 10:
            scan(world, people[:1], step / 10, random)
        tracks = look(world, people, step / 10, random, "front", pose, floor=None)
    assert (owners(tracks, people), tracks.detection_index.tolist()) == ([1, 0], [0])


def test_depth_starts_a_track_with_no_floor(random):
    world, person, pose = WorldTracker(), [Thing(4, 0.5)], camera_pose((0, 0, 1), (5, 0, 1))
    left, top, right, bottom = outlines(person, pose, random, noise=0)[0][0].astype(int)
    depth = np.full((480, 640), 9000, np.uint16)
    depth[top:bottom, left:right] = 3830
    for step in range(10):
        tracks = look(world, person, step / 10, random, "front", pose, floor=None, depth=depth)
    np.testing.assert_allclose(tracks.boxes[:, :6], [[4, 0.5, 0.85, 0.5, 0.5, 1.7]], atol=0.1)


def watched_askew(random, aim, together):
    """The first camera is told that it looks at `aim`, and after so many frames goes on alone for ten.

    Returns its mean error then, and who disagreed.
    """
    world, told = WorldTracker(), {"corner0": camera_pose((6, 5, 2.5), aim)}
    for step in range(together + 10):
        for name, pose in list(ROOM.items())[: 4 if step < together else 1]:
            tracks = look(world, dancers(step / 5, 3), step / 5, random, name, pose, told=told.get(name))
        if step < together:
            named = [name for name, report in world.sensors.items() if report.disagreement]
    places = [each[:2] for each in dancers(step / 5, 3)]
    return np.linalg.norm(tracks.boxes[:, None, :2] - places, axis=2).min(axis=0).mean(), named


def test_a_cameras_steady_bias_is_learnt_from_the_others(random):
    (early, _), (late, named) = (watched_askew(random, (0.15, -0.15, 0.8), frames) for frames in (3, 200))
    assert late < 0.8 * early
    assert not named


def test_a_camera_that_is_far_off_is_named(random):
    assert watched_askew(random, (2, -2.5, 0.8), 100)[1] == ["corner0"]


def test_with_pictures_one_who_left_the_room_gets_the_id_back(random):
    world, ids = WorldTracker(), []
    for step in range(100):
        people = dancers(step / 5, 3)[: 2 if 30 <= step < 80 else 3]
        for name, pose in list(ROOM.items())[:2]:
            image = np.full((480, 640, 3), 120, np.uint8)
            for box, index in zip(*outlines(people, pose, random, noise=0), strict=True):
                left, top, right, bottom = box.astype(int)
                image[top:bottom, left:right] = texture(index + 1, 32, 32)[
                    np.ix_(*(np.arange(side) * 32 // side for side in (bottom - top, right - left)))
                ]
            tracks = look(world, people, step / 5, random, name, pose, image=image)
        ids.append(owners(tracks, people))
    assert ids[-1] == ids[29]


@pytest.mark.parametrize("seed", range(8))
def test_any_boxes_give_finite_tracks_with_unique_ids_and_nothing_compiles(seed):
    random, world, now = np.random.default_rng(seed), WorldTracker(), 0.0
    world.warm_up(images=False)
    with event.install_recorder("numba:compile") as compiled:
        for step in range(120):
            now += random.choice([0, 0, 0.1, 0.1, 0.1, 1, 4])
            scale, pose = (
                random.choice([1, 1, 1, 1e-4, 1e4]),
                camera_pose(random.normal(0, 3, 3), random.normal(0, 3, 3)),
            )
            scores = random.normal(1, 1, count := random.integers(12))
            if step % 3:
                boxes = np.sort(random.uniform(-50, 700, (count, 2, 2)), axis=1).reshape(-1, 4) * scale
                tracks = world.update_2d(
                    boxes, scores, stamp=now, sensor=str(step % 3), pose=pose, camera=CAMERA, ground_height_m=-2
                )
            else:
                tracks = world.update_3d(random.uniform(-0.2, 4, (count, 7)) * scale, scores, stamp=now, pose=pose)
            for each in (tracks, world.predict(now + 0.2)):
                assert len(set(each.ids)) == len(each)
                assert np.isfinite(each.boxes).all()
                assert (each.boxes[:, 3:6] > 0).all()
                assert (each.covariances.diagonal(axis1=1, axis2=2) >= 0).all()
    assert not compiled.buffer


def test_a_crowd_does_not_unsettle_what_is_learnt(random):
    world, camera = WorldTracker(), Camera([[3000, 0, 4000], [0, 3000, 4000], [0, 0, 1]], 8000, 8000)
    poses = [camera_pose((22 + 45 * math.cos(turn), 22 + 45 * math.sin(turn), 60), (22, 22, 0)) for turn in range(3)]
    for step in range(12):
        people = [Thing(3 * (n % 15) + step / 10, 3 * (n // 15)) for n in range(200)]
        for number, pose in enumerate(poses):
            look(world, people, step / 10, random, str(number), pose, camera)
    assert world.counts.ids == 200
