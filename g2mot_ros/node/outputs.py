"""The node's publishers. All but `tracks` are built only while someone listens."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import MarkerArray

from g2mot_ros.core import arrays
from g2mot_ros.core.driver_settings import DriverSettings
from g2mot_ros.messages.answers import Answers, encode_alone
from g2mot_ros.messages.detections import VISION_MSGS
from g2mot_ros.messages.images import encode_image
from g2mot_ros.messages.state import encode_state
from g2mot_ros.messages.tracks_3d import encode_markers, encode_tracks_3d
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.topic_input import message_class
from g2mot_ros.pipeline import Result
from g2mot_ros.sync.events import LIVE

if TYPE_CHECKING:  # it loads OpenCV, which a node that nobody watches can do without
    from g2mot_ros.drawing import Drawing

KINDS = {
    "tracks/state": PointCloud2,
    "tracks/image": Image,
    "tracks_3d": Detection3DArray,
    "tracks/markers": MarkerArray,
    LIVE: Detection2DArray,
    "tracks_3d/live": Detection3DArray,
    "tracks/target": Detection2DArray,
    "tracks_3d/target": Detection3DArray,
}
SMALLEST_CANVAS, LARGEST_CANVAS = (640, 480), (4096, 4096)
CANVAS_GREY = 40


class Outputs:
    def __init__(self, node: Node, endpoints: Mapping[str, Endpoint], settings: DriverSettings) -> None:
        self._node, self._id_prefix, self._draws_live = node, settings.id_prefix, settings.draw_live
        self._others = [
            node.create_publisher(kind, endpoints[name].name, endpoints[name].profile()) for name, kind in KINDS.items()
        ]
        self._state, self._image, self._tracks_3d, self._markers, self._live, self._live_3d = self._others[:6]
        self._target, self._target_3d = self._others[6:]
        self._endpoint, self._type_name = endpoints["tracks"], VISION_MSGS
        self._tracks = self._advertise_tracks()
        self._answers: defaultdict[int, Answers] = defaultdict(lambda: Answers(self._id_prefix))  # by camera
        self._canvas_size = SMALLEST_CANVAS
        self._size_is_known = False

    @property
    def watched(self) -> bool:
        """Whether anyone subscribes to the debug image."""
        return bool(self._image.get_subscription_count())

    @property
    def wants_live(self) -> bool:
        heard = self._live.get_subscription_count() or self._live_3d.get_subscription_count()
        return bool(heard or (self._draws_live and self.watched))

    def answer_in(self, type_name: str) -> None:
        """Publish tracks as this type, which is that of the detections. Between frames."""
        if type_name != self._type_name:
            self._node.destroy_publisher(self._tracks)
            self._type_name = type_name
            self._tracks = self._advertise_tracks()

    def publish_tracks(self, result: Result) -> None:
        self._tracks.publish(self._answers[result.camera].encode(result.tracks, result.detections, self._type_name))

    def publish_extras(self, result: Result) -> None:
        tracks, header, places = result.tracks, result.detections.header, result.places
        if result.target and self._target.get_subscription_count():
            self._target.publish(encode_alone(result.target.tracks, result.detections, self._id_prefix))
        if result.target and result.target_place and self._target_3d.get_subscription_count():
            self._target_3d.publish(encode_tracks_3d(result.target.tracks, result.target_place, self._id_prefix))
        if places and self._tracks_3d.get_subscription_count():
            self._tracks_3d.publish(encode_tracks_3d(tracks, places, self._id_prefix))
        if self._state.get_subscription_count():
            self._state.publish(encode_state(tracks, header, places))
        if places and self._markers.get_subscription_count():
            from g2mot_ros.drawing import colour_of

            self._markers.publish(encode_markers(tracks, places, self._id_prefix, colour_of))
        if self.watched and not self._draws_live:
            self._draw(result)

    def publish_live(self, result: Result) -> None:
        self._live.publish(encode_alone(result.tracks, result.detections, self._id_prefix))
        if result.places and self._live_3d.get_subscription_count():
            self._live_3d.publish(encode_tracks_3d(result.tracks, result.places, self._id_prefix))
        if self._draws_live and self.watched:
            self._draw(result)

    def destroy(self) -> None:
        for publisher in (self._tracks, *self._others):
            self._node.destroy_publisher(publisher)

    def _draw(self, result: Result) -> None:
        tracks = result.tracks
        drawn = self._drawing.draw(self._background(result), tracks.ids, tracks.boxes, tracks.labels, tracks.angles)
        self._image.publish(encode_image(drawn, result.detections.header))

    def _advertise_tracks(self) -> Any:
        return self._node.create_publisher(
            message_class(self._type_name), self._endpoint.name, self._endpoint.profile()
        )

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
