"""tracker_node's publishers. All but `tracks` are built only while someone listens."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rclpy.node import Node

from g2mot_ros.core import arrays
from g2mot_ros.core.driver_settings import DriverSettings
from g2mot_ros.messages.answers import Answers, encode_alone
from g2mot_ros.messages.detections import VISION_MSGS
from g2mot_ros.messages.detections_3d import VISION_MSGS_3D
from g2mot_ros.messages.images import encode_image
from g2mot_ros.messages.state import POINT_CLOUD, encode_state
from g2mot_ros.messages.tracks_3d import MARKERS, encode_markers, encode_tracks_3d
from g2mot_ros.node.publishers import Publishers
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.subscriptions import RAW_IMAGE
from g2mot_ros.pipeline import Result
from g2mot_ros.sync.events import LIVE

if TYPE_CHECKING:  # it loads OpenCV, which a node that nobody watches can do without
    from g2mot_ros.drawing import Drawing

KINDS = {
    "tracks/state": POINT_CLOUD,
    "tracks/image": RAW_IMAGE,
    "tracks_3d": VISION_MSGS_3D,
    "tracks/markers": MARKERS,
    LIVE: VISION_MSGS,
    "tracks_3d/live": VISION_MSGS_3D,
    "tracks/target": VISION_MSGS,
    "tracks_3d/target": VISION_MSGS_3D,
    "tracks": VISION_MSGS,  # until the detections turn out to have another type
}
SMALLEST_CANVAS, LARGEST_CANVAS = (640, 480), (4096, 4096)
CANVAS_GREY = 40


class Outputs(Publishers):
    def __init__(self, node: Node, endpoints: Mapping[str, Endpoint], settings: DriverSettings) -> None:
        super().__init__(node, endpoints, KINDS)
        self._id_prefix, self._draws_live = settings.id_prefix, settings.draw_live
        self._answers: defaultdict[int, Answers] = defaultdict(lambda: Answers(self._id_prefix))  # by camera
        self._canvas_size = SMALLEST_CANVAS
        self._size_is_known = False

    @property
    def watched(self) -> bool:
        """Whether anyone subscribes to the debug image."""
        return self.is_heard("tracks/image")

    @property
    def wants_live(self) -> bool:
        heard = self.is_heard(LIVE) or self.is_heard("tracks_3d/live")
        return heard or (self._draws_live and self.watched)

    def publish_tracks(self, result: Result) -> None:
        answers, type_name = self._answers[result.camera], self.type_names["tracks"]
        self.publish("tracks", answers.encode(result.tracks, result.detections, type_name))

    def publish_extras(self, result: Result) -> None:
        tracks, header, places = result.tracks, result.detections.header, result.places
        if result.target and self.is_heard("tracks/target"):
            self.publish("tracks/target", encode_alone(result.target.tracks, result.detections, self._id_prefix))
        if result.target and result.target_place and self.is_heard("tracks_3d/target"):
            self.publish(
                "tracks_3d/target", encode_tracks_3d(result.target.tracks, result.target_place, self._id_prefix)
            )
        if places and self.is_heard("tracks_3d"):
            self.publish("tracks_3d", encode_tracks_3d(tracks, places, self._id_prefix))
        if self.is_heard("tracks/state"):
            self.publish("tracks/state", encode_state(tracks, header, places))
        if places and self.is_heard("tracks/markers"):
            from g2mot_ros.drawing import colour_of

            self.publish("tracks/markers", encode_markers(tracks, places, self._id_prefix, colour_of))
        if self.watched and not self._draws_live:
            self._draw(result)

    def publish_live(self, result: Result) -> None:
        self.publish(LIVE, encode_alone(result.tracks, result.detections, self._id_prefix))
        if result.places and self.is_heard("tracks_3d/live"):
            self.publish("tracks_3d/live", encode_tracks_3d(result.tracks, result.places, self._id_prefix))
        if self._draws_live and self.watched:
            self._draw(result)

    def _draw(self, result: Result) -> None:
        tracks = result.tracks
        drawn = self._drawing.draw(self._background(result), tracks.ids, tracks.boxes, tracks.labels, tracks.angles)
        self.publish("tracks/image", encode_image(drawn, result.detections.header))

    @cached_property
    def _drawing(self) -> "Drawing":
        from g2mot_ros.drawing import Drawing

        return Drawing()

    def _background(self, result: Result) -> arrays.Image:
        """The frame's image. Failing that, a blank one of the camera's size, or large enough for the tracks so far."""
        if (image := result.cues.image) is not None:
            self._canvas_size, self._size_is_known = (image.shape[1], image.shape[0]), True
            return image
        if not self._size_is_known:
            reach = result.tracks.boxes[:, 2:].max(axis=0, initial=0)
            width, height = np.ceil(np.clip(reach, self._canvas_size, LARGEST_CANVAS) / 16).astype(int) * 16
            self._canvas_size = int(width), int(height)
        return np.full((*self._canvas_size[::-1], 3), CANVAS_GREY, np.uint8)
