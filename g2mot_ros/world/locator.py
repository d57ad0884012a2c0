"""The two steps of 3D around the tracker's: what a view tells it beforehand, and where its tracks are afterwards."""

import cv2  # noqa: F401  # loaded with the rest of 3D, and not by the first lens with distortion
import numpy as np

from g2mot_ros.core.arrays import Floats, Image, Records
from g2mot_ros.core.driver_settings import StreamSettings
from g2mot_ros.core.tracks import Tracks
from g2mot_ros.messages.cdr import Header
from g2mot_ros.messages.depth import Depth
from g2mot_ros.messages.detections import ORIENTATION_W, Detections
from g2mot_ros.messages.places import UNKNOWN_ANGLE_VAR, Tracks3D
from g2mot_ros.messages.tracks import encode_array
from g2mot_ros.sync.frames import CameraGeometry
from g2mot_ros.sync.problems import Note
from g2mot_ros.sync.transforms import IDENTITY, Transform, rotations
from g2mot_ros.world.filters import Filters
from g2mot_ros.world.layers import find_layers
from g2mot_ros.world.measurements import FROM_POSE, MEASUREMENT, measure_positions
from g2mot_ros.world.scale_check import ScaleCheck


class Locator:
    """Call `measure`, update the tracker, and call `place`."""

    def __init__(self, note: Note) -> None:
        self._scale = ScaleCheck(note)
        self._target: str | None = None  # set by the first frame that could be placed
        self._height_axis = 1
        self.reset()

    def reset(self) -> None:
        self._filters = Filters()
        self._camera: Transform | None = None
        self._turns: dict[int, tuple[Floats, Floats]] = {}  # the previous frame's orientations, by id
        self._measurements = np.zeros(0, MEASUREMENT)

    def measure(
        self, detections: Detections, image: Image | None, view: CameraGeometry, settings: StreamSettings
    ) -> tuple[Floats | None, Floats | None]:
        """The camera's move and the detections' ranges, where they are known."""
        ranged = view.detector or (view.camera and (view.depth or settings.ground_plane))
        if ranged and view.target != self._target:
            self._target, self._filters = view.target, Filters()
        self._filters.acceleration_var = settings.steady_acceleration, settings.manoeuvre_acceleration
        before, self._camera = self._camera, view.camera
        move = None
        # A chain of static links says nothing of how the camera moves, and the images may know better.
        if before and view.camera and view.camera.moving and view.calibration:
            move = view.calibration.camera_move(view.camera.rotation.T @ before.rotation)
        if self._target is None:
            return move, None
        if view.camera:
            self._height_axis = int(np.abs(view.camera.rotation[:, 1]).argmax())
        boxes = detections.envelopes
        if view.calibration and image is not None:  # a driver may scale the image down and not its calibration
            boxes = boxes * np.tile(view.calibration.size / image.shape[1::-1], 2)
        self._measurements = found = measure_positions(boxes, detections.poses, view, settings)
        if (
            view.calibration
            and image is None
            and self._scale.is_off(boxes, found["clear"], view.calibration, view.depth)
        ):
            found["distance"][found["source"] < FROM_POSE] = np.nan
        return move, np.where(found["clear"], found["distance"][:, 0], np.nan)

    def place(self, tracks: Tracks, detections: Detections, view: CameraGeometry, stamp: float) -> Tracks3D | None:
        """None until a frame has had all that 3D needs. From then on, tracks are predicted through what is missing."""
        if self._target is None:
            return None
        estimates = self._filters.update(tracks.ids, tracks.detection_index, self._measurements, stamp)
        turns = _orientations(tracks, detections, self._measurements, view.detector)
        if view.detector:
            self._keep_orientations(tracks, turns)
            self._turns = dict(zip(tracks.ids.tolist(), zip(*turns, strict=True), strict=True))
        return self._described(detections.header, estimates, turns)

    def predict(self, tracks: Tracks, header: Header, stamp: float) -> Tracks3D | None:
        """Where live tracks are by their filters, which stay as they were."""
        if self._target is None:
            return None
        self._keep_orientations(tracks, turns := _unknown_orientations(len(tracks)))
        return self._described(header, self._filters.predict(tracks.ids, stamp), turns)

    def _keep_orientations(self, tracks: Tracks, turns: tuple[Floats, Floats]) -> None:
        """Of the tracks that are shown on prediction."""
        for row in np.flatnonzero(tracks.detection_index < 0):
            turns[0][row], turns[1][row] = self._turns.get(int(tracks.ids[row]), (turns[0][row], turns[1][row]))

    def _described(self, header: Header, estimates: Records, turns: tuple[Floats, Floats]) -> Tracks3D:
        sizes, states = estimates["size"][:, (0, 0, 0)], estimates["state"]
        sizes[:, self._height_axis] = estimates["size"][:, 1]
        header = header._replace(frame_id=self._target or "")
        return Tracks3D(header, states[:, :3], states[:, 3:], estimates["cov"], sizes, *turns)


def prepare(*, transforms: bool) -> None:
    """Compile the kernels, and load what transforms need."""
    find_layers(Depth("", np.ones((1, 1)), 1.0), np.zeros((0, 4)), np.zeros(0))
    Filters().update(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, MEASUREMENT), 0.0)
    encode_array(Header(0, 0, ""), np.empty(0, object), np.zeros(0, np.int64), "", np.zeros((0, 1)))
    if transforms:
        rotations()


def _unknown_orientations(count: int) -> tuple[Floats, Floats]:
    quaternions, covariances = np.zeros((count, 4)), np.zeros((count, 3, 3))
    quaternions[:, 3], covariances[:] = 1, UNKNOWN_ANGLE_VAR * IDENTITY.rotation
    return quaternions, covariances


def _orientations(
    tracks: Tracks, detections: Detections, measurements: Records, detector: Transform | None
) -> tuple[Floats, Floats]:
    quaternions, covariances = _unknown_orientations(len(tracks))
    if detector is None or detections.poses is None:
        return quaternions, covariances
    rows = np.flatnonzero(tracks.detection_index >= 0)
    poses = detections.poses[tracks.detection_index[rows]].clip(-1e9, 1e9)
    given, spreads = poses[:, 3 : ORIENTATION_W + 1], poses[:, 7:].reshape(-1, 6, 6)[:, 3:, 3:]
    meant = (measurements["source"][tracks.detection_index[rows]] >= FROM_POSE) & np.isfinite(spreads).all(axis=(1, 2))
    # The identity with no covariance is a field that nobody filled in.
    meant &= (np.abs((given**2).sum(axis=1) - 1) < 0.1) & (given[:, :3].any(axis=1) | spreads.any(axis=(1, 2)))
    if meant.any():
        given = given[meant]
        if detector is not IDENTITY:
            given = (rotations().from_matrix(detector.rotation) * rotations().from_quat(given)).as_quat()
        quaternions[rows[meant]] = given
        covariances[rows[meant]] = detector.rotation @ spreads[meant] @ detector.rotation.T
    return quaternions, covariances
