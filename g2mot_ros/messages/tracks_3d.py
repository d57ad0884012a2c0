"""Writes placed tracks as a serialised vision_msgs/Detection3DArray, and as a visualization_msgs/MarkerArray."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.tracks import Tracks
from g2mot_ros.messages.cdr import Header, Writer
from g2mot_ros.messages.places import Tracks3D
from g2mot_ros.messages.tracks import encode_array

MARKERS = "visualization_msgs/msg/MarkerArray"
ARROW, CUBE, TEXT = 0, 1, 9  # Marker's types
ADD, DELETE_ALL = 0, 3
LIFETIME_S = 2  # so that markers do not outlive the node
SMALLEST_BOX_M, TEXT_HEIGHT_M, SLOWEST_ARROW = 0.1, 0.2, 0.05
ARROW_SCALE = (0.03, 0.08, 0.0)  # the shaft's and the head's diameters, and the usual length of head
_ORIGIN = (0.0, 0.0, 0.0)


def encode_tracks_3d(tracks: Tracks, places: Tracks3D, id_prefix: str) -> bytes:
    """The tracks that have a position."""
    count, known = len(tracks), places.known
    covariances = np.zeros((count, 6, 6))
    covariances[:, :3, :3], covariances[:, 3:, 3:] = places.covariances[:, :3, :3], places.orientation_covariances
    result = [tracks.scores[:, None], places.positions, places.orientations, covariances.reshape(count, 36)]
    numbers = np.hstack([*result, places.positions, places.box_orientations, places.sizes])
    return encode_array(
        places.header, tracks.labels[known], tracks.ids[known], id_prefix, np.ascontiguousarray(numbers[known])
    )


def encode_markers(tracks: Tracks, places: Tracks3D, id_prefix: str, bgr_of: Callable[[int], Sequence[int]]) -> bytes:
    """A box, a name and an arrow one second long for each track, after a marker that clears the frame before."""
    markers, turns = [], places.box_orientations.tolist()
    ids, labels, sizes = tracks.ids.tolist(), tracks.labels, np.maximum(places.sizes, SMALLEST_BOX_M).tolist()
    for row in places.known:
        number, at, velocity = ids[row], places.positions[row].tolist(), places.velocities[row]
        rgb, name = [part / 255 for part in bgr_of(number)[::-1]], _text(f"{id_prefix}{number}", labels[row])
        markers.append(_Marker("boxes", number, CUBE, at, sizes[row], (*rgb, 0.4), orientation=turns[row]))
        markers.append(_Marker("ids", number, TEXT, at, (0, 0, TEXT_HEIGHT_M), (1, 1, 1, 1), text=name))
        if velocity @ velocity >= SLOWEST_ARROW**2:
            markers.append(_Marker("velocities", number, ARROW, at, ARROW_SCALE, (*rgb, 1), (*_ORIGIN, *velocity)))
    writer = Writer().numbers("I", 1 + len(markers))
    for marker in (_Marker("", 0, ARROW, _ORIGIN, _ORIGIN, (0, 0, 0, 0), action=DELETE_ALL), *markers):
        marker.write(writer, places.header)
    return writer.message()


def _text(track_id: str, label: str) -> str:
    """With no space, which RViz draws as if the text were a metre high."""
    return "_".join(f"{track_id}:{label.strip()}".removesuffix(":").split())


class _Marker(NamedTuple):
    group: str
    number: int
    kind: int
    position: Sequence[float]
    scale: Sequence[float]
    rgba: Sequence[float]
    points: Sequence[float] = ()
    text: str = ""
    action: int = ADD
    orientation: Sequence[float] = (0, 0, 0, 1)

    def write(self, writer: Writer, header: Header) -> None:
        """In the layout of Humble and later."""
        writer.header(header).string(self.group).numbers("i", self.number % 2**31, self.kind, self.action)
        writer.numbers("d", *self.position, *self.orientation, *self.scale).numbers("f", *self.rgba)
        writer.numbers("i", LIFETIME_S, 0, False, len(self.points) // 3)  # frame_locked is one byte and its padding
        if self.points:
            writer.numbers("d", *self.points)
        # An empty string is the words 1 and 0: no colours, no texture's name, header, format or data, no coordinates.
        writer.numbers("I", 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0).string(self.text)
        writer.numbers("I", 1, 0, 1, 0, 0).numbers("B", False)  # no mesh
