"""Two filters for each track, a calm one and an agile one, as interacting multiple models.

Their axes are those of `geometry.footed`. Noise is in box sizes and seconds.
"""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Record
from g2mot_ros.core.geometry import FOOTING, Four, put
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.odds import chance
from g2mot_ros.motion.axes import AXES_COLUMNS, advance, measure
from g2mot_ros.motion.pace import PACE

FIRST_SPEED_VAR = (0.3, 2.5)  # of each mode, as a share of the whole

AXES = np.dtype(AXES_COLUMNS)
MODES = np.dtype(
    [
        ("calm", AXES),
        ("agile", AXES),
        ("agility", float),  # the probability of the agile mode
        ("restlessness", float),  # this track's own log-factor on the process noise
        ("surprise", float, 4),  # the last innovation, in standard deviations
        ("drift", float, 4),  # the mean of those before it
        ("residual", float, 4),  # the last detection less the estimate that it led to
        ("pace", PACE),
        ("leapt", bool),  # matched in this frame from far outside its prediction
    ],
    align=True,
)
# What one interval does to one axis. The noises are for a box of size 1, and each mode has its factor on them.
STEP = np.dtype([(name, float) for name in ("reach", "kept", "value_var", "cross_var", "speed_var", "calm", "agile")])


@kernel
def squared_scale(box: Floats) -> Four:
    """For each axis, between the side along it and the box's mean side."""
    side = math.sqrt(box[2] * box[3])
    return box[2] * side, box[3] * side, box[2] * side, box[3] * side


@kernel
def publish(modes: Record, track: Record) -> None:
    """The two modes as one Gaussian."""
    calm, agile, agility = modes.calm, modes.agile, modes.agility
    for axis in range(4):
        apart = agile.value[axis] - calm.value[axis]
        track.box[axis] = calm.value[axis] + agility * apart
        calm_var = calm.value_var[axis] + agility * apart**2
        track.box_var[axis] = (1 - agility) * calm_var + agility * agile.value_var[axis]
    track.box[1] -= FOOTING * track.box[3]


@kernel
def interact(modes: Record, to_agile: float, to_calm: float) -> None:
    """Let the track change mode with these probabilities, and start each filter from the mixture that leads to it."""
    calm, agile = modes.calm, modes.agile
    roused, calmed = (1 - modes.agility) * to_agile, modes.agility * to_calm
    modes.agility = min(max(modes.agility + roused - calmed, 1e-9), 1 - 1e-9)
    into_calm, into_agile = calmed / (1 - modes.agility), roused / modes.agility
    for axis in range(4):
        gaps = (
            agile.value[axis] - calm.value[axis],
            agile.speed[axis] - calm.speed[axis],
            agile.value_var[axis] - calm.value_var[axis],
            agile.cross_var[axis] - calm.cross_var[axis],
            agile.speed_var[axis] - calm.speed_var[axis],
        )
        _lean(calm, axis, gaps, into_calm)
        _lean(agile, axis, gaps, -into_agile)


@kernel
def _lean(axes: Record, axis: int, gaps: tuple[float, float, float, float, float], share: float) -> None:
    value, speed, value_var, cross_var, speed_var = gaps
    spread = abs(share) * (1 - abs(share))
    axes.value[axis] += share * value
    axes.speed[axis] += share * speed
    axes.value_var[axis] += share * value_var + spread * value**2
    axes.cross_var[axis] += share * cross_var + spread * value * speed
    axes.speed_var[axis] += share * speed_var + spread * speed**2


@kernel
def step_mode(axes: Record, axis: int, step: Record, level: float) -> None:
    smallest = axes.value[axis] / 2
    advance(axes, axis, step.reach, step.kept, (level * step.value_var, level * step.cross_var, level * step.speed_var))
    if axis >= 2:
        axes.value[axis] = max(axes.value[axis], smallest)


@kernel
def measure_modes(modes: Record, measured: Four, noise_var: Floats, belief: float, decisiveness: float) -> None:
    """Correct both filters, and favour the one that foresaw the measurement better."""
    calm, agile = modes.calm, modes.agile
    misfit, vagueness = 0.0, 1.0  # both of the calm mode against the agile one
    for axis in range(4):
        calm_var, agile_var = calm.value_var[axis] + noise_var[axis], agile.value_var[axis] + noise_var[axis]
        misfit += (measured[axis] - calm.value[axis]) ** 2 / calm_var
        misfit -= (measured[axis] - agile.value[axis]) ** 2 / agile_var
        vagueness *= calm_var / agile_var
        measure(calm, axis, measured[axis], noise_var[axis], belief)
        measure(agile, axis, measured[axis], noise_var[axis], belief)
    for_agile = chance(min(max(decisiveness * belief * (misfit + math.log(vagueness)) / 2, -30.0), 30.0))
    weight = modes.agility * for_agile
    modes.agility = weight / (weight + (1 - modes.agility) * (1 - for_agile))


@kernel
def start_modes(modes: Record, value: Four, value_var: Floats, speed_var: Four, agility: float) -> None:
    modes.agility = agility
    for mode, axes in enumerate((modes.calm, modes.agile)):
        put(axes.value, value)
        for axis in range(4):
            axes.value_var[axis] = value_var[axis]
            axes.speed_var[axis] = speed_var[axis] * (FIRST_SPEED_VAR[mode] if axis < 2 else 1.0)
