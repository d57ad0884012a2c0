"""All the node's parameters, checked: its own, the stream's and the tracker's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from g2mot_ros.core.config import SELECTORS, Config, GeneralSettings, checked, resolve, tracker_keys
from g2mot_ros.core.settings import Declared, Settings, declared, setting
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.stream.settings import StreamSettings

QOS = "qos_overrides"


class DriverSettings(GeneralSettings):
    autostart: bool = setting(True, "Configure and activate at once, rather than wait for lifecycle requests")
    id_prefix: str = setting("", "Put before every track id, to tell several trackers' ids apart")
    fixed_frame: str = setting("", "The tf frame of tracks in metres, such as odom. Empty uses the camera's, and no tf")
    image_transport: Literal["raw", "compressed"] = setting("raw", "With compressed, read `image`/compressed")


class TopicSettings(Settings):
    queue_depth: int = setting(100, "The QoS history of detections and tracks", unit="messages", low=1, high=10_000)
    image_queue_depth: int = setting(30, "The QoS history of the camera", unit="messages", low=1, high=1000)


class QosOverride(Settings):
    """ROS's own `qos_overrides.TOPIC.subscription.*` and `qos_overrides.TOPIC.publisher.*`."""

    reliability: Literal["auto", "reliable", "best_effort"] = setting(
        "auto", "With auto, a subscription follows its publishers and a publisher is reliable"
    )
    durability: Literal["volatile", "transient_local"] = setting("volatile", "Whether late joiners get old messages")
    history: Literal["keep_last"] = setting("keep_last", "Every queue is bounded")
    depth: int = setting(0, "The length of the history, or 0 for the node's own", unit="messages", low=0, high=10_000)


@dataclass(frozen=True)
class NodeConfig:
    driver: DriverSettings
    topics: TopicSettings
    stream: StreamSettings
    tracker: Config
    grounding: Grounding
    qos: Mapping[str, QosOverride]  # by "TOPIC.subscription" or "TOPIC.publisher"

    def parameters(self) -> dict[str, tuple[Any, Declared]]:
        """Each parameter's value in effect, and its declaration."""
        declarations = self.tracker.declared()
        found = {key: (value, declarations[key]) for key, value in self.tracker.flat().items()}
        groups: dict[str, Settings] = {"": self.driver, "node.": self.topics, "stream.": self.stream}
        groups |= {f"{QOS}.{end}.": override for end, override in self.qos.items()}
        for prefix, settings in groups.items():
            found |= {prefix + entry.name: (getattr(settings, entry.name), entry) for entry in declared(type(settings))}
        return found | self.grounding.parameters()

    def changed(self, changes: Mapping[str, Any]) -> "NodeConfig":
        """Raises ValueError for a bad value."""
        if changes.get("query", "") is None:  # ROS would undeclare it
            raise ValueError("query cannot be unset; an empty string tracks everything")
        return resolve_node({key: value for key, (value, _) in self.parameters().items()} | dict(changes))


def is_live(key: str, value: Any) -> bool:
    """Whether a parameter can change while the node runs."""
    section = key.partition(".")[0]
    return section in ("stream", "query") or (section in SELECTORS and not isinstance(value, str))


def resolve_node(flat: Mapping[str, Any]) -> NodeConfig:
    """From dotted keys. Raises ValueError for an unknown key or name, or a bad value."""
    sections = (*SELECTORS, "detector", "grounding", "node", "query", "stream", QOS)
    loose = {key: value for key, value in flat.items() if not key.startswith(tuple(f"{name}." for name in sections))}
    loose.pop("query", None)
    config = NodeConfig(
        checked(DriverSettings, loose, "", ["query", *(f"{name}.*" for name in sections if name != "query")]),
        checked(TopicSettings, _under("node.", flat), "node.", []),
        checked(StreamSettings, _under("stream.", flat), "stream.", []),
        resolve(tracker_keys(flat)),
        resolve_grounding(flat),
        {end: _override(end, flat) for end in sorted({key.rpartition(".")[0] for key in _under(f"{QOS}.", flat)})},
    )
    config.stream.check_frame(config.driver.fixed_frame)
    return config


def _override(end: str, flat: Mapping[str, Any]) -> QosOverride:
    prefix = f"{QOS}.{end}."
    if not end.endswith((".subscription", ".publisher")):
        raise ValueError(f"unknown setting {prefix}*; valid: {QOS}.TOPIC.subscription.*, {QOS}.TOPIC.publisher.*")
    override: QosOverride = checked(QosOverride, _under(prefix, flat), prefix, [])
    return override


def _under(prefix: str, flat: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
