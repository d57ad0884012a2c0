"""What the synchroniser makes of one message of detections."""

from dataclasses import dataclass
from typing import NamedTuple

from g2mot_ros.core.arrays import Embeddings, Floats, Image
from g2mot_ros.messages.camera_info import Calibration
from g2mot_ros.messages.depth import Depth
from g2mot_ros.messages.detections import Detections
from g2mot_ros.messages.detections_3d import Detections3D
from g2mot_ros.sync.events import Event, LazyImage
from g2mot_ros.sync.timeline import Moment
from g2mot_ros.sync.transforms import Transform


class CameraGeometry(NamedTuple):
    """A frame's inputs to 3D. Each is None where it is missing. Both transforms lead to the frame `target`."""

    target: str
    calibration: Calibration | None
    depth: Depth | None
    camera: Transform | None  # from the optical frame
    detector: Transform | None  # from the frame of the detector's own poses, if it gives any


class Cues(NamedTuple):
    """What `Tracker.update` takes besides detections."""

    image: Image | None = None
    image_size: tuple[int, int] | None = None
    embeddings: Embeddings | None = None
    camera_move: Floats | None = None
    ranges: Floats | None = None


NO_CUES = Cues()


@dataclass(slots=True)
class SyncedFrame:
    event: Event  # that brought the detections
    detections: Detections | Detections3D  # in the image's pixels, or in metres
    moment: Moment
    stamp_ns: int | None = None  # what the channels are joined by; None if the stamp means nothing
    cues: Cues = NO_CUES  # those that are known already
    camera: int = 0  # from 0, where several share the topic
    picture: LazyImage | None = None
    view: CameraGeometry | None = None  # once 3D is on
    complete_s: float = 0.0  # when it had all that it was going to get
