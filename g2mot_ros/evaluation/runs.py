"""One tracker's pass over one recording, kept as columns."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints, Mask
from g2mot_ros.core.tracks import Tracks
from g2mot_ros.pipeline import Pipeline
from g2mot_ros.recordings.objects import FrameTime, Objects
from g2mot_ros.recordings.recording import Recording
from g2mot_ros.recordings.replay_options import Delivery


@dataclass(frozen=True)
class Run:
    """A row for each frame that was answered. What earlier tracks cannot tell is None."""

    frames: Ints
    stamps_ns: Ints
    received_ns: Ints | None  # by a bag's recorder
    cameras: Ints  # from 0, by frame_id
    tracks: Objects
    boxes: Ints | None = None
    paired: Mask | None = None  # None also where no images were looked for
    cpu_s: Floats | None = None


def replayed(recording: Recording, pipeline: Pipeline, delivery: Delivery) -> Run:
    pipeline.tracker.warm_up(images=recording.has_pictures, predict=delivery.live)
    times, shown, measures, boxes_since = [], [], [], 0
    start_s = time.thread_time()
    for result in recording.replay(pipeline, delivery):
        event, detections, _, cues, tracks, _, *_ = result
        boxes_since += len(detections.boxes)
        if result.is_live != delivery.live:
            continue
        times.append(FrameTime(event.number, detections.header.stamp_ns, event.received_ns, detections.header.frame_id))
        shown.append(tracks)
        measures.append((boxes_since, cues.image is not None, time.thread_time() - start_s))
        start_s, boxes_since = time.thread_time(), 0
    frames, *_ = columns = _columns(times)
    boxes, paired, cpu_s = map(np.array, zip(*measures, strict=True))
    with_images = (pipeline.uses_images or delivery.live) and recording.has_pictures
    return Run(*columns, gathered(frames, shown), boxes, paired if with_images else None, cpu_s)


def earlier(recording: Recording, given: str, delivery: Delivery) -> Run:
    """Tracks from a file or a topic. A frame that they do not answer counts as one with no tracks."""
    tracks, answered = recording.tracks(given, live=delivery.live)
    if missing := recording.length - len(answered):
        recording.note(f"{given} has no message for {missing} of the {recording.length} frames")
    scored = repeat(True) if delivery.live else delivery.kept(recording.rate_hz)
    kept = dict(zip(range(1, recording.length + 1), scored, strict=False))
    frames, *_ = columns = _columns([each for each in recording.times() if kept[each.number]])
    return Run(*columns, tracks.where(np.isin(tracks.frames, frames)))


def gathered(frames: Ints, shown: list[Tracks]) -> Objects:
    """Each frame's tracks, end to end."""
    ids, boxes, labels = (
        np.concatenate([getattr(each, name) for each in shown]) for name in ("ids", "envelopes", "labels")
    )
    return Objects.of(np.repeat(frames, [len(each) for each in shown]), ids, boxes, labels)


def _columns(times: Iterable[FrameTime]) -> tuple[Ints, Ints, Ints | None, Ints]:
    if not (columns := list(zip(*times, strict=True))):
        raise ValueError("there are no frames to evaluate")
    frames, stamps_ns, received_ns, frame_ids = columns
    numbers: dict[str, int] = {}
    cameras = np.array([numbers.setdefault(name, len(numbers)) for name in frame_ids])
    return np.array(frames), np.array(stamps_ns), None if received_ns[0] is None else np.array(received_ns), cameras
