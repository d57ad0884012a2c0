"""Every parameter of the node and of replay, checked."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from g2mot_ros.core.config import SELECTORS, Config, checked, resolve, tracker_keys
from g2mot_ros.core.driver_settings import QOS, DriverSettings, NodeSettings, QosOverride, StreamSettings, TopicSettings
from g2mot_ros.core.settings import Declared, Settings, declared
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.identity.target import parse_wish

InEffect: TypeAlias = dict[str, tuple[Any, Declared]]  # each parameter's value, and its declaration


class TrackerConfig(Protocol):
    def flat(self) -> dict[str, Any]: ...

    def declared(self) -> dict[str, Declared]: ...


@dataclass(frozen=True)
class DriverParameters(ABC):
    """What tracker_node and world_node both have."""

    driver: NodeSettings
    topics: TopicSettings
    stream: StreamSettings
    tracker: TrackerConfig
    qos: Mapping[str, QosOverride]  # by "TOPIC.subscription" or "TOPIC.publisher"

    @property
    @abstractmethod
    def title(self) -> str:
        """What is run, for a message."""

    @property
    def notice(self) -> str:
        """One line about the given keys that were dropped, or ""."""
        return ""

    @abstractmethod
    def changed(self, changes: Mapping[str, Any]) -> "DriverParameters":
        """Raises ValueError for a bad value."""

    def in_effect(self) -> InEffect:
        declarations = self.tracker.declared()
        found = {key: (value, declarations[key]) for key, value in self.tracker.flat().items()}
        groups: dict[str, Settings] = {"": self.driver, "node.": self.topics, "stream.": self.stream}
        return found | in_effect_of(groups | {f"{QOS}.{end}.": override for end, override in self.qos.items()})

    def flat(self) -> dict[str, Any]:
        return {key: value for key, (value, _) in self.in_effect().items()}


@dataclass(frozen=True)
class Parameters(DriverParameters):
    driver: DriverSettings
    tracker: Config
    grounding: Grounding

    @property
    def title(self) -> str:
        return f"{self.driver.preset} preset"

    @property
    def notice(self) -> str:
        return self.tracker.notice

    def in_effect(self) -> InEffect:
        return super().in_effect() | self.grounding.parameters()

    def changed(self, changes: Mapping[str, Any]) -> "Parameters":
        for name, effect in (("query", "tracks everything"), ("follow", "follows nothing")):
            if changes.get(name, "") is None:  # ROS would undeclare it
                raise ValueError(f"{name} cannot be unset; an empty string {effect}")
        return resolve_parameters(self.flat() | dict(changes))


def is_live(key: str, value: Any) -> bool:
    """Whether a parameter can change while the node runs."""
    section = key.partition(".")[0]
    return section in ("stream", "query", "follow") or (section in (*SELECTORS, "world") and not isinstance(value, str))


def resolve_parameters(flat: Mapping[str, Any]) -> Parameters:
    """From dotted keys. Raises ValueError for an unknown key or name, or a bad value."""
    sections = (*SELECTORS, "detector", "grounding", "node", "query", "stream", QOS)
    loose = {key: value for key, value in flat.items() if not key.startswith(tuple(f"{name}." for name in sections))}
    loose.pop("query", None)
    if "follow" in loose:
        loose["follow"] = str(loose["follow"] if loose["follow"] is not None else "")  # an id may come as a number
    others = ["query", *(f"{name}.*" for name in sections if name != "query")]
    config = Parameters(
        driver=checked(DriverSettings, loose, "", others),
        **resolve_surroundings(flat),
        tracker=resolve(tracker_keys(flat)),
        grounding=resolve_grounding(flat),
    )
    parse_wish(config.driver.follow, config.driver.id_prefix)
    config.stream.check_frame(config.driver.fixed_frame)
    return config


def resolve_surroundings(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `DriverParameters` that are the same for any tracker."""
    ends = sorted({key.rpartition(".")[0] for key in under(f"{QOS}.", flat)})
    return {
        "topics": checked(TopicSettings, under("node.", flat), "node.", []),
        "stream": checked(StreamSettings, under("stream.", flat), "stream.", []),
        "qos": {end: _override(end, flat) for end in ends},
    }


def in_effect_of(groups: Mapping[str, Settings]) -> InEffect:
    """Of settings by the prefix of their keys."""
    return {
        prefix + entry.name: (getattr(settings, entry.name), entry)
        for prefix, settings in groups.items()
        for entry in declared(type(settings))
    }


def _override(end: str, flat: Mapping[str, Any]) -> QosOverride:
    prefix = f"{QOS}.{end}."
    if not end.endswith((".subscription", ".publisher")):
        raise ValueError(f"unknown setting {prefix}*; valid: {QOS}.TOPIC.subscription.*, {QOS}.TOPIC.publisher.*")
    override: QosOverride = checked(QosOverride, under(prefix, flat), prefix, [])
    return override


def under(prefix: str, flat: Mapping[str, Any]) -> dict[str, Any]:
    return {key.removeprefix(prefix): value for key, value in flat.items() if key.startswith(prefix)}
