"""Gives each frame its view: the calibration, the depth image and the transforms that belong to its stamp."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from g2mot_ros.stream.cdr import MessageError, Reader
from g2mot_ros.stream.detections import Detections
from g2mot_ros.stream.pairing import MAX_WAITING_FRAMES, Pairing
from g2mot_ros.stream.problems import Note, Problem
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.space.calibration import Calibration, decode_calibration
from g2mot_ros.stream.space.depth import Depth, decode_depth
from g2mot_ros.stream.space.transforms import NoTransformError, Transform, Transforms

Frame = TypeVar("Frame")

DEPTH, CAMERA_INFO, TF, TF_STATIC = "depth", "camera_info", "/tf", "/tf_static"


@dataclass(frozen=True)
class View:
    """Each part is None where it is missing. Both transforms lead to the frame `target`."""

    target: str
    calibration: Calibration | None
    depth: Depth | None
    camera: Transform | None  # from the optical frame
    detector: Transform | None  # from the frame of the detector's own poses, if it gives any


@dataclass(frozen=True)
class Request(Generic[Frame]):
    frame: Frame
    detections: Detections
    stamp_ns: int | None  # None if the stamp means nothing
    arrival_s: float


class Views(Generic[Frame]):
    """Releases frames in order. One waits only for what has been coming, and after a wait in vain the next do not."""

    def __init__(self, settings: StreamSettings, fixed_frame: str, note: Note) -> None:
        self.wanted = bool(fixed_frame)  # until then frames pass by, untouched
        self.fixed_frame, self._note = fixed_frame.lstrip("/"), note
        self._depths = Pairing[Request[Frame]](settings, self._note_for_depth)
        self._waiting: deque[tuple[Request[Frame], bytes | None]] = deque()
        self._transforms = Transforms()
        self._calibration: Calibration | None = None
        self._camera_info: bytes | None = None
        self._calibration_fault = "nothing has come on camera_info"
        self._expects_calibration = False
        self._detector_frame: str | None = None
        self._patient = True
        self._missed: Request[Frame] | None = None
        self.configure(settings)

    @property
    def deadline_s(self) -> float | None:
        return self._waiting[0][0].arrival_s + self._settings.space_wait_s if self._waiting else self._depths.deadline_s

    def configure(self, settings: StreamSettings) -> None:
        """Raises ValueError, and changes nothing, if the settings cannot work."""
        settings.check_frame(self.fixed_frame)
        self._settings = settings
        for_depth = {"image_wait_s": settings.space_wait_s, "image_tolerance_s": settings.depth_tolerance_s}
        self._depths.settings = settings.model_copy(update=for_depth)
        if self._camera_info:
            self._calibrate(self._camera_info)

    def expect(self, topic: str, now_s: float) -> None:
        """Say that a topic has a publisher, so that frames wait even for its first message."""
        if topic == DEPTH:
            self.wanted = True
            self._depths.expect_images(now_s)
        self._expects_calibration |= topic == CAMERA_INFO

    def receive(self, topic: str, message: bytes, now_s: float) -> None:
        if topic == DEPTH:
            self._receive_depth(message, now_s)
        elif topic == CAMERA_INFO:
            self._calibrate(message)
        else:
            try:
                self._transforms.add(message, topic == TF_STATIC, self._settings.max_late_s)
            except MessageError as error:
                self._note(Problem.BAD_TRANSFORM, str(error))
        if self._missed and self._in_time(self._missed, now_s) and not self._incomplete(self._missed):
            self._patient, self._missed = True, None  # waiting would have paid

    def notice_poses(self, detections: Detections) -> None:
        """A pose counts if its z is set: some 2D detectors put the centre's pixel in x and y."""
        if np.count_nonzero(detections.poses[:, 2]):
            self.wanted, self._detector_frame = True, detections.header.frame_id.lstrip("/")

    def add(self, request: Request[Frame]) -> None:
        """Call `release` next, which bounds the queue."""
        self._depths.add_frame(request.stamp_ns, request, request.arrival_s)

    def follow_jump(self, from_ns: int, to_ns: int) -> None:
        self._depths.follow_jump(from_ns, to_ns)
        self._transforms.follow_jump(from_ns, to_ns)
        self._patient, self._missed = True, None

    def confirm_jump(self) -> None:
        self._depths.confirm_jump()

    def forget(self) -> None:
        """All that has a time. The calibration and the static transforms stay."""
        self._depths.forget_images()
        self._transforms.forget()
        self._patient, self._missed = True, None

    def release(self, now_s: float, *, wait: bool) -> Iterator[tuple[Frame, View]]:
        self._waiting.extend(self._depths.release(now_s, wait=wait))
        while self._waiting:
            request, depth = self._waiting[0]
            if not self._incomplete(request):
                self._patient, self._missed = True, None
            elif wait and self._patient and self._in_time(request, now_s) and len(self._waiting) < MAX_WAITING_FRAMES:
                return
            elif not (self._missed and self._in_time(self._missed, now_s)):
                self._patient, self._missed = False, request
            self._waiting.popleft()
            yield request.frame, self._view(request, depth)

    def _frames(self, request: Request[Frame]) -> tuple[str, str | None, str | None]:
        """The names of the target, of the optical frame and of the detector's, where they are of any use."""
        optical = None
        if self._calibration:
            optical = self._calibration.frame_id or request.detections.header.frame_id.lstrip("/")
        detector = None if self._detector_frame is None else self._detector_frame or optical or ""
        if detector is not None and not self.fixed_frame:  # there is no tf to join the two
            return detector, optical if optical == detector else None, detector
        return self.fixed_frame or optical or "", optical, detector

    def _incomplete(self, request: Request[Frame]) -> bool:
        """Whether something that may yet come is missing."""
        if self._expects_calibration and self._camera_info is None:
            return True
        target, *sources = self._frames(request)
        try:
            for source in {name for name in sources if name is not None and name != target}:
                self._transforms.check(target, source, request.stamp_ns)
        except NoTransformError as error:
            return not error.early
        return False

    def _view(self, request: Request[Frame], depth_message: bytes | None) -> View:
        target, optical, detector = self._frames(request)
        if not self._calibration and (detector is None or depth_message):
            self._note(Problem.NO_CALIBRATION, self._calibration_fault)
        found: dict[str | None, Transform] = {}
        for source in dict.fromkeys(name for name in (optical, detector) if name is not None):
            try:
                found[source] = self._transforms.lookup(target, source, request.stamp_ns)
            except NoTransformError as error:
                self._note(Problem.NO_TRANSFORM, f"from {source or 'an empty frame_id'} to {target}: {error}")
        depth = self._depth(depth_message) if depth_message and optical is not None else None
        return View(target, self._calibration, depth, found.get(optical), found.get(detector))

    def _depth(self, message: bytes) -> Depth | None:
        try:
            depth = decode_depth(message)
        except MessageError as error:
            self._note(Problem.BAD_DEPTH, str(error))
            return None
        optical = self._calibration.frame_id if self._calibration else ""
        if optical and depth.frame_id and depth.frame_id != optical:
            advice = "use depth that is registered to the detector's image"
            self._note(Problem.BAD_DEPTH, f"it is in the frame {depth.frame_id} and camera_info in {optical}; {advice}")
            return None
        return depth

    def _receive_depth(self, message: bytes, now_s: float) -> None:
        self.wanted = True
        try:
            self._depths.add_image(Reader(message).header().stamp_ns, message, now_s)
        except MessageError as error:
            self._note(Problem.BAD_DEPTH, str(error))

    def _calibrate(self, message: bytes) -> None:
        self._camera_info = message
        try:
            self._calibration = decode_calibration(message, self._settings.rectified)
        except MessageError as error:
            self._calibration, self._calibration_fault = None, f"camera_info cannot be used: {error}"

    def _in_time(self, request: Request[Frame], now_s: float) -> bool:
        return now_s < request.arrival_s + self._settings.space_wait_s

    def _note_for_depth(self, _: Problem, detail: str) -> None:
        self._note(Problem.NO_DEPTH, detail.replace("image_tolerance_s", "depth_tolerance_s"))
