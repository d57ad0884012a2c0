"""Every parameter of the node and of replay, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from g2mot_ros.core.config import SELECTORS, Config, checked, resolve, tracker_keys
from g2mot_ros.core.driver_settings import QOS, DriverSettings, QosOverride, StreamSettings, TopicSettings
from g2mot_ros.core.settings import Declared, Settings, declared
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.identity.target import parse_wish


@dataclass(frozen=True)
class Parameters:
    driver: DriverSettings
    topics: TopicSettings
    stream: StreamSettings
    tracker: Config
    grounding: Grounding
    qos: Mapping[str, QosOverride]  # by "TOPIC.subscription" or "TOPIC.publisher"

    def in_effect(self) -> dict[str, tuple[Any, Declared]]:
        """Each parameter's value in effect, and its declaration."""
        declarations = self.tracker.declared()
        found = {key: (value, declarations[key]) for key, value in self.tracker.flat().items()}
        groups: dict[str, Settings] = {"": self.driver, "node.": self.topics, "stream.": self.stream}
        groups |= {f"{QOS}.{end}.": override for end, override in self.qos.items()}
        for prefix, settings in groups.items():
            found |= {prefix + entry.name: (getattr(settings, entry.name), entry) for entry in declared(type(settings))}
        return found | self.grounding.parameters()

    def changed(self, changes: Mapping[str, Any]) -> "Parameters":
        """Raises ValueError for a bad value."""
        for name, effect in (("query", "tracks everything"), ("follow", "follows nothing")):
            if changes.get(name, "") is None:  # ROS would undeclare it
                raise ValueError(f"{name} cannot be unset; an empty string {effect}")
        return resolve_parameters({key: value for key, (value, _) in self.in_effect().items()} | dict(changes))


def is_live(key: str, value: Any) -> bool:
    """Whether a parameter can change while the node runs."""
    section = key.partition(".")[0]
    return section in ("stream", "query", "follow") or (section in SELECTORS and not isinstance(value, str))


def resolve_parameters(flat: Mapping[str, Any]) -> Parameters:
    """From dotted keys. Raises ValueError for an unknown key or name, or a bad value."""
    sections = (*SELECTORS, "detector", "grounding", "node", "query", "stream", QOS)
    loose = {key: value for key, value in flat.items() if not key.startswith(tuple(f"{name}." for name in sections))}
    loose.pop("query", None)
    if "follow" in loose:
        loose["follow"] = str(loose["follow"] if loose["follow"] is not None else "")  # an id may come as a number
    config = Parameters(
        checked(DriverSettings, loose, "", ["query", *(f"{name}.*" for name in sections if name != "query")]),
        checked(TopicSettings, _under("node.", flat), "node.", []),
        checked(StreamSettings, _under("stream.", flat), "stream.", []),
        resolve(tracker_keys(flat)),
        resolve_grounding(flat),
        {end: _override(end, flat) for end in sorted({key.rpartition(".")[0] for key in _under(f"{QOS}.", flat)})},
    )
    parse_wish(config.driver.follow, config.driver.id_prefix)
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
