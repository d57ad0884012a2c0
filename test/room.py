"""A generated room with exact geometry, seen by a depth camera on a robot.

Objects are upright cylinders on a floor, inside a round wall. Depth is ray-cast, and then spoilt as a stereo camera's
is. Boxes are the cylinders' true outlines, with a detector's jitter.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from sensors import (
    FOCAL_PX,
    HEIGHT,
    MOUNT,
    OPTICAL,
    WIDTH,
    boxes_message,
    camera_info,
    depth_message,
    mounting,
    odometry,
    play,
)

WALL_M, TF_HZ, LAG_S = 9.0, 50, 0.06


class Body(NamedTuple):
    path: Callable  # from seconds to x, y
    radius: float = 0.22
    height: float = 1.7

    def centre(self, seconds):
        return np.array([*self.path(seconds), self.height / 2])

    def velocity(self, seconds):
        return (self.centre(seconds + 1e-4) - self.centre(seconds - 1e-4)) / 2e-4


@dataclass
class Noise:
    box: float = 0.02  # of each side, as a share of the box's size; one pixel is added
    missed: float = 0.05
    depth_per_m2: float = 0.004  # 3.6 cm at 3 m, half of its variance in patches 16 px wide
    depth_scale: float = 0.01  # drawn once for a run
    holes: float = 0.15  # in patches, besides those at edges
    yaw: float = 0.001  # rad, on each sample of odometry


class Accuracy(NamedTuple):
    standing: np.ndarray
    walking: np.ndarray
    at_3_m: np.ndarray
    nees: np.ndarray  # the squared error in units of the covariance, which should follow chi-square with 3 degrees


CHI_SQUARE_95 = 7.815
EXACT = Noise(0, 0, 0, 0, 0, 0)


class Room:
    """`robot` goes from seconds to x, y and yaw. `seen` lists, for each frame, the body behind each detection."""

    def __init__(self, robot, bodies, seconds, rate_hz=15, noise=None, seed=0, depth_size=(160, 120)):
        self.robot, self.bodies, self.noise, self.depth_size = robot, bodies, noise or Noise(), depth_size
        self.times = (np.arange(round(seconds * rate_hz)) / rate_hz + 0.047).tolist()
        self._random = random = np.random.default_rng(seed)
        self._scale = 1 + random.normal(0, self.noise.depth_scale)
        self.seen, events = [], [(0.0, "/tf_static", mounting())]
        for at in (np.arange(round((seconds + 0.2) * TF_HZ)) / TF_HZ).tolist():
            x, y, yaw = robot(at)
            events.append((at + 0.005, "/tf", odometry(at, x, y, yaw + random.normal(0, self.noise.yaw))))
        for at in self.times:
            boxes = self._detect(at)
            self.seen.append(list(boxes))
            events += [(at + 0.01, "camera_info", camera_info(at))]
            events += [(at + 0.02, "depth", depth_message(at, self._spoil(self._cast(at))))] if depth_size else []
            events += [(at + LAG_S, "detections", boxes_message(at, boxes.values()))]
        self.events = sorted(events, key=lambda event: event[0])

    def camera(self, seconds):
        """The rotation from the optical frame to the room's, and the camera's place."""
        x, y, yaw = self.robot(seconds)
        turn = np.array([[math.cos(yaw), -math.sin(yaw), 0], [math.sin(yaw), math.cos(yaw), 0], [0, 0, 1]])
        return turn @ OPTICAL[0], turn @ MOUNT + (x, y, 0)

    def sightings(self, answers):
        """(seconds, body's number, answer, row) for each track that took a detection."""
        for at, seen, answer in zip(self.times, self.seen, answers, strict=True):
            for row, index in enumerate(answer.tracks.detection_index):
                if index >= 0:
                    yield at, seen[index], answer, row

    def switches(self, answers):
        """How often a body's id differs from the last that it had, if it was tracked within the last second."""
        last, count = {}, 0
        for at, number, answer, row in self.sightings(answers):
            then, known = last.get(number, (-math.inf, None))
            count += at - then <= 1.01 and known != answer.tracks.ids[row]
            last[number] = at, answer.tracks.ids[row]
        return int(count)

    def _detect(self, seconds):
        """A body is detected if 40% of its width is in the picture and 30% of that is not behind another."""
        rotation, origin = self.camera(seconds)
        angles, found, covered = np.linspace(0, 2 * np.pi, 90), {}, np.zeros(WIDTH, bool)
        distances = [np.linalg.norm(body.centre(seconds) - origin) for body in self.bodies]
        for number in np.argsort(distances).tolist():
            body = self.bodies[number]
            rim = body.path(seconds) + body.radius * np.column_stack([np.cos(angles), np.sin(angles)])
            points = (np.vstack([np.insert(rim, 2, z, axis=1) for z in (0, body.height)]) - origin) @ rotation
            if points[:, 2].min() < 0.3:
                continue
            pixels = FOCAL_PX * points[:, :2] / points[:, 2:] + (WIDTH / 2, HEIGHT / 2)
            box = np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])
            size, limits = box[2:] - box[:2], (WIDTH, HEIGHT) * 2
            columns = covered[slice(*box[::2].clip(0, WIDTH).round().astype(int))]
            if len(columns) > 0.4 * size[0] and columns.mean() < 0.7 and self._random.random() >= self.noise.missed:
                jitter = self._random.normal(0, np.tile(self.noise.box * size + bool(self.noise.box), 2))
                found[number] = (box + jitter).clip(0, limits).tolist()
            columns[:] |= body.height > MOUNT[2]
        return found

    def _cast(self, seconds):
        (rotation, origin), (width, height) = self.camera(seconds), self.depth_size
        across = ((np.arange(width) + 0.5) / width - 0.5) * WIDTH / FOCAL_PX
        down = ((np.arange(height)[:, None] + 0.5) / height - 0.5) * HEIGHT / FOCAL_PX
        level = rotation[:2, 0] * across[:, None] + rotation[:2, 2]  # the camera is level, so a column has one bearing

        def meet(centre, radius, side):
            offset, square = origin[:2] - centre, (level**2).sum(axis=1)
            with np.errstate(invalid="ignore"):
                root = np.sqrt((level @ offset) ** 2 - square * (offset @ offset - radius**2))
            return (side * root - level @ offset) / square

        depth = np.minimum(meet(np.zeros(2), WALL_M, 1), origin[2] / np.maximum(down, 1e-9))
        for body in self.bodies:
            near, far = (meet(body.path(seconds), body.radius, side) for side in (-1, 1))
            lid = (origin[2] - body.height) / down
            hit = np.where((near > 0) & (origin[2] - down * near <= body.height), near, np.inf)
            depth = np.minimum(depth, np.where((near > 0) & (near < lid) & (lid < far), np.minimum(lid, hit), hit))
        return depth

    def _spoil(self, depth):
        random, noise = self._random, self.noise

        def patches():
            return cv2.resize(random.normal(size=(30, 40)), self.depth_size, interpolation=cv2.INTER_NEAREST)

        if noise.holes:  # at an edge, half the pixels are lost and the others float between the two surfaces
            edges = np.abs(np.diff(depth, axis=1, prepend=depth[:, :1])) > 0.3
            depth = np.where(edges, (depth + np.roll(depth, 1, axis=1)) / 2, depth)
            holes = patches()
            depth[
                (holes > np.quantile(holes[::4, ::4], 1 - noise.holes)) | (edges & (random.random(depth.shape) < 0.5))
            ] = np.nan
        grain = (patches() + random.normal(size=depth.shape)) / math.sqrt(2)
        return self._scale * depth + noise.depth_per_m2 * depth**2 * grain


def patrol(seed, seconds=10, **options):
    """A robot weaves forward at 0.3 to 0.5 m/s, turning at up to 0.6 rad/s, past two who stand and two who walk."""
    random = np.random.default_rng([seed, 1])
    speed, pace, phase, aside = random.uniform((0.3, 0.8, 0, 0.7), (0.5, 1.4, 6.3, 1.2))
    x = -4 + speed * seconds

    def robot(at):
        return -4 + speed * at, 0.3 * math.sin(0.8 * at + phase), 0.4 * math.sin(1.5 * at + phase)

    bodies = [
        Body(lambda at: np.array([x + 0.9, aside])),
        Body(lambda at: np.array([x + 0.4, -aside]), 0.18, 0.7),
        Body(lambda at: np.array([x + 0.5 - pace * (at - 7) * 0.2, pace * (at - 7) * 0.98])),
        Body(lambda at: np.array([-2.2 + 0.64 * pace * at, -1.2 + 0.24 * pace * at])),
    ]
    return Room(robot, bodies, seconds, seed=seed, **options)


def swivel(seed, seconds=20, **options):
    """At 5 Hz, a robot turns this way and that at up to 2.5 rad/s, among 16 alike who stand or stroll."""
    random = np.random.default_rng([seed, 2])
    rates, phases = random.uniform((1.0, 2.5), (2.0, 4.0)), random.uniform(0, 6.3, 2)
    bodies = []
    for bearing in np.linspace(-2, 2, 16) + random.normal(0, 0.06, 16):
        home = random.uniform(4, 7.5) * np.array([math.cos(bearing), math.sin(bearing)])
        sway, start = random.normal(0, 0.6, 2) * random.integers(2), random.uniform(0, 6.3)
        bodies.append(Body(lambda at, home=home, sway=sway, start=start: home + sway * math.sin(0.7 * at + start)))
    options = {"depth_size": None} | options
    return Room(
        lambda at: (0.05 * at, 0, (1.25 / rates) @ np.sin(rates * at + phases)),
        bodies,
        seconds,
        5,
        seed=seed,
        **options,
    )


def crossing(seed, seconds=12, **options):
    """At 5 Hz, six walk to and fro before a robot that stands. The further are larger, so their boxes are alike."""
    random = np.random.default_rng([seed, 3])
    bodies = []
    for x in np.linspace(4.0, 7.0, 6):
        rate, start = random.uniform((0.6, 0), (1.3, 6.3))
        bodies.append(
            Body(lambda at, x=x, r=rate, s=start: np.array([x, 1.3 * math.sin(r * at + s)]), 0.045 * x, 0.9 + 0.16 * x)
        )
    return Room(lambda at: (0, 0, 0), bodies, seconds, 5, seed=seed, **options)


def errors(room, answers, settle_s=1.0):
    """A row for each placed track that took a detection and is older than `settle_s`."""
    rows = []
    for at, number, answer, row in room.sightings(answers):
        places, body = answer.places, room.bodies[number]
        if places and row in places.known and answer.tracks.ages[row] >= settle_s:
            miss, speed = places.positions[row] - body.centre(at), np.linalg.norm(body.velocity(at))
            distance, read = (
                np.linalg.norm(body.centre(at) - room.camera(at)[1]),
                np.linalg.norm(places.velocities[row]),
            )
            nees = miss @ np.linalg.solve(places.covariances[row, :3, :3], miss)
            rows.append((distance, np.linalg.norm(miss), speed, read, nees, at, number))
    return np.rec.fromrecords(rows, names="distance,miss,speed,read,nees,seconds,body")


def accuracy(rooms, **options):
    """The errors over some rooms: speeds read for those who stand, shares for those who walk, metres at 3 m, NEES."""
    rows = np.concatenate([errors(room, play(room.events, **options)[0]) for room in rooms]).view(np.recarray)
    walking = rows[rows.speed > 0]
    return Accuracy(
        rows.read[rows.speed == 0],
        abs(walking.read / walking.speed - 1),
        rows.miss[abs(rows.distance - 3) < 0.5],
        rows.nees,
    )
