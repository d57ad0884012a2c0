"""Learns from the innovations how noisy the detector is and how erratic the objects are."""

import numpy as np

from g2mot_ros.core.arrays import Record
from g2mot_ros.core.kernels import kernel

LARGEST_SURPRISE = 3.0  # standard deviations
LARGEST_STEP = 0.7
DRIFT_RATE = 0.25
PROCESS_RANGE, ACCELERATION_RANGE, FIRST_SPEED_RANGE, NOISIEST = (-4.6, 6.0), (-2.0, 2.0), (-2.0, 8.0), 3.0
FIRST_SPEED_RATE = 0.075
RESIDUALS_KEPT = 0.999

LEVELS = np.dtype(
    [
        # Log-factors on the settings' variances, for each axis.
        ("process", float, 4),
        ("acceleration", float, 4),  # on top of `process`
        ("measurement", float, 4),
        ("first_speed", float),
        ("lessons", float),
        # The present frame's gradients of those.
        ("votes", float),
        ("for_process", float, 4),
        ("for_acceleration", float, 4),
        ("for_measurement", float, 4),
        # A regression of each innovation on the residual before it.
        ("carried", float, 4),
        ("left", float, 4),
    ]
)


@kernel
def note_innovation(levels: Record, modes: Record, axis: int, error: float, box_var: float, noise_var: float) -> None:
    """Large innovations raise both noises. One that repeats the last blames the motion, and a long run acceleration."""
    deviation = (box_var + noise_var) ** 0.5
    surprise, gain = min(max(error / deviation, -LARGEST_SURPRISE), LARGEST_SURPRISE), box_var / deviation**2
    excess, persistence = surprise**2 - 1, 2 * surprise * modes.surprise[axis]
    levels.for_process[axis] += excess * gain + persistence * (1 - gain)
    levels.for_measurement[axis] += (excess - persistence) * (1 - gain)
    levels.for_acceleration[axis] += surprise * modes.drift[axis]
    modes.drift[axis] += DRIFT_RATE * (modes.surprise[axis] - modes.drift[axis])
    modes.surprise[axis] = surprise

    residual = modes.residual[axis]
    weight = residual / (noise_var + residual**2 / 4)
    levels.carried[axis] = RESIDUALS_KEPT * levels.carried[axis] + weight * surprise * deviation
    levels.left[axis] = RESIDUALS_KEPT * levels.left[axis] + weight * residual


@kernel
def note_second_sighting(levels: Record, squared_surprise: float) -> None:
    step = FIRST_SPEED_RATE * (min(squared_surprise, 6.0) - 1)
    levels.first_speed = min(max(levels.first_speed + step, FIRST_SPEED_RANGE[0]), FIRST_SPEED_RANGE[1])


@kernel
def learn(levels: Record, rules: Record) -> None:
    """One step along the frame's gradients; the first steps are longer."""
    if not levels.votes:
        return
    levels.lessons += 1
    rate = rules.learning_rate * (1 + 60 / (3 + levels.lessons)) / (levels.votes + 3)
    for axis in range(4):
        levels.process[axis] = _stepped(levels.process[axis], rate * levels.for_process[axis], PROCESS_RANGE)
        step = rate * rules.acceleration_learning * levels.for_acceleration[axis]
        levels.acceleration[axis] = _stepped(levels.acceleration[axis], step, ACCELERATION_RANGE)
        # Smooth detections look noiseless until the first occlusion, so the setting is also the floor.
        step = rate * levels.for_measurement[axis]
        levels.measurement[axis] = _stepped(levels.measurement[axis], step, (0.0, NOISIEST))
        levels.for_process[axis] = levels.for_acceleration[axis] = levels.for_measurement[axis] = 0.0
    levels.votes = 0.0


@kernel
def _stepped(level: float, step: float, bounds: tuple[float, float]) -> float:
    return min(max(level + min(step, LARGEST_STEP), bounds[0]), bounds[1])


@kernel
def lag(levels: Record, axis: int) -> float:
    """The share of a residual that turns out to be real movement rather than the detector's noise."""
    return float((levels.carried[axis] + 1) / (levels.left[axis] + 1))
