"""Every reason for missing or degraded output. docs/troubleshooting.md gives the cure for each."""

from collections import Counter
from collections.abc import Callable
from enum import Enum
from typing import TypeAlias


class Problem(Enum):
    BAD_DETECTIONS = "Dropped a detections message that cannot be read as its type"
    LOST_DETECTIONS = "Detections were lost on their way to the node"
    SEVERAL_CAMERAS = "Gave each frame_id of the detections a tracker of its own"
    TOO_MANY_CAMERAS = "The detections have more frame_ids than the limit"
    LATE_DETECTIONS = "Dropped a late detections message"
    UNSTAMPED_DETECTIONS = "Timed detections by their arrival"
    TIME_RESTARTED = "Forgot all tracks because time jumped"
    OFF_CLOCK = "Dropped detections whose stamp is far from the other frames'"
    STRAY_STAMP = "Went on with the earlier tracks after one stray stamp"
    WRONG_STAMP_UNIT = "Timed detections by their arrival because their stamps are in the wrong unit"
    BAD_LABEL_INFO = "Skipped a LabelInfo message that cannot be read"
    DETECTOR_FAILED = "Dropped an image on which the detector failed"
    BAD_IMAGE = "Skipped an image that cannot be read"
    UNSTAMPED_IMAGE = "Skipped an image that has no stamp"
    NO_IMAGE = "Tracked a frame on boxes alone"
    UNPAIRED = "Found no image with the detections' stamp"
    BOXES_OUTSIDE = "Many boxes lie outside the image"
    BOXES_OFF_DEPTH = "Took no range from boxes that seem to be of another resolution than camera_info"
    SPACE_NOT_READY = "Tracked a frame in pixels while 3D was being prepared"
    NO_CALIBRATION = "Had no calibration for a frame"
    NO_RANGE = "No sensor can start a track, since none gives a range"
    NO_DEPTH = "Had no depth for a frame"
    BAD_DEPTH = "Skipped a depth image that cannot be used"
    NO_TRANSFORM = "Had no transform for a frame"
    BAD_TRANSFORM = "Skipped a transform that cannot be used"
    LIVE_ENDED = "Ended the live tracks"
    LIVE_SKIPPED = "Gave a camera frame no live tracks, to catch up"
    OVERLOAD = "Skipped a frame to catch up"
    TRACKER_FAILED = "Dropped a frame on which the tracker failed"


# Called with a problem, and the particulars of this occurrence.
Note: TypeAlias = Callable[[Problem, str], None]


class Problems(Counter[Problem]):
    """How often each has occurred."""

    listener: Note | None = None

    def note(self, problem: Problem, detail: str, count: int = 1) -> None:
        self[problem] += count
        if self.listener:
            self.listener(problem, detail)


def explained(error: Exception) -> str:
    """Our own errors are written to be read. Any other needs its type."""
    return str(error) if isinstance(error, ValueError) else repr(error)
