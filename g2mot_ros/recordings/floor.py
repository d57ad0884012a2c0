"""Objects on the floor of a world: its truth, from a topic of Detection3DArray with ids."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from g2mot_ros.core.arrays import Floats, Ints
from g2mot_ros.messages.cdr import NANOSECONDS, Header
from g2mot_ros.messages.detections_3d import Detections3D
from g2mot_ros.messages.tf import TfMessage
from g2mot_ros.recordings.bags.bag import Bag
from g2mot_ros.recordings.bags.messages import DETECTIONS_3D, Box, as_boxes
from g2mot_ros.recordings.bags.salvage import LOST
from g2mot_ros.recordings.bags.space_topics import tf_topics
from g2mot_ros.recordings.objects import FrameTime, Objects, paired_with_frames
from g2mot_ros.recordings.world_recording import WorldRecording
from g2mot_ros.sync.events import DETECTIONS, Fault, decoded
from g2mot_ros.sync.transforms import NoTransformError, Transforms

MATCH_M = 1.0
TF_WAIT_S = 5.0  # half of what the buffer keeps


def footprints(centres: Floats) -> Floats:
    """Squares about these points, so that they pass for the boxes of `Objects`."""
    return np.hstack([centres[:, :2] - MATCH_M, centres[:, :2] + MATCH_M])


def floor_truth(recording: WorldRecording, times: Iterable[FrameTime]) -> tuple[Objects, Ints] | None:
    """The truth in the fixed frame if there is any, and the frames that it speaks for."""
    bag, given = recording.bag, recording.source.truth
    topics = [bag.named(given, [DETECTIONS_3D])] if given else [*bag.ending("truth", [DETECTIONS_3D])]
    if not topics:
        return None
    if len(topics) > 1 or not topics[0]:
        raise ValueError(f"{bag.path}: choose a topic of {DETECTIONS_3D} with --truth; it has {bag.contents()}")
    return paired_with_frames(_in_fixed_frame(recording, topics[0].name), bag, topics[0].name, times)


def _in_fixed_frame(recording: WorldRecording, topic: str) -> Iterator[tuple[str, Header, list[Box]]]:
    """Each message waits in turn for the tf that was recorded after it."""
    parameters, transforms = recording.pipeline.parameters, Transforms()
    target, placed, missed, first_miss = parameters.driver.fixed_frame.lstrip("/"), 0, 0, ""
    waiting: deque[tuple[float, str, Detections3D]] = deque()
    for now_s, where, value in chain(_decoded(recording.bag, topic), [(math.inf, "", None)]):
        if isinstance(value, Detections3D):
            waiting.append((now_s + TF_WAIT_S, where, value))
        elif isinstance(value, TfMessage):
            transforms.add(value, parameters.stream.max_late_s)
        while waiting:
            until_s, where, truth = waiting[0]
            try:
                move = transforms.lookup(target, truth.header.frame_id.lstrip("/"), truth.header.stamp_ns)
            except NoTransformError as error:
                if now_s < until_s and not error.early:
                    break
                missed, first_miss = missed + 1, first_miss or f"{where} has no transform to {target}: {error}"
            else:
                placed, centres = placed + 1, truth.cuboids[:, :3] @ move.rotation.T + move.origin
                yield where, truth.header, list(as_boxes(truth.ids, footprints(centres), truth.scores, truth.labels))
            waiting.popleft()
    if missed and not placed:
        raise ValueError(first_miss)
    if missed:
        recording.note(f"{missed} messages of the truth were left out; {first_miss}")


def _decoded(bag: Bag, topic: str) -> Iterator[tuple[float, str, object]]:
    """The truth and tf: when each message came, which of the truth's is the latest, and its value."""
    channels, index = tf_topics(bag), 0
    for name, received_ns, message in bag.messages([topic, *channels]):
        value, index = (
            decoded(channels.get(name, DETECTIONS), message, type_name=DETECTIONS_3D),
            index + (name == topic),
        )
        where = f"{bag.path}: message {index} of {topic}"
        if name == topic and isinstance(value, Fault) and not (message == LOST and bag.is_damaged):
            raise ValueError(f"{where} cannot be read as {DETECTIONS_3D}: {value.detail}")
        yield received_ns / NANOSECONDS, where, value
