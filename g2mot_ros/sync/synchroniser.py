"""The one queue of frames, in which detections wait for the other channels, and then for the tracker."""

from collections import deque
from typing import Any

from g2mot_ros.core.driver_settings import StreamSettings
from g2mot_ros.messages.detections_3d import Detections3D
from g2mot_ros.sync.camera import CameraChannels
from g2mot_ros.sync.cameras import Cameras
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, EXPECTED, LIVE, TF, TF_STATIC, Detected, Event, Fault
from g2mot_ros.sync.frames import NO_CUES, Cues, SyncedFrame
from g2mot_ros.sync.live import LiveQueue
from g2mot_ros.sync.pixel_space import rescaled
from g2mot_ros.sync.problems import Note, Problem
from g2mot_ros.sync.transforms import Transforms

MAX_WAITING_FRAMES, MAX_COMPLETE_FRAMES = 256, 512
NO_CAMERA = -1


class Synchroniser:
    """Frames leave in the order that they came, each once every channel has its value or is known not to get one.

    A burst is worked through. Once a complete frame has queued too long, only the newest count until none is left.
    """

    def __init__(
        self, settings: StreamSettings, fixed_frame: str, note: Note, shared: Transforms | None = None
    ) -> None:
        self.settings, self._note = settings, note
        self.wants_space = bool(fixed_frame)  # until then, frames pass by the channels of 3D
        self.space_ready = True  # they also do while 3D is loading
        transforms = shared or Transforms()
        self._cameras = Cameras(lambda: CameraChannels(self.settings, fixed_frame, transforms, note), note)
        self._frames: deque[SyncedFrame] = deque()
        self._live = LiveQueue(note)
        self._complete = 0  # how many of them, from the front
        self._overloaded = False
        self._now_s = self._wait_ends_s = 0.0

    @property
    def deadline_s(self) -> float | None:
        """When `take` is next worth calling even if nothing arrives."""
        if self._complete or self._overloaded or self._live:
            return self._now_s
        return self._wait_ends_s if self._frames else None

    def configure(self, settings: StreamSettings) -> None:
        self.settings = settings
        for camera in self._cameras.all:
            camera.timeline.settings = settings
            for channel in camera.channels.values():
                channel.configure(settings)

    def reset(self) -> None:
        """Forget the time, and all that has one. The calibration and the static transforms stay."""
        for camera in self._cameras.all:
            camera.timeline.restart()
            camera.previous = None
            for channel in camera.channels.values():
                channel.forget()

    def disconnect(self, name: str) -> None:
        """No more is coming on this channel, so no frame waits for it."""
        for camera in self._cameras.all:
            camera.channels[name].disconnect()

    def add(self, event: Event) -> None:
        name, value, arrival_s = event[:3]
        if arrival_s > self._now_s:
            self._now_s = arrival_s
        if type(value) is Fault and name != CAMERA_INFO:
            self._note(*value)
        elif name == DETECTIONS:
            self._add_frame(event)
        elif name == LIVE:
            self._add_request(event)
        else:
            self._add_input(TF if name == TF_STATIC else name, value, arrival_s)
        if name == DEPTH:
            self.wants_space = True
        self._complete_frames()

    def take(self, now_s: float) -> SyncedFrame | None:
        """The next frame to track, if one is complete."""
        if now_s > self._now_s:
            self._now_s = now_s
        if self._complete < len(self._frames):
            self._complete_frames()
        if not self._complete:
            self._overloaded = False
            return None
        if self._overloaded or self._now_s - self._frames[0].complete_s > self.settings.max_backlog_s:
            self._overloaded = True
            self._skip_to(len(self._cameras.numbered))
        self._complete -= 1
        return self._frames.popleft()

    def take_request(self, now_s: float) -> tuple[Event, int] | None:
        """The next event that asks for live tracks, and its camera's number."""
        if not self._live:
            return None
        return self._live.take(now_s, self.settings.max_backlog_s, len(self._cameras.numbered))

    def stop_waiting(self) -> None:
        """Complete every frame with what has come, as at the end of a recording."""
        self._complete_frames(wait=False)

    def _add_input(self, name: str, value: Any, now_s: float) -> None:
        cameras = self._cameras
        if value is EXPECTED:
            if len(cameras.numbered) == 1:  # otherwise it is not known for which camera
                cameras.first.channels[name].expect(now_s)
        elif name == TF or type(value) is Fault:
            cameras.first.channels[name].add(value, now_s)
        elif camera := cameras.of_input(value.frame_id if name == CAMERA_INFO else value.header.frame_id, value, now_s):
            camera.channels[name].add(value, now_s)

    def _add_request(self, event: Event) -> None:
        """A tick is for every camera. One that has had no detections has the number NO_CAMERA."""
        header, cameras = event.value.header, self._cameras
        for camera in [cameras.of_live_frame(header.frame_id, event.arrival_s)] if header else cameras.numbered:
            self._live.add(event, NO_CAMERA if camera is None or camera.number is None else camera.number)

    def _add_frame(self, event: Event) -> None:
        detections, cues = event.value, NO_CUES
        if type(detections) is Detected:
            cues, detections = Cues(detections.image), detections.detections
        elif type(detections) is not Detections3D:
            detections = rescaled(detections, self.settings)
        stamp_ns, frame_id = detections.header.stamp_ns, detections.header.frame_id
        camera = self._cameras.of_detections(frame_id, event.arrival_s)
        if camera is None or (moment := camera.timeline.place(stamp_ns, event.arrival_s)) is None:
            return
        if camera.previous and camera.previous.moment.segment != moment.segment:
            self.stop_waiting()
            camera.jumped = True
            for channel in camera.channels.values():
                channel.follow_jump(camera.previous.detections.header.stamp_ns, stamp_ns)
        elif camera.jumped:
            camera.jumped = False
            for channel in camera.channels.values():
                channel.confirm_jump()
        if type(detections) is Detections3D or detections.poses is not None:
            self.wants_space, camera.tf.detector_frame = True, frame_id.lstrip("/")
        stamped = moment.stamped and self.settings.time_source == "stamp"
        camera.previous = SyncedFrame(
            event, detections, moment, stamp_ns if stamped else None, cues, camera.number or 0
        )
        self._frames.append(camera.previous)

    def _complete_frames(self, *, wait: bool = True) -> None:
        while waiting := len(self._frames) - self._complete:
            frame, space = self._frames[self._complete], self.wants_space and self.space_ready
            camera = self._cameras.numbered[frame.camera]
            if space or camera.images.camera:
                wait_s = camera.wait_s(frame, self._now_s, space) if wait and waiting < MAX_WAITING_FRAMES else None
                if wait_s is not None:
                    self._wait_ends_s = frame.event.arrival_s + wait_s
                    return
                frame.picture = camera.images.claim(frame, self._now_s)
                frame.view = camera.view(frame, self._now_s) if space else None
            frame.complete_s = self._now_s
            self._complete += 1
            if self._complete > MAX_COMPLETE_FRAMES:
                self._skip_to(MAX_COMPLETE_FRAMES)

    def _skip_to(self, kept: int) -> None:
        while self._complete > kept:
            queued_s, self._complete = self._now_s - self._frames.popleft().complete_s, self._complete - 1
            self._note(Problem.OVERLOAD, f"frames come faster than they are tracked; it queued for {queued_s:.3f} s")
