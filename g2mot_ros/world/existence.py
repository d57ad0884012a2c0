"""Births, confirmation and deaths, where a sensor's silence counts against a track only if it should have seen it."""

import math

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Record, Records, Single
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.geometry import put, touching
from g2mot_ros.core.kernels import kernel, pinned
from g2mot_ros.core.labels import vote
from g2mot_ros.core.lifecycle.base import marked
from g2mot_ros.core.lifecycle.duplicates import is_explained, measure_duplicates
from g2mot_ros.core.lifecycle.scores import add_frame, is_due, score_level, score_range
from g2mot_ros.core.odds import logit
from g2mot_ros.core.table import NO_ID, Memory
from g2mot_ros.world.imm import STANDING
from g2mot_ros.world.state import LABELS

SIGNED_MEMORY_S = 60.0  # scores are logits for this long after a negative one
LEAST_TOP = 0.5  # in an empty scene, the best of the clutter is not a top score
TOP_PROBABILITY, MOST_TRUST, DUPLICATE_PENALTY = 0.97, 5.0, 2.7
BIRTH_TRUST = -1.5
FIRST_ODDS_3D, FIRST_ODDS_2D = 1.0, -1.0  # one camera's box says little of where an object is
HIT_ODDS, TRUST_WEIGHT = 1.0, 0.5
LEAST_ODDS, TENTATIVE_ODDS, DUPLICATE_ODDS, COAST_ODDS, MOST_ODDS = -4.0, -2.0, 3.0, 5.0, 6.0
TRUST_MEMORY_S, YOUTH_PENALTY, HYSTERESIS = 0.5, 1.5, 0.5
OVERDUE_PERIODS = 1.5
TENTATIVE_S = 0.25  # beyond its sensor's next frame
DISPROVED_S = 1.0  # a moving track that is missed in plain view is kept only this long
CORE = 0.5  # the share of its width in which no other object can be
MOST_DETECTION, PRIOR_DETECTED, PRIOR_EXPECTED = 0.9, 0.5, 2.0
DETECTION_MEMORY, SIZE_MEMORY = 300.0, 1000.0  # sightings
SHARED_S = 1.0
IN_SIGHT, PLAIN_VIEW = 0.5, 0.9  # of visibility


@pinned
def rate(sensors: Single, detections: Records) -> None:
    """Set each box's `trust`. A score is a logit if any is negative, and otherwise a share of the sensor's best."""
    sensor = sensors[0]
    measure_duplicates(detections)
    top = max(score_range(sensor.scores, detections, sensor.stamp)[1], LEAST_TOP)
    for detection in detections:
        if detection.score < 0:
            sensor.signed_at = sensor.stamp
    for detection in detections:
        odds = logit(TOP_PROBABILITY * score_level(detection.score, 0.0, top))
        if sensor.stamp - sensor.signed_at < SIGNED_MEMORY_S:
            odds = detection.score
        detection.trust = min(max(odds, -MOST_TRUST), MOST_TRUST) - DUPLICATE_PENALTY * detection.duplicate
    if is_due(sensor.scores, sensor.stamp):
        add_frame(sensor.scores, detections, np.zeros(len(detections)), sensor.stamp)


@pinned
def ended(memory: Memory, packed: Single, stamp: float) -> Ints | None:
    """The rows of tracks that have run out, or that stand in another's place."""
    (tracks, bodies, _), settings = memory, packed[0]
    dead, cores = np.empty(len(tracks), np.bool_), np.empty((len(tracks), 4))
    for row, track in enumerate(tracks):
        body = bodies[row]
        limit_s = settings.max_lost_s if body.was_standing else min(settings.moving_lost_s, settings.max_lost_s)
        if body.odds <= LEAST_ODDS and not body.was_standing:
            limit_s = min(limit_s, DISPROVED_S)
        unproven = not track.confirmed and (body.odds < TENTATIVE_ODDS or stamp > body.due_at + TENTATIVE_S)
        sound = math.isfinite(body.mean[0] + body.mean[1] + body.mean[2] + body.cov[0, 0] + body.size[0])
        dead[row] = unproven or not sound or stamp - track.seen_at > max(limit_s, body.due_at - track.seen_at)
        half = CORE * min(body.size[0], body.size[1]) / 2 if not dead[row] else math.nan
        put(cores[row], (body.mean[0] - half, body.mean[1] - half, body.mean[0] + half, body.mean[1] + half))
    for pair in touching(cores, cores):
        own, other = bodies[pair.track], bodies[pair.detection]
        level = abs(own.mean[2] - other.mean[2]) < (own.size[2] + other.size[2]) / 4
        if (
            level
            and other.present
            and other.odds > own.odds
            and _yields(tracks[pair.track], tracks[pair.detection], own)
        ):
            dead[pair.track] = True
    return marked(dead)


@kernel
def _yields(track: Record, other: Record, body: Record) -> bool:
    """A lost track may only be passed through, and keeps its place."""
    return bool(
        track.label == other.label
        and other.confirmed
        and (not track.confirmed or (body.present and track.born_at > other.born_at and body.odds < DUPLICATE_ODDS))
    )


@pinned
def born(detections: Records, depths: Floats) -> Ints | None:
    """`depths` has a camera's for each box, and is empty for 3D boxes."""
    marks = np.empty(len(detections), np.bool_)
    for row, detection in enumerate(detections):
        free = detection.track == NONE and not is_explained(detection, detections)
        marks[row] = free and detection.trust > BIRTH_TRUST and (not len(depths) or depths[row] > 0)
    return marked(marks)


@pinned
def note_frame(memory: Memory, packed: Single, sensors: Single, detections: Records, expected: Records) -> None:
    """Each track's sighting or miss. `expected` has no rows for the newborn."""
    (tracks, bodies, scene), sensor, settings = memory, sensors[0], packed[0]
    for row, track in enumerate(tracks):
        body, visibility = bodies[row], expected[row].visibility if row < len(expected) else 0.0
        chance = _detection_chance(sensor, track.label) * visibility
        _learn_sensor(sensor, track, body, visibility)
        if track.detection != NONE:
            _note_hit(track, body, detections[track.detection], sensor, scene[0].stamp)
            if track.shown and visibility > PLAIN_VIEW:
                _note_size(scene[0].sizes[track.label % LABELS], body)
        else:
            body.odds = max(body.odds + math.log(1 - chance), LEAST_ODDS)
            body.present &= body.sensor != sensor.number
            track.misses += not body.present and chance > 0
        body.present &= scene[0].stamp <= body.due_at
        judge(track, body, settings, scene[0].stamp)


@kernel
def _detection_chance(sensor: Record, label: int) -> float:
    """Of an object in plain view. It starts low, since a sensor may not look for this label at all."""
    return float(
        min(
            (sensor.detected[label % LABELS] + PRIOR_DETECTED) / (sensor.expected[label % LABELS] + PRIOR_EXPECTED),
            MOST_DETECTION,
        )
    )


@kernel
def _learn_sensor(sensor: Record, track: Record, body: Record, visibility: float) -> None:
    if track.confirmed and body.present and visibility > IN_SIGHT:
        slot, found, kept = track.label % LABELS, track.detection != NONE, 1 - 1 / DETECTION_MEMORY
        sensor.expected[slot] = kept * sensor.expected[slot] + visibility
        sensor.detected[slot] = kept * sensor.detected[slot] + found
        seen_by_others_at = body.other_seen_at if body.sensor == sensor.number else track.seen_at
        shared = sensor.stamp - seen_by_others_at < SHARED_S
        sensor.shared[0] = kept * sensor.shared[0] + shared
        sensor.shared[1] = kept * sensor.shared[1] + (shared and found)
        sensor.shared[2] = kept * sensor.shared[2] + (found and not shared)


@kernel
def _note_hit(track: Record, body: Record, detection: Record, sensor: Record, now: float) -> None:
    """A track's trust is the mean of its boxes' and not their sum, since a false box that lasts repeats one mistake."""
    stamp, unseen_s = sensor.stamp, max(sensor.stamp - track.seen_at, 0.0) if track.hits else 0.0
    if not track.hits:
        body.odds, body.other_seen_at, body.sensor, track.seen_at = (
            FIRST_ODDS_3D if body.is_cuboid else FIRST_ODDS_2D,
            -math.inf,
            sensor.number,
            stamp,
        )
        if sensor.frames == 1:
            body.odds += HIT_ODDS
    elif body.sensor != sensor.number:
        body.other_seen_at = track.seen_at
    evidence = (HIT_ODDS * (track.hits > 0) + TRUST_WEIGHT * detection.trust) * (1 - track.doubt)
    body.odds = min(max(body.odds + evidence, LEAST_ODDS), MOST_ODDS)
    body.trust_weight = body.trust_weight * math.exp(-min(unseen_s, sensor.period_s) / TRUST_MEMORY_S) + 1
    body.trust += (detection.trust - body.trust) / body.trust_weight
    body.sensor, body.present, body.due_at = sensor.number, True, now + OVERDUE_PERIODS * sensor.period_s
    body.was_standing = body.imm.weight[STANDING] > 0.5
    track.seen_at, track.score, track.hits, track.misses = max(stamp, track.seen_at), detection.score, track.hits + 1, 0
    _note_label(track, detection.label, sensor)


@kernel
def _note_label(track: Record, label: int, sensor: Record) -> None:
    """A new label means another object, unless this sensor never gives the old one: it may just have other names."""
    sensor.labelled[label % LABELS] += 1
    if vote(track, label, sensor.stamp):
        track.id, track.previous_id, track.born_at = NO_ID, NO_ID, sensor.stamp
    if not sensor.labelled[track.label % LABELS]:
        track.new_label = 0


@kernel
def _note_size(usual: Floats, body: Record) -> None:
    usual[0] = min(usual[0] + 1, SIZE_MEMORY)
    usual[1] += (body.size[1] - usual[1]) / usual[0]
    usual[2] += (body.size[2] - usual[2]) / usual[0]


@kernel
def judge(track: Record, body: Record, settings: Record, stamp: float) -> None:
    """Set `confirmed` and `shown`."""
    trusted = body.trust > settings.min_trust + YOUTH_PENALTY / track.hits - HYSTERESIS * track.shown
    track.confirmed |= trusted and body.odds > settings.confirm_odds
    if body.present:
        track.shown = track.confirmed and trusted and body.odds > TENTATIVE_ODDS
    else:
        sharp = body.cov[0, 0] + body.cov[1, 1] < 2 * settings.coast_std_m**2
        track.shown &= sharp and body.odds > COAST_ODDS and stamp - track.seen_at < settings.coast_s
