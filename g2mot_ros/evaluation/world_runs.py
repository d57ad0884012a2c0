"""A world's pass over a bag, as a run on the floor."""

import time
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.evaluation.runs import Run
from g2mot_ros.fusion.result import WorldResult
from g2mot_ros.messages.cdr import NANOSECONDS
from g2mot_ros.recordings.floor import MATCH_M, footprints
from g2mot_ros.recordings.objects import Objects
from g2mot_ros.recordings.replay_options import Delivery
from g2mot_ros.recordings.world_recording import WorldRecording


class _Frame(NamedTuple):
    last: WorldResult
    boxes: int
    cpu_s: float


def replayed_world(recording: WorldRecording, delivery: Delivery) -> Run:
    """A frame is a stamp of any sensor, with the tracks as they stood once the last sensor with it had reported."""
    recording.pipeline.warm_up(images=recording.has_pictures)
    by_stamp: dict[tuple[int, int], _Frame] = {}
    start_s = time.thread_time()
    for result in recording.replay(delivery):
        key, count = (result.restarts, result.stamp_ns), len(result.detections.scores) if result.detections else 0
        _, boxes, cpu_s = by_stamp.get(key, (None, 0, 0.0))
        by_stamp[key] = _Frame(result, boxes + count, cpu_s + time.thread_time() - start_s)
        start_s = time.thread_time()
    if not by_stamp:
        raise ValueError("there are no frames to evaluate")
    results, counts, times_s = zip(*(by_stamp[key] for key in sorted(by_stamp)), strict=True)
    frames, shown = np.arange(1, len(results) + 1), [result.tracks for result in results]
    tracks = Objects.of(
        np.repeat(frames, [len(each) for each in shown]),
        np.concatenate([each.ids for each in shown]),
        footprints(np.concatenate([_centres(result) for result in results])),
        np.concatenate([each.labels for each in shown]),
    )
    stamps_ns, received_ns = np.array([(result.stamp_ns, result.event.received_ns) for result in results]).T
    return Run(frames, stamps_ns, received_ns, np.zeros_like(frames), tracks, np.array(counts), None, np.array(times_s))


def closeness(first: Floats, second: Floats) -> Floats:
    """Of footprints: 1 where their centres meet, falling evenly through 0.5 at MATCH_M."""
    distances = np.linalg.norm(first[:, None, :2] - second[:, :2], axis=2)
    return np.maximum(1 - distances / (2 * MATCH_M), 0)  # type: ignore[no-any-return]


def _centres(result: WorldResult) -> Floats:
    """At the detections' own stamp, which for a late sensor is before that of the tracks."""
    lag_s = (result.header.stamp_ns - result.stamp_ns) / NANOSECONDS
    return result.tracks.boxes[:, :3] - lag_s * result.tracks.velocities
