"""The world's tracks after one frame, and the messages that tell of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from g2mot_ros.core.arrays import Records
from g2mot_ros.core.tracks import REPORT, Tracks
from g2mot_ros.messages.answers import Answers
from g2mot_ros.messages.cdr import Header
from g2mot_ros.messages.detections import VISION_MSGS, Detections
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D, Detections3D
from g2mot_ros.messages.places import UNKNOWN_ANGLE_VAR, Tracks3D
from g2mot_ros.messages.state import POINT_CLOUD, encode_state
from g2mot_ros.messages.tracks_3d import MARKERS, encode_markers, encode_tracks_3d
from g2mot_ros.sync.events import Event
from g2mot_ros.world.tracks import WorldTracks

TRACKS_3D, LIVE_3D, STATE, TRACK_MARKERS = "tracks_3d", "tracks_3d/live", "tracks/state", "tracks/markers"
KINDS = {TRACKS_3D: VISION_MSGS_3D, LIVE_3D: VISION_MSGS_3D, STATE: POINT_CLOUD, TRACK_MARKERS: MARKERS}


def answer_topic(sensor: str) -> str:
    return f"{sensor}/tracks"


@dataclass(frozen=True)
class WorldResult:
    event: Event  # that brought the detections, or asked for live tracks
    header: Header  # the fixed frame, and the time that the tracks are of
    tracks: WorldTracks
    detections: Detections | Detections3D | None = None  # None for live tracks
    stamp_ns: int = 0  # of the detections, on the world's time
    restarts: int = 0  # how often that time has begun again

    @property
    def is_live(self) -> bool:
        return self.detections is None

    def messages(self, id_prefix: str) -> Iterator[tuple[str, str, Callable[[], bytes]]]:
        """Each one's topic and type, and what builds it."""
        from g2mot_ros.drawing import colour_of

        topic = LIVE_3D if self.is_live else TRACKS_3D
        yield topic, KINDS[topic], lambda: encode_tracks_3d(self._identities, self._places, id_prefix)
        if isinstance(found := self.detections, Detections):
            kind = found.original.type_name if found.original else VISION_MSGS
            yield answer_topic(self.event.sensor), kind, lambda: Answers(id_prefix).encode(self._of(found), found, kind)
        if not self.is_live:
            yield STATE, KINDS[STATE], lambda: encode_state(self._identities, self.header, self._places)
            yield TRACK_MARKERS, MARKERS, lambda: encode_markers(self._identities, self._places, id_prefix, colour_of)

    @cached_property
    def _rows(self) -> Records:
        """All but where the tracks are, as the encoders take it. Each row has a label of its own."""
        tracks, rows = self.tracks, np.zeros(len(self.tracks.ids), REPORT)
        rows["id"], rows["previous_id"], rows["score"] = tracks.ids, tracks.previous_ids, tracks.scores
        rows["label"], rows["age_s"], rows["detection_index"] = range(len(rows)), tracks.ages, tracks.detection_index
        return rows

    @cached_property
    def _identities(self) -> Tracks:
        return Tracks(self._rows, dict(enumerate(self.tracks.labels.tolist())))

    @cached_property
    def _places(self) -> Tracks3D:
        tracks, boxes = self.tracks, self.tracks.boxes
        quaternions, angle_covariances = np.zeros((len(boxes), 4)), np.zeros((len(boxes), 3, 3))
        quaternions[:, 2], quaternions[:, 3] = np.sin(boxes[:, 6] / 2), np.cos(boxes[:, 6] / 2)
        angle_covariances[:, 0, 0] = angle_covariances[:, 1, 1] = UNKNOWN_ANGLE_VAR
        angle_covariances[:, 2, 2] = tracks.yaw_std**2
        motion = boxes[:, :3], tracks.velocities, tracks.covariances
        return Tracks3D(self.header, *motion, boxes[:, 3:6], quaternions, angle_covariances, oriented=True)

    def _of(self, detections: Detections) -> Tracks:
        """A camera's own boxes that went to a track, in their order, under the world's ids and labels."""
        rows = np.sort(self._rows[self._rows["detection_index"] >= 0], order="detection_index")
        taken = rows["detection_index"]
        rows["corners"], rows["score"] = detections.boxes[taken], detections.scores[taken]
        rows["angle"] = 0.0 if detections.angles is None else detections.angles[taken]
        return Tracks(rows, dict(enumerate(self.tracks.labels.tolist())))
