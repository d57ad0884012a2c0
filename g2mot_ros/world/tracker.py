"""One set of tracks in metres, from any number of cameras and sensors of 3D boxes."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.arrays import Floats, Records
from g2mot_ros.core.assignment import no_matches, solve
from g2mot_ros.core.frame import DETECTION, Frame
from g2mot_ros.core.intake import MAX_BOXES, NO_LABELS, real, seconds
from g2mot_ros.core.kernels import packed, single
from g2mot_ros.core.labels import Vocabulary
from g2mot_ros.core.protocols import Embedder
from g2mot_ros.core.table import TrackTable
from g2mot_ros.core.tracker import Counts
from g2mot_ros.core.tracks import MAX_HORIZON_S, TALLY
from g2mot_ros.identity import reidentifier
from g2mot_ros.identity.sightings import sightings_in
from g2mot_ros.messages.camera_info import Calibration
from g2mot_ros.messages.depth import UNITS_M, Depth
from g2mot_ros.world import association, camera_births, camera_model, existence, motion, sightings
from g2mot_ros.world import boxes as box_model
from g2mot_ros.world.camera import Camera, edge_rays, lens_of
from g2mot_ros.world.exchange import exchange
from g2mot_ros.world.layers import find_layers
from g2mot_ros.world.sensor import Sensor, SensorReport, rigid
from g2mot_ros.world.settings import WorldConfig, WorldSettings, resolve_world
from g2mot_ros.world.state import LAYOUT
from g2mot_ros.world.tracks import WorldTracks, report

__all__ = ["Camera", "WorldTracker", "WorldTracks"]

MAX_SENSORS = 256
LONGEST_STEP_S = 1e3  # no track outlives this
_NO_NUMBERS: Floats = np.empty(0)
_NO_DETECTIONS = np.zeros(0, DETECTION)


class WorldTracker:
    """Each call takes one sensor's frame, and returns every current track. Bad input raises and changes nothing."""

    def __init__(self, config: WorldConfig | None = None) -> None:
        config = config or resolve_world({})
        if not isinstance(config, WorldConfig):
            raise TypeError(f"expected a WorldConfig; for {config!r}, use WorldTracker.from_settings")
        self._embedder: Embedder | None = config.shared.sections["embedder"].create()
        self._adopt(config)
        self._tally, self._lens = single(TALLY), single(camera_model.LENS)
        self.reset()

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "WorldTracker":
        """From dotted keys, such as `{"world.max_lost_s": 30}`."""
        return cls(resolve_world(settings))

    def update_3d(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        *,
        stamp: float,
        labels: Iterable[str] | None = None,
        sensor: str = "lidar",
        pose: ArrayLike | None = None,
    ) -> WorldTracks:
        """Boxes are x, y, z, length, width, height and yaw in the sensor's frame. `pose` is its own in a z-up world."""
        given, placed = real(boxes, "boxes"), rigid(pose)
        if given.shape[1:] != (7,) and (given.ndim == 0 or len(given)):
            raise ValueError(f"boxes must have shape (N, 7), as x, y, z, length, width, height, yaw; got {given.shape}")
        if len(given) > MAX_BOXES:
            raise ValueError(f"{len(given)} boxes in one frame; the limit is {MAX_BOXES}")
        solids, squares = box_model.footprints(given.reshape(-1, 7).copy(), placed)
        own, frame, lag_s = self._begin(sensor, placed, squares, scores, stamp, labels, None)
        bodies = self._table.memory(LAYOUT)[1]
        expected, measured = box_model.observe(bodies, self._packed, own.state, frame.detections, solids, lag_s)
        self._fuse(own, frame, expected, measured, lag_s)
        first = self._add(frame, _NO_NUMBERS)
        box_model.learn(self._table.memory(LAYOUT), own.state, measured, first)
        self._advance_newborn(first, lag_s)
        existence.note_frame(self._table.memory(LAYOUT), self._packed, own.state, frame.detections, expected)
        return self._finish(own, frame)

    def update_2d(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        *,
        stamp: float,
        labels: Iterable[str] | None = None,
        sensor: str = "camera",
        pose: ArrayLike | None = None,
        camera: Camera | Calibration,
        ground_height_m: float | None = None,
        image: ArrayLike | None = None,
        depth: ArrayLike | Depth | None = None,
    ) -> WorldTracks:
        """Boxes are pixel corners, and `pose` is that of the optical frame. `depth` is registered, and in metres.

        Without a ground height or depth, a box can support a track but cannot start one.
        """
        calibration = camera.calibration if isinstance(camera, Camera) else camera
        if not isinstance(calibration, Calibration):
            raise TypeError(f"camera must be a g2mot_ros.Camera; got {camera!r}")
        floor_z = math.nan if ground_height_m is None else _height(ground_height_m)
        corners, depths, placed = real(boxes, "boxes"), _depth(depth), rigid(pose)
        newest = self._stamp
        own, frame, lag_s = self._begin(sensor, placed, corners, scores, stamp, labels, image)
        corners, table, lens = corners.reshape(-1, 4), self._table, self._lens
        lens[0] = (*lens_of(calibration), floor_z)
        with np.errstate(all="ignore"):
            edges = edge_rays(calibration, corners)
            ranges = _NO_NUMBERS if depths is None else _ranges(depths, corners, edges, calibration)
        measured = camera_model.measure(frame.detections, edges, ranges, lens)
        expected = camera_model.observe(table.memory(LAYOUT), self._packed, own.state, lens, lag_s)
        self._fuse(own, frame, expected, measured, lag_s)
        camera_model.learn(table.memory(LAYOUT), own.state, expected, measured)
        if self._stamp == newest:
            exchange(table.memory(LAYOUT), frame.detections)
        starts = camera_births.first_depths(table.memory(LAYOUT), own.state, lens, frame.detections, measured)
        first = self._add(frame, starts)
        existence.note_frame(table.memory(LAYOUT), self._packed, own.state, frame.detections, expected)
        if first < len(table):
            camera_births.start_all(table.memory(LAYOUT), own.state, lens, measured, starts, first)
            self._advance_newborn(first, lag_s)
        frame.image_size = frame.image_size or (int(calibration.size[0]), int(calibration.size[1]))
        return self._finish(own, frame)

    def predict(self, now: float) -> WorldTracks:
        """Where the tracks are at `now`, or at the newest stamp if that is later. It changes nothing."""
        now, (tracks, bodies, _) = max(seconds("now", now, -math.inf), self._stamp), self._table.memory(LAYOUT)
        horizon_s = self.config.settings.coast_s
        kept = tracks["shown"] & (
            now - tracks["seen_at"] <= np.maximum(bodies["due_at"] - tracks["seen_at"], horizon_s)
        )
        tracks, bodies = tracks[kept], bodies[kept]
        motion.advance_all(bodies, self._packed, min(now - self._stamp, MAX_HORIZON_S))
        return WorldTracks(report(tracks, bodies, _NO_DETECTIONS, 0, now, single(TALLY)), self._vocabulary.names, now)

    def reconfigure(self, config: WorldConfig) -> None:
        """Change numbers between frames, keeping the tracks. Any other change raises ValueError."""
        if not isinstance(config, WorldConfig):
            raise TypeError(f"expected a WorldConfig; for {config!r}, use g2mot_ros.world.settings.resolve_world")
        new = config.flat()
        for key, value in self.config.flat().items():
            if new.get(key) != value and (isinstance(value, str) or key.startswith("embedder.")):
                raise ValueError(f"{key} cannot change while tracks are kept")
        self._adopt(config)

    def reset(self, *, restart_ids: bool = False) -> None:
        """Forget the tracks, the time and the sensors. Ids go on counting, unless asked to start from 1."""
        if restart_ids:
            self._tally["ids"] = 0
        self._table, self._vocabulary = TrackTable(), Vocabulary()
        self._sensors: dict[str, Sensor] = {}
        self._stamp, self._identifying = -math.inf, False

    def warm_up(self, *, images: bool = True) -> None:
        """Compile and load everything now, so that no live frame waits. The tracker's own state is untouched."""
        from g2mot_ros.world.warm_up import run_warm_up_frames

        spare = copy.copy(self)
        spare._tally, spare._lens = single(TALLY), single(camera_model.LENS)
        spare.reset()
        run_warm_up_frames(spare, images=images and self.uses_images)

    @property
    def sensors(self) -> dict[str, SensorReport]:
        return {name: sensor.report() for name, sensor in list(self._sensors.items())}

    @property
    def counts(self) -> Counts:
        return Counts(*self._tally[0].item())

    @property
    def uses_images(self) -> bool:
        return self._embedder is not None and self._reidentifier is not None

    @property
    def provider(self) -> str:
        return str(getattr(self._embedder, "provider", ""))

    def _adopt(self, config: WorldConfig) -> None:
        self.config, self._packed = config, packed(config.settings, WorldSettings)
        self._reidentifier: reidentifier.Reidentifier | None = config.shared.sections["identity"].create()

    def _begin(
        self,
        name: str,
        pose: Floats,
        corners: Floats,
        scores: ArrayLike,
        stamp: float,
        labels: Iterable[str] | None,
        image: ArrayLike | None,
    ) -> tuple[Sensor, Frame, float]:
        """Check the input, end the tracks that have run out, and leave the rest at its stamp, until `_fuse`."""
        table, stamp, late_s = self._table, seconds("stamp", stamp, -math.inf), self.config.settings.max_late_s
        if stamp < self._stamp - late_s:
            lag = f"{self._stamp - stamp:.3g} s older than the newest frame of any sensor"
            raise ValueError(f"the stamp of {name!r} is {lag}; world.max_late_s is {late_s:g}")
        if not (sensor := self._sensors.get(name)) and len(self._sensors) == MAX_SENSORS:
            raise ValueError(f"{name!r} is one sensor too many; the limit is {MAX_SENSORS}")
        sensor = sensor or Sensor(len(self._sensors))
        codes = NO_LABELS if labels is None else self._vocabulary.encode(labels, table.tracks)
        embedder = self._embedder if self._reidentifier else None
        frame = sensor.intake.frame(corners, scores, stamp, codes, image, None, None, None, None, None, embedder)

        self._sensors[name] = sensor
        sensor.begin(frame, pose)
        existence.rate(sensor.state, frame.detections)
        if stamp > self._stamp:
            _, bodies, scene = table.memory(LAYOUT)
            motion.advance_all(bodies, self._packed, min(stamp - self._stamp, LONGEST_STEP_S))
            self._stamp = scene["stamp"] = stamp
        if (dead := existence.ended(table.memory(LAYOUT), self._packed, self._stamp)) is not None:
            table.remove(dead)
        if lag_s := self._stamp - stamp:
            motion.extrapolate_all(table.memory(LAYOUT)[1], -lag_s)
        return sensor, frame, lag_s

    def _fuse(self, sensor: Sensor, frame: Frame, expected: Records, measured: Records, lag_s: float) -> None:
        table, matches = self._table, no_matches(self._table)
        memory = table.memory(LAYOUT)
        undecided, pairs, gains = association.match(memory, frame.detections, expected, measured, matches)
        if undecided:
            solve(undecided, matches)
        table.link(frame, matches)
        association.weigh(table.tracks, len(measured), pairs, gains)
        motion.correct_all(memory, sensor.state, expected, measured)
        if lag_s:
            motion.extrapolate_all(memory[1], lag_s)

    def _advance_newborn(self, first: int, lag_s: float) -> None:
        if lag_s:
            motion.advance_all(self._table.memory(LAYOUT)[1][first:], self._packed, lag_s)

    def _add(self, frame: Frame, depths: Floats) -> int:
        """Returns the first newborn's row."""
        first = len(self._table)
        if (born := existence.born(frame.detections, depths)) is not None:
            self._table.add(frame, born)
        return first

    def _finish(self, sensor: Sensor, frame: Frame) -> WorldTracks:
        table = self._table
        if self._reidentifier and (frame.appearance or self._identifying):
            self._identifying = True
            views = sightings_in(table.tracks, frame.detections, frame.image_size[0] if frame.image_size else 0)
            sightings.place(table.memory(LAYOUT), table.memory(reidentifier.LAYOUT)[1], views, self._stamp)
            if frame.appearance and frame.stamp - sensor.viewed_at >= reidentifier.REFRESH_S:
                sensor.viewed_at = frame.stamp
                frame.appearance.raw(views["embedding"][views["clear"] & (views["embedding"] >= 0)])
            self._reidentifier.update(table, views, frame.appearance, self._stamp)
        tracks, bodies, _ = table.memory(LAYOUT)
        rows = report(tracks, bodies, frame.detections, frame.given, self._stamp, self._tally)
        return WorldTracks(rows, self._vocabulary.names, self._stamp)


def _height(given: float) -> float:
    if not (np.ndim(given) == 0 and math.isfinite(real(given, "ground_height_m").item())):
        raise ValueError(f"ground_height_m must be a finite number, or None; got {given!r}")
    return float(given)


def _depth(given: ArrayLike | Depth | None) -> Depth | None:
    if given is None or isinstance(given, Depth):
        return given
    pixels = np.asarray(given)
    if pixels.ndim != 2 or not pixels.size or pixels.dtype.kind not in "fu":
        raise ValueError(f"depth must be (H, W) float metres or uint16 millimetres; got {pixels.dtype} {pixels.shape}")
    return Depth("", pixels, UNITS_M[pixels.dtype.kind])


def _ranges(depth: Depth, corners: Floats, edges: Floats, calibration: Calibration) -> Floats:
    """The depth of each box's surface, where one layer is clearly the object."""
    layers = find_layers(depth, corners / np.tile(calibration.size, 2), (edges[:, 2:] - edges[:, :2]).min(axis=1))
    return np.where(layers["clear"], layers["depth"][:, 0], np.nan)
