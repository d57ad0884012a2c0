import numpy as np
import pytest
from scenes import box, play

from g2mot_ros import Tracker

ALWAYS = {"lifecycle.confirm_hits": 1, "lifecycle.max_lost_s": 9, "associator.min_iou": 0.01}
MOVE, SEE = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)


class Dense:
    """The textbook filter on eight numbers, one step per frame, with each paper's own matrices."""

    def __init__(self, state, corners):
        self.state = state
        self.x = np.r_[self.encode(corners), np.zeros(4)]
        first = {"size": [4] * 4 + [100] * 4, "aspect": [4, 4, 1, 4, 100, 100, 1, 100]}
        self.P = np.diag([10.0] * 4 + [1e4] * 3 + [0]) if state == "area" else self.noises()[0] * first[state]

    def encode(self, corners):
        (x, y), (w, h) = (corners[:2] + corners[2:]) / 2, corners[2:] - corners[:2]
        return np.array({"size": [x, y, w, h], "aspect": [x, y, w / h, h], "area": [x, y, w * h, w / h]}[self.state])

    def corners(self):
        x, y, a, b = self.x[:4]
        sizes = {"size": (a, b), "aspect": (a * b, b), "area": (np.sqrt(a * b), np.sqrt(a / b))}
        return box(x, y, *sizes[self.state])

    def noises(self):
        if self.state == "area":
            return np.diag([1, 1, 1, 1, 0.01, 0.01, 1e-4, 0]), np.diag([1, 1, 10, 10])
        if self.state == "size":
            sides = self.x[[2, 3, 2, 3]]
            return np.diag(np.r_[sides / 20, sides / 160] ** 2), np.diag((sides / 20) ** 2)
        p, v = self.x[3] / 20, self.x[3] / 160
        return np.diag([p, p, 1e-2, p, v, v, 1e-5, v]) ** 2, np.diag([p, p, 0.1, p]) ** 2

    def predict(self, steps=1):
        process = self.noises()[0]
        for _ in range(steps):
            self.x, self.P = MOVE @ self.x, MOVE @ self.P @ MOVE.T + process

    def correct(self, corners):
        gain = self.P @ SEE.T @ np.linalg.inv(SEE @ self.P @ SEE.T + self.noises()[1])
        self.x, self.P = self.x + gain @ (self.encode(corners) - SEE @ self.x), (np.eye(8) - gain @ SEE) @ self.P


def path(seed, count=40):
    random = np.random.default_rng(seed)
    return [np.array(box(2 * n, -n, 60 + n / 2, 90 - n / 3)) + random.normal(0, 2, 4) for n in range(count)]


@pytest.mark.parametrize("state", ["size", "aspect", "area"])
@pytest.mark.parametrize("plugin", ["kalman", "kalman_pp"])
@pytest.mark.parametrize(("seed", "rate"), [(0, 30), (1, 4)])
def test_the_filter_is_the_dense_one_at_any_rate_and_through_dropped_frames(state, plugin, seed, rate):
    tracker = Tracker.from_preset("sort", ALWAYS | {"motion.plugin": plugin, "motion.state": state})
    boxes = path(seed)
    dense, previous = Dense(state, boxes[0]), 0
    tracker.update([boxes[0]], [1], stamp=0)
    for number in (n for n in range(1, len(boxes)) if n not in (12, 20, 21, 22)):
        dense.predict(number - previous)
        dense.correct(boxes[number])
        tracks, previous = tracker.update([boxes[number]], [1], stamp=number / rate), number
        assert tracks.boxes[0] == pytest.approx(dense.corners())
        assert tracks.velocities[0] == pytest.approx(dense.x[4:6] * rate)
        assert tracks.centre_std[0] == pytest.approx(np.sqrt(dense.P.diagonal()[:2]))


def test_a_returning_track_is_filtered_again_along_the_straight_path():
    tracker = Tracker.from_preset("sort", ALWAYS | {"motion.replay": True})
    boxes = path(2, 16)
    for number, corners in enumerate(boxes):
        seen = [] if 10 < number < 15 else [corners]
        tracks = tracker.update(seen, [1] * len(seen), stamp=number / 30)
    dense = Dense("area", boxes[0])
    for corners in [*boxes[1:10], *np.linspace(boxes[10], boxes[15], 6)]:
        dense.predict()
        dense.correct(corners)
    assert tracks.boxes[0] == pytest.approx(dense.corners())


def returns_under_its_id(plugin, offset, alpha=1.0):
    """A 40 px box rests for 20 frames, is hidden for 70, and comes back `offset` px aside."""
    chosen = {"motion.plugin": plugin, "motion.state": "size", "associator.min_iou": 0.3}
    tracker = Tracker.from_preset("sort", ALWAYS | chosen | ({"motion.alpha": alpha} if plugin == "kalman_pp" else {}))
    frames = [(n / 30, {"a": box(0, 0)} if n < 20 else {}) for n in range(90)] + [(3.0, {"a": box(*offset)})]
    return play(tracker, frames)["a"][-1] == 1


@pytest.mark.parametrize("alpha", [0.5, 1.0, 2.0])
def test_kalman_pp_keeps_what_kalman_loses_and_only_inside_its_window(alpha):
    dense = Dense("size", np.array(box(0, 0)))
    for _ in range(19):
        dense.predict()
        dense.correct(np.array(box(0, 0)))
    dense.predict(71)
    edge = alpha * np.sqrt(dense.P[0, 0])
    assert edge > 40  # no overlap is left

    assert not returns_under_its_id("kalman", (0.99 * edge, 0))
    assert returns_under_its_id("kalman_pp", (0.99 * edge, -0.99 * edge), alpha)
    assert not returns_under_its_id("kalman_pp", (1.01 * edge, 0), alpha)
    assert not returns_under_its_id("kalman_pp", (0, -1.01 * edge), alpha)
