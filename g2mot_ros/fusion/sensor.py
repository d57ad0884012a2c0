"""One sensor's queue of frames, and how each of them is handed to the tracker."""

from typing import Any

import numpy as np

from g2mot_ros.core.arrays import Floats, Image
from g2mot_ros.core.driver_settings import StreamSettings
from g2mot_ros.messages.detections import Detections
from g2mot_ros.messages.detections_3d import Detections3D
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, IMAGE, Event
from g2mot_ros.sync.frames import SyncedFrame
from g2mot_ros.sync.pixel_space import FitCheck
from g2mot_ros.sync.problems import Problem, Problems
from g2mot_ros.sync.synchroniser import Synchroniser
from g2mot_ros.sync.transforms import Transform, Transforms

LEVEL_COSINE = 0.7  # a frame whose z is within 45 degrees of up is level enough to give a yaw in
_OF_CAMERAS = (CAMERA_INFO, DEPTH, IMAGE)
_OF_ONE_TRACKER = (Problem.TIME_RESTARTED, Problem.SEVERAL_CAMERAS)  # neither costs the world its tracks


class Sensor:
    """It has a synchroniser of its own, so that its waits hold up no other. All share the buffer of tf."""

    def __init__(
        self, name: str, settings: StreamSettings, fixed_frame: str, transforms: Transforms, of_all: Problems
    ) -> None:
        self.name, self.problems, self._of_all = name, Problems(), of_all
        self.sync = Synchroniser(settings, fixed_frame, self._note_of_sync, transforms)
        self.next: SyncedFrame | None = None  # complete, and waiting for its turn
        self.tracked = self.paired = 0
        self.gives_range: bool | None = None  # in its latest frame
        self._is_3d = False
        self._image_sizes: dict[int, tuple[int, ...]] = {}  # the latest of each camera, whose pixels its boxes are in
        self._fit = FitCheck(self.note)

    def note(self, problem: Problem, detail: str, count: int = 1) -> None:
        self.problems.note(problem, detail, count)
        self._of_all.note(problem, f"{self.name}: {detail}", count)

    def receive(self, event: Event) -> None:
        if isinstance(event.value, Detections):
            self._is_3d, event = False, event._replace(value=event.value._replace(poses=None))
        elif isinstance(event.value, Detections3D) and not self._is_3d:
            self._is_3d = True
            for channel in _OF_CAMERAS:
                self.sync.disconnect(channel)
        if not (self._is_3d and event.channel in _OF_CAMERAS):
            self.sync.add(event)

    def source_of(self, frame: SyncedFrame) -> str:
        """The tracker's name for it. Each further frame_id on its topic is a sensor of its own."""
        return f"{self.name}/{frame.detections.header.frame_id}" if frame.camera else self.name

    def arguments(self, frame: SyncedFrame) -> dict[str, Any] | None:
        """For `update_3d` or `update_2d`, but for the stamp. None without tf or calibration, which has been noted."""
        detections, view, settings = frame.detections, frame.view, self.sync.settings
        given = {"scores": detections.scores, "labels": detections.labels, "sensor": self.source_of(frame)}
        if isinstance(detections, Detections3D):
            self.gives_range = True
            return given | _levelled(detections, view.detector) if view and view.detector else None
        if not (view and view.camera and view.calibration):
            return None
        size, image = view.calibration.size, frame.picture and frame.picture.loaded(self.note)
        if image is not None:  # a driver may scale the image down and not its calibration
            self.paired += 1
            self._image_sizes[frame.camera], image = image.shape[1::-1], _resized(image, *size)
        boxes = detections.envelopes * np.tile(size / self._image_sizes.get(frame.camera, size), 2)
        self._fit.add(boxes, size.astype(int).tolist())
        self.gives_range = settings.ground_plane or view.depth is not None
        ground_m = settings.ground_height_m if settings.ground_plane else None
        seen = {"camera": view.calibration, "ground_height_m": ground_m, "image": image, "depth": view.depth}
        return given | seen | {"boxes": boxes, "pose": _pose(view.camera.rotation, view.camera.origin)}

    def _note_of_sync(self, problem: Problem, detail: str) -> None:
        if problem not in _OF_ONE_TRACKER:
            self.note(problem, detail)


def _resized(image: Image, width: float, height: float) -> Image:
    import cv2

    return (
        image
        if image.shape[:2] == (height, width)
        else np.asarray(cv2.resize(image, (int(width), int(height))), np.uint8)
    )


def _pose(rotation: Floats, origin: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation, origin
    return pose


def _levelled(detections: Detections3D, to_world: Transform) -> dict[str, Floats]:
    """Boxes in a frame such as an optical one have no yaw, so they go into a level frame that faces the same way."""
    rotation = to_world.rotation
    if rotation[2, 2] > LEVEL_COSINE:
        return {"boxes": detections.boxes(), "pose": _pose(rotation, to_world.origin)}
    ahead = rotation[:2, 2 if rotation[2, 2] > -LEVEL_COSINE else 0]
    cos, sin = ahead / np.hypot(*ahead)
    level = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return {"boxes": detections.boxes(level.T @ rotation), "pose": _pose(level, to_world.origin)}
