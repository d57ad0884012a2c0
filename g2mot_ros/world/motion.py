"""Moves the objects forward in time, and fuses any sensor's measurement, all through the one 3D filter."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.table import Memory
from g2mot_ros.world import imm
from g2mot_ros.world.state import EXPECTED, ROWS, UNMEASURED

TAIL = 4.0  # degrees of freedom of the errors' Student-t distribution
DOUBT_NOISE, LEAST_PROBABILITY = 2.0, 1e-3  # how far a match that may be wrong is discounted
SURE = 0.2  # the most doubt of a match that teaches anything
YAW_VAR_PER_S = 0.15
MANY_BOXES = 40
NEGLIGIBLE_WEIGHT = 1e-3  # of a model
NOISE_PER_TRUST, LEAST_TRUST = 0.5, -4.0
UPWARD, ON_FLOOR = 0.03, 1e-4  # shares of the process noise in z
USUAL_LENGTH_M = 1.0  # a longer object may be that much faster, along its heading
TURN_NOISE = 0.05  # of a sensor's pose, as a share of its turn
NOISE_LEVELS, NOISE_RATE, USUAL_NIS = (-4.0, 3.0), 0.015, 0.8
OUTLIER = 4.0  # squared standard deviations; a worse one teaches no more about the noise
FIRST_ROUND_SPEED_SHARE = 0.1  # of the variance: a camera's first range is too vague to allow for great speeds


@kernel
def _speed_scale(body: Record) -> float:
    return float(max(body.size[0] / USUAL_LENGTH_M, 1.0)) if body.is_cuboid else 1.0


@kernel
def _acceleration_var(body: Record, settings: Record) -> imm.Pair:
    """Of the steady and the manoeuvring model."""
    scale = _speed_scale(body)
    return settings.steady_acceleration * scale**2, settings.manoeuvre_acceleration * scale


@kernel
def advance(body: Record, spare: Record, settings: Record, interval_s: float) -> None:
    upward = UPWARD if math.isnan(body.floor_z) else ON_FLOOR
    imm.predict(body.imm, spare, interval_s, _acceleration_var(body, settings), upward)
    body.yaw_var += YAW_VAR_PER_S * interval_s / _speed_scale(body)
    summarise(body)
    imm.copy(body.imm, body.prior)
    body.frames, body.doubt = 0, 0.0
    for i in range(3):
        body.origin[i], body.pull[i] = body.mean[i], 0.0
        for j in range(3):
            body.information[i, j] = 0.0


@kernel
def summarise(body: Record) -> None:
    imm.merge(body.imm, body.imm.weight, body.mean, body.cov)
    if not math.isnan(body.floor_z):
        body.size[2] = max(2 * (body.mean[2] - body.floor_z), body.size[0] / 10)


@pinned
def advance_all(bodies: Records, packed: Single, interval_s: float) -> None:
    spare = np.empty(1, imm.FILTER)
    for body in bodies:
        advance(body, spare[0], packed[0], interval_s)


@pinned
def extrapolate_all(bodies: Records, interval_s: float) -> None:
    """Retrodiction: a late frame is fused with the tracks as they were at its stamp, and they are then moved back."""
    for body in bodies:
        imm.extrapolate(body.imm, interval_s)
        summarise(body)


@kernel
def start(body: Record, place: Floats, axes: Floats, noise_var: Floats) -> None:
    """An elongated box moves along its heading, as a vehicle does, and nothing moves up or down as fast."""
    imm.start(body.imm, place, axes, noise_var)
    heading = math.cos(body.yaw), math.sin(body.yaw)
    length = _speed_scale(body)
    aspect = max(body.size[0] / body.size[1], 1.0)
    for model in (imm.STEADY, imm.MANOEUVRING):
        cov = body.imm.cov[model]
        along = imm.FIRST_SPEED[model] ** 2 * (
            length**2 if model == imm.STEADY else length / 2 if body.is_cuboid else FIRST_ROUND_SPEED_SHARE
        )
        across = along / (aspect * length) ** 2
        for i in range(2):
            for j in range(2):
                cov[3 + i, 3 + j] = (along - across) * heading[i] * heading[j] + across * (i == j)
        cov[5, 5] = across * (UPWARD if math.isnan(body.floor_z) else 0.0)
    summarise(body)


@kernel
def expectations(bodies: Records, sensor: Record, settings: Record, lag_s: float) -> Records:
    """EXPECTED rows, of bodies that are at the sensor's stamp. An error of its pose moves them all."""
    expected = np.zeros(len(bodies), EXPECTED)
    for row, body in enumerate(bodies):
        each, squared = expected[row], 0.0
        for axis in range(3):
            each.lag_m[axis] = body.mean[3 + axis] * lag_s
            each.at[axis] = body.mean[axis]
            squared += (each.at[axis] - sensor.pose[axis, 3]) ** 2
        steady, manoeuvring = _acceleration_var(body, settings)
        acceleration_var = body.imm.weight[imm.STEADY] * steady + body.imm.weight[imm.MANOEUVRING] * manoeuvring
        each.distance, each.lag_var = math.sqrt(squared), acceleration_var * lag_s**3 / 3
        if sensor.travel_m or sensor.turn:
            slip = (settings.pose_noise * sensor.travel_m) ** 2 + (TURN_NOISE * sensor.turn) ** 2 * squared
            for axis in range(3):
                body.cov[axis, axis] += slip
                for model in range(imm.MODELS):
                    body.imm.cov[model, axis, axis] += slip
    return expected


@kernel
def learning_share(boxes: int) -> float:
    """All of a frame's boxes teach from one expectation, so a crowd at the full rate would overshoot."""
    return min(MANY_BOXES / boxes, 1.0)


@kernel
def noise_factor(extra_trust: float) -> float:
    """On the variance of a box whose log-odds are this far above the usual."""
    return math.exp(-NOISE_PER_TRUST * max(extra_trust, LEAST_TRUST))


@kernel
def log_likelihood(body: Record, expected: Record, measured: Record, scratch: Floats) -> float:
    """Of a detection under the mixture of the models, with Student-t errors. `scratch` is (5, 3)."""
    total = 0.0
    for model in range(imm.MODELS):
        if body.imm.weight[model] > NEGLIGIBLE_WEIGHT:
            spread, tails = _fit(body.imm.mean[model], body.imm.cov[model], expected, measured, scratch)
            total += body.imm.weight[model] / math.sqrt(spread) * tails ** (-(TAIL + 1) / 2)
    return math.log(total + 1e-300)


@kernel
def _fit(mean: Floats, prior: Floats, expected: Record, measured: Record, scratch: Floats) -> tuple[float, float]:
    """Fuse the rows in turn into a copy of the position. Returns the products of their variances and tail factors."""
    cov, offset, gain, spread, tails = scratch[:3], scratch[3], scratch[4], 1.0, 1.0
    for i in range(3):
        offset[i] = mean[i] - expected.at[i]
        for j in range(3):
            cov[i, j] = prior[i, j] + expected.lag_var * (i == j)
    for row in range(ROWS):
        noise_var = expected.var[row] * measured.noise[row]
        if noise_var < UNMEASURED:
            axis, miss, variance = expected.axis[row], measured.value[row] - expected.value[row], 0.0
            for i in range(3):
                gain[i] = cov[i, 0] * axis[0] + cov[i, 1] * axis[1] + cov[i, 2] * axis[2]
                miss, variance = miss - axis[i] * offset[i], variance + axis[i] * gain[i]
            excess = miss * miss / (variance + noise_var) / TAIL
            spread, tails = spread * (variance + noise_var) / expected.unit[row] ** 2, tails * (1 + excess)
            inverse = 1 / (variance + noise_var * (1 + excess))
            for i in range(3):
                offset[i] += gain[i] * miss * inverse
                for j in range(3):
                    cov[i, j] -= gain[i] * gain[j] * inverse
    return spread, tails


@pinned
def correct_all(memory: Memory, sensors: Single, expected: Records, measured: Records) -> None:
    tracks, bodies, _ = memory
    places, axes, noise_var = np.empty((ROWS, 3)), np.empty((ROWS, 3)), np.empty(ROWS)
    for row, track in enumerate(tracks):
        if track.detection != NONE:
            body, own, seen = bodies[row], expected[row], measured[track.detection]
            if track.confirmed and track.doubt < SURE:
                _learn_noise(sensors[0], body, own, seen, NOISE_RATE * learning_share(len(measured)))
            correct(body, own, seen, track.doubt, places, axes, noise_var)


@kernel
def correct(
    body: Record,
    expected: Record,
    measured: Record,
    doubt: float,
    places: Floats,
    axes: Floats,
    noise_var: Floats,
) -> None:
    """A row that fits badly, or a match that may be wrong, counts for less. The three arrays are to work in."""
    count = 0
    for row in range(ROWS):
        axis = expected.axis[row]
        length = math.sqrt(axis[0] ** 2 + axis[1] ** 2 + axis[2] ** 2)
        own_var = expected.var[row] * measured.noise[row] / length**2 + expected.lag_var
        if own_var < UNMEASURED:
            miss = (measured.value[row] - expected.value[row]) / length
            for i in range(3):
                axes[count, i] = axis[i] / length
                places[count, i] = expected.at[i] + miss * axes[count, i]
            _, variance = imm.innovation(body.mean, body.cov, places[count], axes[count])
            outlier = max((TAIL + miss**2 / (variance + own_var)) / (TAIL + 1), 1.0)
            noise_var[count] = own_var * outlier + (own_var + variance) * DOUBT_NOISE * doubt / max(
                1 - doubt, LEAST_PROBABILITY
            )
            _add_information(body, places[count], expected.lag_m, axes[count], own_var * outlier)
            count += 1
    body.frames, body.doubt = body.frames + 1, max(body.doubt, doubt)
    imm.correct(body.imm, places[:count], axes[:count], noise_var[:count])
    summarise(body)


@kernel
def _add_information(body: Record, place: Floats, lag_m: Floats, axis: Floats, noise_var: float) -> None:
    offset = 0.0
    for i in range(3):
        offset += axis[i] * (place[i] + lag_m[i] - body.origin[i])
    for i in range(3):
        body.pull[i] += axis[i] * offset / noise_var
        for j in range(3):
            body.information[i, j] += axis[i] * axis[j] / noise_var


@kernel
def _learn_noise(sensor: Record, body: Record, expected: Record, measured: Record, rate: float) -> None:
    """Nudge each row's noise until innovations are as large as predicted, as far as they are the sensor's doing."""
    for row in range(ROWS):
        noise_var = expected.var[row] * measured.noise[row]
        if noise_var < UNMEASURED:
            _, variance = imm.innovation(body.mean, body.cov, body.mean, expected.axis[row])
            squared = (measured.value[row] - expected.value[row]) ** 2 / (variance + noise_var)
            step = rate * (min(squared, OUTLIER) - USUAL_NIS) * noise_var / (variance + noise_var)
            sensor.noise[row] = min(max(sensor.noise[row] + step, NOISE_LEVELS[0]), NOISE_LEVELS[1])
