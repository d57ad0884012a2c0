"""One object's position and velocity: an IMM of a standing, a steady and a manoeuvring model.

One constant-velocity filter cannot both read zero for a chair and follow a person who sets off. Noise is long and thin
along the line of sight, so each model has a full covariance, and takes a measurement one independent axis at a time.
"""

import math
from typing import TypeAlias

import numpy as np

from g2mot_ros.core.arrays import Floats, Record
from g2mot_ros.core.kernels import kernel

STANDING, STEADY, MANOEUVRING = range(3)
MODELS, STATE = 3, 6
STANDING_ACCELERATION_VAR = 1e-5  # m^2/s^3, of white noise
FIRST_SPEED = (0.003, 1.5, 10.0)  # m/s
FIRST_WEIGHT = (0.45, 0.45, 0.1)
CHANGES_PER_S = (0.08, 0.15, 1.5)  # out of each model, and equally into the other two
STANDING_WANDER_VAR = 2e-5  # m^2/s
LEAST_WEIGHT = 1e-12

Pair: TypeAlias = tuple[float, float]
FILTER = np.dtype([("weight", float, MODELS), ("mean", float, (MODELS, STATE)), ("cov", float, (MODELS, STATE, STATE))])


@kernel
def start(imm: Record, place: Floats, axes: Floats, noise_var: Floats) -> None:
    for model in range(MODELS):
        mean, cov = imm.mean[model], imm.cov[model]
        imm.weight[model] = FIRST_WEIGHT[model]
        for i in range(STATE):
            mean[i] = place[i] if i < 3 else 0.0
            for j in range(STATE):
                cov[i, j] = FIRST_SPEED[model] ** 2 if i == j and i >= 3 else 0.0
                for axis in range(3 if i < 3 and j < 3 else 0):
                    cov[i, j] += axes[axis, i] * axes[axis, j] * noise_var[axis]


@kernel
def merge(imm: Record, weights: Floats, mean: Floats, cov: Floats) -> None:
    """Write the mean and covariance of this mixture of the models."""
    means, covs = imm.mean, imm.cov
    for i in range(STATE):
        mean[i] = weights[0] * means[0, i] + weights[1] * means[1, i] + weights[2] * means[2, i]
    for i in range(STATE):
        for j in range(STATE):
            total = 0.0
            for model in range(MODELS):
                total += weights[model] * (
                    covs[model, i, j] + (means[model, i] - mean[i]) * (means[model, j] - mean[j])
                )
            cov[i, j] = total


@kernel
def predict(imm: Record, spare: Record, interval_s: float, acceleration_var: Pair, upward: float) -> None:
    """`spare` is a FILTER to work in. The variances are the moving models', and z has this share of them."""
    copy(imm, spare)
    shares = np.empty(MODELS)
    for model in range(MODELS):
        for origin in range(MODELS):
            stays = math.exp(-CHANGES_PER_S[origin] * interval_s)
            shares[origin] = spare.weight[origin] * (stays if origin == model else (1 - stays) / 2)
        weight = imm.weight[model] = shares[0] + shares[1] + shares[2]
        for origin in range(MODELS):
            shares[origin] /= weight
        merge(spare, shares, imm.mean[model], imm.cov[model])
        if model == STANDING:
            _stand(imm.mean[model], imm.cov[model], interval_s)
        _move(
            imm.mean[model], imm.cov[model], (STANDING_ACCELERATION_VAR, *acceleration_var)[model], upward, interval_s
        )


@kernel
def innovation(mean: Floats, cov: Floats, place: Floats, axis: Floats) -> tuple[float, float]:
    """How far a place is from the mean along an axis, and the mean's variance along it."""
    miss = variance = 0.0
    for i in range(3):
        miss += axis[i] * (place[i] - mean[i])
        for j in range(3):
            variance += axis[i] * cov[i, j] * axis[j]
    return miss, max(variance, 0.0)


@kernel
def correct(imm: Record, places: Floats, axes: Floats, noise_var: Floats) -> float:
    """Each row is an independent measurement, of how far the position lies along its axis from its place.

    One place may serve all the axes. Returns their log-likelihood, less a constant.
    """
    scores, gain, best = np.empty(MODELS), np.empty(STATE), -math.inf
    for model in range(MODELS):
        mean, cov = imm.mean[model], imm.cov[model]
        scores[model] = math.log(imm.weight[model])
        for axis in range(len(axes)):
            miss, variance = innovation(mean, cov, places[axis % len(places)], axes[axis])
            variance += noise_var[axis]
            scores[model] -= (miss * miss / variance + math.log(variance)) / 2
            for i in range(STATE):
                gain[i] = (cov[i, 0] * axes[axis, 0] + cov[i, 1] * axes[axis, 1] + cov[i, 2] * axes[axis, 2]) / variance
            for i in range(STATE):
                mean[i] += gain[i] * miss
                for j in range(STATE):
                    cov[i, j] -= gain[i] * gain[j] * variance
        best = max(best, scores[model])
    for model in range(MODELS):
        scores[model] = max(math.exp(scores[model] - best), LEAST_WEIGHT)
    for model in range(MODELS):
        imm.weight[model] = scores[model] / (scores[0] + scores[1] + scores[2])
    return best + math.log(scores[0] + scores[1] + scores[2])


@kernel
def shift(imm: Record, axis: Floats, metres: float) -> None:
    """Move the position alone, as when more is learnt of where in the object its centre lies."""
    for model in range(MODELS):
        for i in range(3):
            imm.mean[model, i] += axis[i] * metres


@kernel
def extrapolate(imm: Record, interval_s: float) -> None:
    """Move each model forwards or back without process noise, so that the opposite interval undoes it."""
    for model in range(MODELS):
        _move(imm.mean[model], imm.cov[model], 0.0, 0.0, interval_s)


@kernel
def copy(source: Record, target: Record) -> None:
    for model in range(MODELS):
        target.weight[model] = source.weight[model]
        for i in range(STATE):
            target.mean[model, i] = source.mean[model, i]
            for j in range(STATE):
                target.cov[model, i, j] = source.cov[model, i, j]


@kernel
def _stand(mean: Floats, cov: Floats, interval_s: float) -> None:
    for i in range(3, STATE):
        mean[i] = 0.0
        for j in range(STATE):
            cov[i, j] = cov[j, i] = 0.0
        cov[i, i] = FIRST_SPEED[STANDING] ** 2
        cov[i - 3, i - 3] += STANDING_WANDER_VAR * interval_s


@kernel
def _move(mean: Floats, cov: Floats, level_var: float, upward: float, interval_s: float) -> None:
    for i in range(3):
        mean[i] += interval_s * mean[i + 3]
        for j in range(STATE):
            cov[i, j] += interval_s * cov[i + 3, j]
    for i in range(3):
        for j in range(STATE):
            cov[j, i] += interval_s * cov[j, i + 3]
        acceleration_var = level_var * (upward if i == 2 else 1.0)
        cov[i, i] += acceleration_var * interval_s**3 / 3
        cov[i, i + 3] += acceleration_var * interval_s**2 / 2
        cov[i + 3, i] += acceleration_var * interval_s**2 / 2
        cov[i + 3, i + 3] += acceleration_var * interval_s
