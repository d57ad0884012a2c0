"""The settings of tracking in metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from g2mot_ros.core.config import Config, checked, resolve, within
from g2mot_ros.core.settings import Declared, Settings, declared, setting

PREFIX = "world."
SHARED = ("identity", "embedder", "device")  # with the 2D tracker, by the first word of their keys


class WorldSettings(Settings):
    steady_acceleration: float = setting(
        0.1, "Process noise of a steadily moving object of up to 1 m", unit="m²/s³", low=1e-6, high=1e3
    )
    manoeuvre_acceleration: float = setting(
        1.5, "Process noise of one that starts, stops or turns", unit="m²/s³", low=1e-3, high=1e4
    )
    pose_noise: float = setting(0.04, "The error of a sensor's pose, as a share of its travel", low=0, high=1)
    max_late_s: float = setting(0.5, "How far a sensor's frame may lag the newest of any", unit="s", low=0, high=5)
    moving_lost_s: float = setting(10.0, "How long a track is kept that no sensor can see", unit="s", low=0, high=60)
    max_lost_s: float = setting(15.0, "The same for one that stood still", unit="s", low=0, high=600)
    confirm_odds: float = setting(0.5, "The log-odds of existence that confirm a track", low=-2, high=5)
    min_trust: float = setting(-1.1, "The mean log-odds of its boxes, below which a track is withheld", low=-9, high=4)
    coast_s: float = setting(
        1.0, "How long a track that is out of sight is shown on prediction", unit="s", low=0, high=60
    )
    coast_std_m: float = setting(0.4, "Such a track is withheld once it is less certain", unit="m", low=0, high=100)


@dataclass(frozen=True)
class WorldConfig:
    settings: WorldSettings
    shared: Config

    def flat(self) -> dict[str, Any]:
        """Every value in effect, by dotted key. `resolve_world` makes an equal WorldConfig of it."""
        own = {PREFIX + name: value for name, value in self.settings}
        return own | {key: value for key, value in self.shared.flat().items() if _is_shared(key)}

    def declared(self) -> dict[str, Declared]:
        own = {PREFIX + entry.name: entry for entry in declared(WorldSettings)}
        return own | {key: entry for key, entry in self.shared.declared().items() if _is_shared(key)}


def resolve_world(flat: Mapping[str, Any]) -> WorldConfig:
    """Raises ValueError for an unknown key or a bad value."""
    for key in flat:
        if not (key.startswith(PREFIX) or _is_shared(key)):
            raise ValueError(f"unknown setting {key!r}; valid here: world.*, identity.*, embedder.*, device")
    shared = resolve({key: value for key, value in flat.items() if _is_shared(key)})
    return WorldConfig(checked(WorldSettings, within("world", flat), PREFIX, []), shared)


def _is_shared(key: str) -> bool:
    return key.partition(".")[0] in SHARED
