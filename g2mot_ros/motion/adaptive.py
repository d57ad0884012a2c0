"""The default motion model, which learns its noise while it runs."""

import math
from functools import partial

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Record, Records, Single
from g2mot_ros.core.assignment import assign
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.geometry import Four, difference, footed, four, put
from g2mot_ros.core.kernels import kernel, packed, pinned, single
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import Layout, Memory, TrackTable
from g2mot_ros.motion.axes import move
from g2mot_ros.motion.box_camera import SHAKE, camera_shift
from g2mot_ros.motion.calibration import LEVELS, lag, learn, note_innovation, note_second_sighting
from g2mot_ros.motion.camera import follow_camera
from g2mot_ros.motion.leaps import STRAYS, count_strays, leaps, reopen
from g2mot_ros.motion.modes import MODES, STEP, interact, measure_modes, publish, squared_scale, start_modes, step_mode
from g2mot_ros.motion.pace import note_pace

LAG_WEIGHT = 0.73  # a detector's errors also persist, so not all of the measured lag is the filter's
USUAL_TRUST = 2.0  # a detection with these log-odds has the settings' noise
OWN_NOISE_S, OWN_NOISE_MEMORY_S = 0.27, 3.0

SCENE = np.dtype([("levels", LEVELS), ("shake", SHAKE), ("strays", STRAYS)])
LAYOUT = Layout("g2mot.adaptive", MODES, partial(single, SCENE))


class AdaptiveSettings(Settings):
    centre_noise: float = setting(
        0.043, "The least noise of a detection's centre", unit="box sizes", low=0.005, high=0.3
    )
    size_noise: float = setting(0.093, "The same for its size", unit="box sizes", low=0.005, high=0.5)
    weak_noise: float = setting(
        0.44, "Log-variance added for each log-odds of trust that a detection lacks", low=0, high=1
    )
    centre_wander: float = setting(
        0.11, "First guess of the centre's random walk", unit="box sizes/s^0.5", low=0.005, high=2
    )
    size_wander: float = setting(0.059, "The same for the size", unit="box sizes/s^0.5", low=0.005, high=2)
    centre_acceleration: float = setting(
        0.36, "First guess of the speed's random walk", unit="box sizes/s^1.5", low=0.02, high=10
    )
    size_acceleration: float = setting(0.12, "The same for the size", unit="box sizes/s^1.5", low=0.005, high=2)
    first_speed: float = setting(1.6, "First guess of a newborn's speed", unit="box sizes/s", low=0.1, high=50)
    first_growth: float = setting(0.3, "The same for its size", unit="box sizes/s", low=0.01, high=3)
    speed_memory_s: float = setting(2.5, "How long a speed lasts", unit="s", low=0.2, high=60)
    growth_memory_s: float = setting(0.56, "How long a change of size lasts", unit="s", low=0.1, high=60)
    learning_rate: float = setting(
        0.043, "How fast the noise levels are learnt; 0 keeps the first guesses", low=0, high=0.2
    )
    acceleration_learning: float = setting(4.2, "The factor on that rate for acceleration", low=0, high=20)
    own_noise: float = setting(0.55, "How far a track's own surprises set its process noise", low=0, high=1.5)
    mode_contrast: float = setting(
        6.1, "The calm mode has the process noise over this, the agile one times its root", low=1, high=100
    )
    size_mode_contrast: float = setting(3.8, "The same for the size", low=1, high=100)
    mode_changes: float = setting(1.2, "How often a track draws its mode anew", unit="1/s", low=0.02, high=10)
    agile_share: float = setting(0.23, "The share of time in the agile mode", low=0.02, high=0.9)
    mode_decisiveness: float = setting(0.46, "The power on the modes' likelihood ratio", low=0.05, high=1)
    caution: float = setting(0.96, "How far a doubtful match's correction is withheld; 0 never", low=0, high=3)
    leap_reward: float = setting(5.5, "The worth of a match far outside the prediction; 0 allows none", low=0, high=12)
    camera: bool = setting(True, "Follow the camera's motion in the images, where there are any")
    camera_share: float = setting(
        0.89, "The share of the boxes' common shift taken as the camera's; 0 none", low=0, high=1
    )
    camera_speed: float = setting(0.17, "The least expected speed of that shift", unit="box sizes/s", low=0.01, high=5)
    pan_evidence: float = setting(2.6, "The log-likelihood that an abrupt pan must gain", low=0, high=30)
    smoothing: float = setting(1.0, "How far the reported box leans from the detection to the filter", low=0, high=1.5)
    smoothing_limit: float = setting(0.08, "Residuals past this are taken for real", unit="box sizes", low=0.01, high=1)


class Adaptive:
    """A calm and an agile filter for each track, with noise learnt from the innovations and the camera followed."""

    Settings = AdaptiveSettings

    def __init__(self, settings: AdaptiveSettings) -> None:
        self._packed = packed(settings, AdaptiveSettings)
        self.uses_images = settings.camera

    def predict(self, table: TrackTable, frame: Frame) -> None:
        if (camera := follow_camera(table, frame, self.uses_images)) is not None:
            _move(table.memory(LAYOUT), camera)
        _predict(table.memory(LAYOUT), self._packed, frame.detections, frame.interval_s)

    def recover(self, table: TrackTable, frame: Frame, matches: Ints) -> Ints:
        memory = table.memory(LAYOUT)
        if (found := _leaps(memory, self._packed, frame.detections, matches)) is None:
            return matches
        recovered = matches.copy()
        assign(table, frame, recovered, *found)
        memory[1]["leapt"] = recovered != matches
        return recovered

    def correct(self, table: TrackTable, frame: Frame) -> None:
        _correct(table.memory(LAYOUT), self._packed, frame.detections, frame.stamp, frame.interval_s)

    def start(self, table: TrackTable, frame: Frame, first: int) -> None:
        _start(table.memory(LAYOUT), self._packed, first)


@kernel
def _move(memory: Memory, camera: Floats) -> None:
    for modes in memory[1]:
        move(modes.calm, camera, (1, 1))
        move(modes.agile, camera, (1, 1))


@pinned
def _predict(memory: Memory, settings: Single, detections: Records, interval_s: float) -> None:
    tracks, all_modes, scene = memory
    levels, rules = scene[0].levels, settings[0]
    _rate_detections(detections, levels, rules)
    steps = _steps(levels, rules, interval_s)
    redrawn = 1 - math.exp(-interval_s * rules.mode_changes)
    for row, track in enumerate(tracks):
        modes, scales = all_modes[row], squared_scale(track.box)
        own = math.exp(rules.own_noise * modes.restlessness)
        interact(modes, redrawn * rules.agile_share, redrawn * (1 - rules.agile_share))
        for axis, step in enumerate(steps):
            step_mode(modes.calm, axis, step, own * scales[axis] * step.calm)
            step_mode(modes.agile, axis, step, own * scales[axis] * step.agile)
        publish(modes, track)
    for axis, shift in enumerate(camera_shift(tracks, detections, scene[0].shake, rules, interval_s)):
        for row, track in enumerate(tracks):
            track.box[axis] += shift
            all_modes[row].calm.value[axis] += shift
            all_modes[row].agile.value[axis] += shift


@kernel
def _rate_detections(detections: Records, levels: Record, rules: Record) -> None:
    centre_var, size_var, learnt = rules.centre_noise**2, rules.size_noise**2, levels.measurement
    x, y, width, height = math.exp(learnt[0]), math.exp(learnt[1]), math.exp(learnt[2]), math.exp(learnt[3])
    noises = centre_var * x, centre_var * y, size_var * width, size_var * height
    for detection in detections:
        weakness = math.exp(rules.weak_noise * (USUAL_TRUST - max(detection.trust, -5.0)))
        for axis, scale in enumerate(squared_scale(detection.box)):
            detection.noise_var[axis] = noises[axis] * weakness * scale


@kernel
def _steps(levels: Record, rules: Record, interval_s: float) -> Records:
    """Each speed decays as an Ornstein-Uhlenbeck process, and each value also wanders by itself."""
    steps: Records = np.empty(4, STEP)
    for axis, step in enumerate(steps):
        centre = axis < 2
        memory_s = rules.speed_memory_s if centre else rules.growth_memory_s
        contrast = rules.mode_contrast if centre else rules.size_mode_contrast
        exposure = interval_s * math.exp(levels.process[axis])
        push = (rules.centre_acceleration if centre else rules.size_acceleration) ** 2 * exposure
        push *= math.exp(levels.acceleration[axis])
        step.kept = math.exp(-interval_s / memory_s)
        step.reach = (1 - step.kept) * memory_s
        step.value_var = (
            push * step.reach**2 / 3 + (rules.centre_wander if centre else rules.size_wander) ** 2 * exposure
        )
        step.cross_var, step.speed_var = push * step.reach / 2, push
        step.calm, step.agile = 1 / contrast, math.sqrt(contrast)
    return steps


@pinned
def _leaps(memory: Memory, settings: Single, detections: Records, matches: Ints) -> tuple[Records, Floats] | None:
    tracks, _, scene = memory
    pairs, gains = leaps(tracks, detections, matches, scene[0].strays, settings[0].leap_reward)
    return (pairs, gains) if len(pairs) else None


@pinned
def _correct(memory: Memory, settings: Single, detections: Records, stamp: float, interval_s: float) -> None:
    tracks, all_modes, scene = memory
    levels, rules = scene[0].levels, settings[0]
    for row, track in enumerate(tracks):
        if track.detection == NONE:
            continue
        modes, detection = all_modes[row], detections[track.detection]
        measured, predicted = footed(detection.box), footed(track.box)
        errors = difference(measured, predicted)
        _take_lessons(track, modes, detection, errors, levels, interval_s)
        if modes.leapt and interval_s > 0:
            for axis in range(2):
                reopen(modes.calm, axis, errors[axis], interval_s)
                reopen(modes.agile, axis, errors[axis], interval_s)
        belief = (1 - track.doubt) ** rules.caution if track.doubt else 1.0
        measure_modes(modes, measured, detection.noise_var, belief, rules.mode_decisiveness)
        modes.leapt = False
        publish(modes, track)
        _lean_to_detection(track, modes, detection, levels, rules)
        note_pace(modes.pace, track, stamp - track.seen_at)
    learn(levels, rules)
    if interval_s > 0:
        count_strays(scene[0].strays, detections)


@kernel
def _take_lessons(
    track: Record, modes: Record, detection: Record, errors: Four, levels: Record, interval_s: float
) -> None:
    if track.hits == 1 and interval_s > 0:
        across, down = track.box_var[0] + detection.noise_var[0], track.box_var[1] + detection.noise_var[1]
        note_second_sighting(levels, (errors[0] ** 2 / across + errors[1] ** 2 / down) / 2)
    elif track.hits >= 3 and not (track.misses or modes.leapt):
        levels.votes += 1
        for axis in range(4):
            note_innovation(levels, modes, axis, errors[axis], track.box_var[axis], detection.noise_var[axis])
        excess = min((modes.surprise[0] ** 2 + modes.surprise[1] ** 2) / 2, 6.0) - 0.7
        restlessness = modes.restlessness + min(interval_s / OWN_NOISE_S, 1.0) * excess / 2
        modes.restlessness = min(max(restlessness / (1 + interval_s / OWN_NOISE_MEMORY_S), -3.0), 3.0)


@kernel
def _lean_to_detection(track: Record, modes: Record, detection: Record, levels: Record, rules: Record) -> None:
    """The filters are stiff enough to hold an identity, which is too stiff for the box that is reported."""
    for axis in range(4):
        modes.residual[axis] = detection.box[axis] - track.box[axis]
        noise = modes.residual[axis] * min(max(rules.smoothing * (1 - LAG_WEIGHT * lag(levels, axis)), 0.0), 1.0)
        limit = rules.smoothing_limit * detection.box[2 + axis % 2]
        track.box[axis] = detection.box[axis] - noise / (1 + (noise / limit) ** 2)


@pinned
def _start(memory: Memory, settings: Single, first: int) -> None:
    tracks, all_modes, scene = memory
    levels, rules = scene[0].levels, settings[0]
    speed_var, growth_var = rules.first_speed**2 * math.exp(levels.first_speed), rules.first_growth**2
    for row in range(first, len(tracks)):
        across, down, _, _ = squared_scale(tracks[row].box)
        speed_vars = speed_var * across, speed_var * down, growth_var * across, growth_var * down
        put(all_modes[row].pace.mean_box, four(tracks[row].box))
        start_modes(all_modes[row], footed(tracks[row].box), tracks[row].box_var, speed_vars, rules.agile_share)
