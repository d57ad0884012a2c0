"""What every motion model does about the camera's move."""

from typing import Any

from g2mot_ros.core.arrays import Floats, Records
from g2mot_ros.core.frame import Frame
from g2mot_ros.core.geometry import carried, put
from g2mot_ros.core.kernels import kernel
from g2mot_ros.core.table import TrackTable


def follow_camera(table: TrackTable, frame: Frame, from_images: bool) -> Floats | None:
    """Settle `frame.camera`, and carry the tracks' last sightings through it. The caller's own move comes first."""
    if from_images and frame.image is not None and frame.camera is None:
        frame.camera = table.state("g2mot.image_camera", _image_camera).measure(frame)
    if frame.camera is not None:
        _move_sightings(table.tracks, frame.camera)
    return frame.camera


def _image_camera() -> Any:
    from g2mot_ros.motion.image_camera import ImageCamera  # OpenCV is slow to import, and boxes alone need none

    return ImageCamera()


@kernel
def _move_sightings(tracks: Records, camera: Floats) -> None:
    for track in tracks:
        x, y, zoom = carried(camera, track.seen_box[0], track.seen_box[1])
        put(track.seen_box, (x, y, track.seen_box[2] * zoom, track.seen_box[3] * zoom))
