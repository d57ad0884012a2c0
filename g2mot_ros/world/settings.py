"""The settings of tracking in metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from g2mot_ros.core.config import Config, checked, resolve, within
from g2mot_ros.core.settings import Declared, Settings, declared, setting

PREFIX = "world."
SHARED = ("identity", "embedder", "device")  # with the 2D tracker, by the first word of their keys


class FilterSettings(Settings):
    """Of the one 3D filter, which `tracker_node` uses too."""

    steady_acceleration: float = setting(
        0.01, "Process noise of a steadily moving object", unit="m²/s³", low=1e-6, high=1e3
    )
    manoeuvre_acceleration: float = setting(
        3.0, "Process noise of one that starts, stops or turns", unit="m²/s³", low=1e-3, high=1e4
    )


class WorldSettings(FilterSettings):
    max_late_s: float = setting(0.5, "How far a sensor's frame may lag the newest of any", unit="s", low=0, high=5)
    moving_lost_s: float = setting(4.0, "How long a track is kept that no sensor sees", unit="s", low=0, high=60)
    max_lost_s: float = setting(15.0, "The same for one that stood still", unit="s", low=0, high=600)
    confirm_odds: float = setting(2.0, "The log-odds of existence that confirm a track", low=-10, high=6)
    min_trust: float = setting(0.3, "The mean log-odds of its boxes, below which a track is withheld", low=-9, high=4)
    coast_odds: float = setting(3.0, "The log-odds of existence that show a track on prediction", low=0, high=20)
    coast_std_m: float = setting(0.4, "A predicted track is withheld if less certain", unit="m", low=0, high=100)
    pose_noise: float = setting(0.1, "The error of a sensor's pose, as a share of its travel", low=0, high=1)
    reward: float = setting(6.0, "")
    tail: float = setting(4.0, "")
    hit: float = setting(1.0, "")
    hit_trust: float = setting(0.5, "")
    birth_odds: float = setting(0.0, "")
    birth_trust: float = setting(-1.5, "")
    most_odds: float = setting(6.0, "")
    least_odds: float = setting(-3.0, "")
    prior_k: float = setting(0.5, "")
    trust_k: float = setting(0.5, "")
    young_pen: float = setting(1.0, "")
    trust_mem: float = setting(1.0, "")
    doubt_k: float = setting(2.0, "")
    edge_noise: float = setting(0.04, "")
    occ_noise: float = setting(3.0, "")
    box_noise: float = setting(0.15, "")
    noise_trust: float = setting(0.25, "")
    shape_k: float = setting(1.0, "")
    merge_k: float = setting(0.5, "")
    bias_rate: float = setting(0.003, "")
    noise_rate: float = setting(0.01, "")
    vehicle_k: float = setting(1.0, "")
    floor_k: float = setting(1.0, "")
    max_pd: float = setting(0.9, "")
    vis_floor: float = setting(0.1, "")
    height_std: float = setting(0.1, "")
    solo: float = setting(1.0, "")
    keep_odds: float = setting(0.0, "")
    steady_k: float = setting(0.0, "")
    dup_k: float = setting(2.7, "")
    size_mem: float = setting(20.0, "")
    walk: float = setting(1.0, "")
    lost_pen: float = setting(0.0, "")
    range_k: float = setting(0.02, "")
    fuse_k: float = setting(1.0, "")
    hyst: float = setting(0.5, "")
    coast_s: float = setting(1.0, "")
    yaw_q: float = setting(0.05, "")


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
