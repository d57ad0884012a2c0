"""Every parameter of world_node and of its replay, checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from g2mot_ros.core.config import checked
from g2mot_ros.core.driver_settings import QOS, NodeSettings, SensorTopics
from g2mot_ros.core.settings import Declared
from g2mot_ros.parameters import DriverParameters, InEffect, in_effect_of, resolve_surroundings, under
from g2mot_ros.sync.events import CAMERA_INFO, DEPTH, DETECTIONS, IMAGE
from g2mot_ros.world.settings import WorldConfig, resolve_world

SENSORS = "sensors"
MAX_SENSORS = 64
COMPRESSED = "/compressed"
NAMES = Declared(SENSORS, "", "The sensors' names. Each has its topics under sensors.NAME", "", None, None, ())
_OF_TRACKER = ("world", "identity", "embedder", "device")
_SECTIONS = (*_OF_TRACKER, SENSORS, "node", "stream", QOS)


@dataclass(frozen=True)
class WorldParameters(DriverParameters):
    driver: NodeSettings
    tracker: WorldConfig
    sensors: Mapping[str, SensorTopics]

    @property
    def title(self) -> str:
        return "world tracker"

    def in_effect(self) -> InEffect:
        found = super().in_effect() | {SENSORS: (list(self.sensors), NAMES)}
        return found | in_effect_of({f"{SENSORS}.{name}.": topics for name, topics in self.sensors.items()})

    def changed(self, changes: Mapping[str, Any]) -> "WorldParameters":
        return resolve_world_parameters(self.flat() | dict(changes))

    def check_complete(self) -> None:
        """Replay may find the sensors for itself, and warming up needs neither, so resolving does not ask for these."""
        if not self.driver.fixed_frame:
            raise ValueError("the world needs fixed_frame: a tf frame whose z points up, such as odom")
        if not self.sensors:
            raise ValueError(f"the world needs {SENSORS}: their names, such as [lidar, front]")

    def topics_of(self, name: str) -> dict[str, str]:
        """By channel, those that a sensor is read from. Its calibration is beside its other topics unless given."""
        given = self.sensors[name]
        detections = given.detections or f"{name}/{DETECTIONS}"
        folder, slash, _ = (given.image.removesuffix(COMPRESSED) or given.depth or detections).rpartition("/")
        topics = {
            CAMERA_INFO: given.camera_info or folder + slash + CAMERA_INFO,
            DEPTH: given.depth,
            IMAGE: given.image,
        }
        return {channel: topic for channel, topic in topics.items() if topic} | {DETECTIONS: detections}


def is_world(flat: Mapping[str, Any]) -> bool:
    """Whether any of these parameters is one that only the world has."""
    return any(key.partition(".")[0] in (SENSORS, "world") for key in flat)


def resolve_world_parameters(flat: Mapping[str, Any]) -> WorldParameters:
    """From dotted keys. Raises ValueError for an unknown key or name, or a bad value."""
    loose = {key: value for key, value in flat.items() if key.partition(".")[0] not in _SECTIONS}
    others = [name if name == "device" else f"{name}.*" for name in _SECTIONS]
    return WorldParameters(
        driver=checked(NodeSettings, loose, "", [SENSORS, *others]),
        tracker=resolve_world({key: value for key, value in flat.items() if key.partition(".")[0] in _OF_TRACKER}),
        sensors=_sensors(flat),
        **resolve_surroundings(flat),
    )


def _sensors(flat: Mapping[str, Any]) -> dict[str, SensorTopics]:
    """Those that are listed, or without a list those that have a topic."""
    described = list(dict.fromkeys(key.partition(".")[0] for key in under(f"{SENSORS}.", flat)))
    listed = flat.get(SENSORS) or sorted(described)
    names = re.findall(r"[^\s,\[\]'\"]+", listed) if isinstance(listed, str) else listed
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{SENSORS} must be a list of names, such as [lidar, front]; got {listed!r}")
    for name in names:
        if not re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name):
            raise ValueError(f"a sensor's name is a letter, then letters, digits and single underscores; got {name!r}")
    if not len(set(names)) == len(names) <= MAX_SENSORS:
        raise ValueError(f"{SENSORS} must be at most {MAX_SENSORS} different names; got {', '.join(names)}")
    for name in set(described) - set(names):
        raise ValueError(f"{SENSORS}.{name}.* is of no sensor; {SENSORS} has {', '.join(names)}")
    prefixes = {name: f"{SENSORS}.{name}." for name in names}
    return {name: checked(SensorTopics, under(prefix, flat), prefix, []) for name, prefix in prefixes.items()}
