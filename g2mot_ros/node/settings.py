"""All the node's parameters, checked: its own, the stream's and the tracker's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from g2mot_ros.core.config import SELECTORS, Config, GeneralSettings, checked, resolve, tracker_keys
from g2mot_ros.core.settings import Declared, Settings, declared, setting
from g2mot_ros.stream.settings import StreamSettings


class DriverSettings(GeneralSettings):
    autostart: bool = setting(True, "Configure and activate at once, rather than wait for lifecycle requests")
    id_prefix: str = setting("", "Put before every track id, to tell several trackers' ids apart")
    image_transport: Literal["raw", "compressed"] = setting("raw", "With compressed, read `image`/compressed")


class TopicSettings(Settings):
    queue_depth: int = setting(30, "The QoS history of each topic", unit="messages", low=1, high=10_000)


@dataclass(frozen=True)
class NodeConfig:
    driver: DriverSettings
    topics: TopicSettings
    stream: StreamSettings
    tracker: Config

    def parameters(self) -> dict[str, tuple[Any, Declared]]:
        """Each parameter's value in effect, and its declaration."""
        declarations = self.tracker.declared()
        found = {key: (value, declarations[key]) for key, value in self.tracker.flat().items()}
        for prefix, settings in (("", self.driver), ("node.", self.topics), ("stream.", self.stream)):
            found |= {prefix + entry.name: (getattr(settings, entry.name), entry) for entry in declared(type(settings))}
        return found


def resolve_node(flat: Mapping[str, Any]) -> NodeConfig:
    """From dotted keys. Raises ValueError for an unknown key or name, or a bad value."""
    sections = (*SELECTORS, "node", "stream")
    loose = {key: value for key, value in flat.items() if not key.startswith(tuple(f"{name}." for name in sections))}
    return NodeConfig(
        checked(DriverSettings, loose, "", [f"{name}.*" for name in sections]),
        checked(TopicSettings, _under("node.", flat), "node.", []),
        checked(StreamSettings, _under("stream.", flat), "stream.", []),
        resolve(tracker_keys(flat)),
    )


def _under(prefix: str, flat: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
