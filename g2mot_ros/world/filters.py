"""Keeps a filter for each track, and gates a frame's ranges against it."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Record, Records
from g2mot_ros.core.kernels import kernel
from g2mot_ros.world.imm import FILTER, MANOEUVRING, STATE, Pair, correct, innovation, merge, predict, shift, start
from g2mot_ros.world.measurements import FROM_COVARIANCE, FROM_DEPTH, FROM_GROUND, MEASUREMENT

MAX_UNSEEN_S = 2.0  # a position is predicted for this long, and then withdrawn
MAX_REJECTION_S = 0.5  # clear measurements that disagree with the filter for this long are right
SETTLED = 4  # with fewer measurements, a filter starts again at the first that disagrees
GATE = 25.0  # squared standard deviations, summed over the axes
SHAPE_MEMORY = 30  # measurements
CUT_NOISE = 0.08  # added to the noise of a box that the image's edge cuts, as a share of its size
LEARNING_RATE, NOISE_LEVELS = 0.01, (-2.0, 4.0)  # of the logarithm of a factor on the variance
# Errors that no averaging removes: the outline's, as a share of the size; the unseen back's, as a share of the width;
# and the calibration's, as a share of the distance.
OUTLINE_BIAS, BACK_BIAS, SCALE_BIAS, AIM_BIAS = 0.01, 0.06, 0.01, 0.003
PERSPECTIVE_BIAS = 0.15  # of width^2 / distance: from close by, the outline is not centred on the object
UNSHAPED_BIAS = 0.5  # in place of BACK_BIAS where the curve is unknown, and only the near side has been ranged

BODY = np.dtype(
    [
        ("imm", FILTER),
        ("stamp", float),
        ("accepted_at", float),
        ("rejected_since", float),  # NaN while measurements agree
        ("measurements", np.int64),
        ("size", float, 2),
        ("whole", np.int64, 2),  # how often each of width and height was seen uncut
        ("bulge", float),
        ("bulges", np.int64),
        ("axes", float, (3, 3)),  # of the last measurement accepted
        ("bias_var", float, 3),  # along them
    ]
)
ESTIMATE = np.dtype([("state", float, STATE), ("cov", float, (STATE, STATE)), ("size", float, 2)])


class Filters:
    def __init__(self) -> None:
        self.acceleration_var = (0.0, 0.0)  # of the steady and the manoeuvring model; set it before any update
        self._rows: dict[int, int] = {}  # by id
        self._bodies = np.zeros(0, BODY)
        self._levels = np.zeros((FROM_COVARIANCE + 1, 3))  # the scene's noise, for each source and axis
        self._spare = np.zeros(1, FILTER)

    def __len__(self) -> int:
        return len(self._rows)

    def update(self, ids: Ints, detection_index: Ints, measurements: Records, stamp: float) -> Records:
        """An ESTIMATE for each track. Its state is x, y, z and their rates, or NaN where it is not known."""
        if (stale := self._bodies["stamp"] < stamp - MAX_UNSEEN_S).any():
            kept = [number for number, gone in zip(self._rows, stale.tolist(), strict=True) if not gone]
            self._rows, self._bodies = {number: row for row, number in enumerate(kept)}, self._bodies[~stale]
        rows = np.array([self._rows.setdefault(number, len(self._rows)) for number in ids.tolist()], np.int64)
        if len(self._rows) > len(self._bodies):
            known, self._bodies = self._bodies, np.zeros(len(self._rows), BODY)
            self._bodies[: len(known)] = known
        return self._estimates(self._bodies, rows, measurements, np.array(detection_index, np.int64), stamp)

    def predict(self, ids: Ints, stamp: float) -> Records:
        """As `update` with no measurements, changing nothing."""
        bodies, rows = np.zeros(len(ids), BODY), np.array([self._rows.get(each, -1) for each in ids.tolist()], int)
        bodies[rows >= 0] = self._bodies[rows[rows >= 0]]
        unseen = np.full(len(ids), -1, np.int64)
        return self._estimates(bodies, np.arange(len(ids)), np.zeros(0, MEASUREMENT), unseen, stamp)

    def _estimates(self, bodies: Records, rows: Ints, measurements: Records, seen: Ints, stamp: float) -> Records:
        estimates = np.zeros(len(rows), ESTIMATE)
        estimates["state"] = estimates["cov"] = np.nan
        _update(
            bodies, rows, measurements, seen, float(stamp), self._levels, self.acceleration_var, self._spare, estimates
        )
        return estimates


@kernel
def _update(
    bodies: Records,
    rows: Ints,
    measurements: Records,
    seen: Ints,
    stamp: float,
    levels: Floats,
    acceleration_var: Pair,
    spare: Records,
    estimates: Records,
) -> None:
    for track in range(len(rows)):
        body, estimate = bodies[rows[track]], estimates[track]
        if stamp - body.accepted_at > MAX_UNSEEN_S:
            body.measurements = 0
        if body.measurements:
            predict(body.imm, spare[0], stamp - body.stamp, acceleration_var, 1.0)
        body.stamp = stamp
        if seen[track] >= 0 and not math.isnan(measurements[seen[track]].distance[0]):
            _observe(body, measurements[seen[track]], levels[measurements[seen[track]].source], estimate)
        if body.measurements:
            _describe(body, estimate)


@kernel
def _observe(body: Record, measurement: Record, levels: Floats, estimate: Record) -> None:
    """Take the first distance that fits. Only a clear one, with no rejection before it, may be a sudden move."""
    place, noise_var = np.empty(3), np.empty(3)
    _rate(measurement, levels, noise_var)
    if body.measurements:
        merge(body.imm, body.imm.weight, estimate.state, estimate.cov)
        trusted = measurement.clear and math.isnan(body.rejected_since)
        for choice in range(2):
            distance = measurement.distance[choice]
            _place(body, measurement, distance, place)
            merged = _mahalanobis(estimate.state, estimate.cov, place, measurement.axes, noise_var)
            sudden = _mahalanobis(
                body.imm.mean[MANOEUVRING], body.imm.cov[MANOEUVRING], place, measurement.axes, noise_var
            )
            if merged < GATE or (trusted and choice == 0 and sudden < 2 * GATE):
                if trusted and body.measurements >= SETTLED:
                    _learn_noise(estimate, place, measurement, noise_var, levels)
                _learn_shape(body, measurement, distance, choice == 0)
                _place(body, measurement, distance, place)
                correct(body.imm, place.reshape(1, 3), measurement.axes, noise_var)
                return
        if math.isnan(body.rejected_since):
            body.rejected_since = body.stamp
        if body.measurements >= SETTLED and not (
            measurement.clear and body.stamp - body.rejected_since >= MAX_REJECTION_S
        ):
            return
    body.measurements = body.bulges = body.whole[0] = body.whole[1] = 0
    body.bulge = body.size[0] = body.size[1] = 0.0
    _learn_shape(body, measurement, measurement.distance[0], True)
    _place(body, measurement, measurement.distance[0], place)
    start(body.imm, place, measurement.axes, noise_var)


@kernel
def _rate(measurement: Record, levels: Floats, noise_var: Floats) -> None:
    for axis in range(3):
        noise_var[axis] = measurement.noise_var[axis] * math.exp(levels[axis])
        side = axis % 2  # with a side missing, what shows is also nearer or further than the whole
        if measurement.cut[side]:
            noise_var[axis] += (CUT_NOISE * measurement.extent[side] * measurement.distance[0]) ** 2


@kernel
def _place(body: Record, measurement: Record, distance: float, place: Floats) -> None:
    """The object's centre: behind the surface that was ranged, and towards any part that the image cuts off."""
    distance += body.bulge if measurement.source == FROM_DEPTH else 0.0
    for i in range(3):
        place[i] = measurement.origin[i] + distance * measurement.ray[i]
        for axis in range(2):
            if abs(measurement.cut[axis]) == 1:
                hidden = max(body.size[axis] - measurement.extent[axis] * distance, 0.0)
                place[i] += measurement.cut[axis] * hidden / 2 * measurement.axes[axis, i]


@kernel
def _mahalanobis(mean: Floats, cov: Floats, place: Floats, axes: Floats, noise_var: Floats) -> float:
    """The squared distance."""
    total = 0.0
    for axis in range(3):
        miss, variance = innovation(mean, cov, place, axes[axis])
        total += miss * miss / (variance + noise_var[axis])
    return total


@kernel
def _learn_noise(prediction: Record, place: Floats, measurement: Record, noise_var: Floats, levels: Floats) -> None:
    """Nudge each axis's noise until innovations are as large as predicted. The cap keeps a swerve from counting."""
    for axis in range(0 if measurement.source == FROM_COVARIANCE else 3):
        if not measurement.cut[axis % 2]:
            miss, variance = innovation(prediction.state, prediction.cov, place, measurement.axes[axis])
            step = LEARNING_RATE * (min(miss * miss / (variance + noise_var[axis]), 6.0) - 0.8)
            levels[axis] = min(max(levels[axis] + step, NOISE_LEVELS[0]), NOISE_LEVELS[1])


@kernel
def _learn_shape(body: Record, measurement: Record, distance: float, likeliest: bool) -> None:
    """Accept a measurement. What it changes of the shape moves the centre, and must not be taken for motion."""
    body.accepted_at, body.rejected_since = body.stamp, math.nan
    body.measurements += 1
    if likeliest and measurement.clear and not measurement.cut[0] and not math.isnan(measurement.bulge):
        body.bulges += 1
        radius = min(measurement.extent[0], measurement.extent[1]) * distance / 2
        step = (min(max(measurement.bulge, -radius), 1.5 * radius) - body.bulge) / min(body.bulges, SHAPE_MEMORY)
        body.bulge += step
        shift(body.imm, measurement.ray, step)
    for axis in range(2):
        step = measurement.extent[axis] * (distance + body.bulge) - body.size[axis]
        if measurement.cut[axis]:
            step = max(step, 0.0) if not body.whole[axis] else 0.0
            shift(
                body.imm, measurement.axes[axis], step / 2 * (measurement.cut[axis] if measurement.cut[axis] < 2 else 0)
            )
        else:
            body.whole[axis] += 1
            step /= min(body.whole[axis], SHAPE_MEMORY)
        body.size[axis] += step
    _note_bias(body, measurement, distance)


@kernel
def _note_bias(body: Record, measurement: Record, distance: float) -> None:
    for axis in range(3):
        for i in range(3):
            body.axes[axis, i] = measurement.axes[axis, i]
    for axis in range(2):
        share = OUTLINE_BIAS if body.whole[axis] or measurement.source > FROM_GROUND else 0.5
        body.bias_var[axis] = (share * body.size[axis]) ** 2 + (AIM_BIAS * distance) ** 2
    back = BACK_BIAS * math.sqrt(1 + 4 / body.bulges) if body.bulges else UNSHAPED_BIAS
    thickness = min(body.size[0], body.size[1]) if measurement.source <= FROM_GROUND else 0.0
    body.bias_var[2] = (back * thickness) ** 2 + (SCALE_BIAS * distance) ** 2
    for axis in range(3):
        body.bias_var[axis] += (PERSPECTIVE_BIAS * thickness**2 / distance) ** 2
        if measurement.source == FROM_COVARIANCE:
            body.bias_var[axis] = 0.0


@kernel
def _describe(body: Record, estimate: Record) -> None:
    merge(body.imm, body.imm.weight, estimate.state, estimate.cov)
    estimate.size[0], estimate.size[1] = body.size[0], body.size[1]
    for i in range(3):
        for j in range(3):
            for axis in range(3):
                estimate.cov[i, j] += body.axes[axis, i] * body.axes[axis, j] * body.bias_var[axis]
