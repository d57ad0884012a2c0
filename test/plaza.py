"""Objects on a floor, as cameras and a lidar's detector would report them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from g2mot_ros import Camera

CAMERA = Camera([[500, 0, 320], [0, 500, 240], [0, 0, 1]], 640, 480)
PERSON, BICYCLE, CAR = (0.5, 0.5, 1.7), (1.8, 0.6, 1.7), (4.2, 1.8, 1.5)


class Thing(NamedTuple):
    x: float
    y: float
    size: tuple = PERSON
    yaw: float = 0.0


def lidar_pose(x=0.0, y=0.0, yaw=0.0):
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 1.7], [0, 0, 0, 1]])


def camera_pose(eye, at, roll=0.0):
    ahead = np.subtract(at, eye) / np.linalg.norm(np.subtract(at, eye))
    right = np.cross(ahead, [0, 0, 1]) / math.hypot(*ahead[:2])
    down, cos, sin = np.cross(ahead, right), math.cos(roll), math.sin(roll)
    return np.vstack([np.column_stack([cos * right + sin * down, cos * down - sin * right, ahead, eye]), [0, 0, 0, 1]])


def solids(things, pose, random, noise=0.05, flips=0.0):
    rows = np.reshape([[each.x, each.y, each.size[2] / 2, *each.size, each.yaw] for each in things], (-1, 7))
    rows[:, :3] = (rows[:, :3] - pose[:3, 3]) @ pose[:3, :3]
    rows[:, 6] += math.pi * (random.random(len(rows)) < flips) - math.atan2(pose[1, 0], pose[0, 0])
    return rows + random.normal(0, noise, rows.shape) * [1, 1, 0.5, 0.5, 0.5, 0.5, 0.5]


def outlines(things, pose, random, camera=CAMERA, noise=0.01):
    """The boxes of those that are mostly in view, from points on an ellipsoid, and which things they are of."""
    turn, rise = np.meshgrid(np.linspace(0, 2 * math.pi, 24), np.linspace(0, math.pi, 13))
    ball = np.stack([np.cos(turn) * np.sin(rise), np.sin(turn) * np.sin(rise), np.cos(rise)], -1).reshape(-1, 3) / 2
    boxes, seen, size = [], [], [camera.width, camera.height] * 2
    for index, each in enumerate(things):
        points = (ball * each.size + [each.x, each.y, each.size[2] / 2] - pose[:3, 3]) @ pose[:3, :3]
        if points[:, 2].min() > 0.3 and np.abs(points[:, :2] / points[:, 2:]).min(axis=0).max() < 0.8:
            pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.k, np.array(camera.distortion))[0][:, 0]
            whole = np.r_[pixels.min(axis=0), pixels.max(axis=0)]
            cut = (whole + random.normal(0, noise * np.ptp(pixels, axis=0).max(), 4)).clip(0, size)
            if (cut[2:] - cut[:2]).prod() > 0.5 * (whole[2:] - whole[:2]).prod():
                boxes.append(cut), seen.append(index)
    return np.reshape(boxes, (-1, 4)), seen


def scan(world, things, stamp, random, pose=None, sensor="lidar", **noise):
    pose = lidar_pose() if pose is None else pose
    boxes = solids(things, pose, random, **noise)
    return world.update_3d(boxes, np.full(len(boxes), 0.9), stamp=stamp, sensor=sensor, pose=pose)


def look(world, things, stamp, random, sensor, pose, camera=CAMERA, told=None, floor=0.0, **more):
    """`told` is the pose that the tracker is given, if that is not the true one."""
    boxes, given = outlines(things, pose, random, camera)[0], pose if told is None else told
    return world.update_2d(
        boxes,
        np.full(len(boxes), 0.9),
        stamp=stamp,
        sensor=sensor,
        pose=given,
        camera=camera,
        ground_height_m=floor,
        **more,
    )


def owners(tracks, things, within_m=0.5):
    """Each thing's id, or 0."""
    gaps = np.linalg.norm(tracks.boxes[:, None, :2] - np.reshape([each[:2] for each in things], (-1, 2)), axis=2)
    return [int(tracks.ids[own.argmin()]) if len(own) and own.min() < within_m else 0 for own in gaps.T]
