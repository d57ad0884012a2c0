"""A motion model."""

from g2mot_ros.core.arrays import Ints
from g2mot_ros.core.frame import NONE, Frame
from g2mot_ros.core.settings import Settings, setting
from g2mot_ros.core.table import TrackTable


class AlphaBetaSettings(Settings):
    box_gain: float = setting(0.7, "How far a box moves towards its detection", low=0, high=1)
    velocity_gain: float = setting(0.3, "How much of the surprise goes into the velocity", low=0, high=1)
    noise_px: float = setting(3.0, "The noise of a detection", unit="px", low=0.01)


class AlphaBeta:
    """Constant velocity with fixed gains."""

    Settings = AlphaBetaSettings

    def __init__(self, settings: AlphaBetaSettings) -> None:
        self._settings = settings

    def predict(self, table: TrackTable, frame: Frame) -> None:
        tracks = table.tracks
        tracks["box"][:, :2] += tracks["velocity"][:, :2] * frame.interval_s
        frame.detections["noise_var"] = self._settings.noise_px**2

    def recover(self, table: TrackTable, frame: Frame, matches: Ints) -> Ints:
        return matches

    def correct(self, table: TrackTable, frame: Frame) -> None:
        tracks = table.tracks
        seen = tracks["detection"] != NONE
        surprise = frame.detections["box"][tracks["detection"][seen]] - tracks["box"][seen]
        gap_s = (frame.stamp - tracks["seen_at"][seen]).clip(min=frame.period_s)
        tracks["box"][seen] += self._settings.box_gain * surprise
        tracks["velocity"][seen, :2] += self._settings.velocity_gain * surprise[:, :2] / gap_s[:, None]

    def start(self, table: TrackTable, frame: Frame, first: int) -> None:
        """A newborn track already stands still on its detection's box."""
