"""From a preset and dotted keys such as `motion.alpha` to checked settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from g2mot_ros.core import plugins
from g2mot_ros.core.config_file import read_file
from g2mot_ros.core.lifecycle import RULES
from g2mot_ros.core.settings import Declared, Settings, declared, setting
from g2mot_ros.identity.reidentifier import Reidentifier

__all__ = ["Choice", "Config", "checked", "preset_summary", "presets", "read_file", "resolve", "tracker_keys", "within"]

PRESET_FOLDER = Path(__file__).parents[1] / "presets"
NO_EMBEDDER = "none"
# For each section, the key that picks its class, and what that class is for.
SELECTORS = {
    "motion": ("motion.plugin", "The motion model"),
    "associator": ("associator.plugin", "The associator"),
    "embedder": ("embedder.plugin", "The embedder, used when there are images"),
    "lifecycle": ("lifecycle.rule", "The rule of births, confirmation and deaths"),
    "identity": ("identity.rule", "How an object that returns is recognised, when there are images or embeddings"),
}
BUILT_IN: dict[str, Mapping[str, Any]] = {"lifecycle": RULES, "identity": {"gallery": Reidentifier, "none": None}}
# The detector comes before the tracker, and so is no part of a preset or of a `Config`.
DETECTOR = ("detector.plugin", "The detector; auto is grounding_dino, where there is a query and no detections")
AUTO_DETECTOR, DEFAULT_DETECTOR, NO_DETECTOR = "auto", "grounding_dino", "none"
# A node's parameter file also holds these, which mean nothing to the tracker.
NODE_KEYS = (
    "autostart",
    "draw_live",
    "fixed_frame",
    "follow",
    "id_prefix",
    "image_transport",
    "live_rate_hz",
    "query",
    "use_sim_time",
)
NODE_SECTIONS = ("detector", "grounding", "node", "qos_overrides", "query", "stream")


class GeneralSettings(Settings):
    preset: str = setting("auto", "The preset that gives every other default")
    device: Literal["auto", "cpu", "cuda", "tensorrt"] = setting("auto", "Where neural networks run")
    wrap_width: int = setting(
        0, "The width of a 360 degree picture, whose two edges meet; 0 for any other", unit="px", low=0, high=10**6
    )


@dataclass(frozen=True)
class Choice:
    """One section's class, by name, with its settings."""

    name: str
    kind: Any
    settings: Settings

    def create(self) -> Any:
        if self.kind is None:
            return None
        return self.kind(self.settings) if hasattr(self.kind, "Settings") else self.kind()


@dataclass(frozen=True)
class Config:
    general: GeneralSettings
    sections: Mapping[str, Choice]
    dropped: tuple[str, ...] = field(default=(), compare=False)  # the retired keys that were given

    @property
    def notice(self) -> str:
        """One line for the user about the dropped keys, or "" if there are none."""
        return f"ignoring retired settings (see CHANGELOG.md): {', '.join(self.dropped)}" if self.dropped else ""

    def flat(self) -> dict[str, Any]:
        """Every value in effect, by dotted key. `resolve` makes an equal Config of it."""
        values = self.general.model_dump()
        for section, choice in self.sections.items():
            values[SELECTORS[section][0]] = choice.name
            values |= {f"{section}.{name}": value for name, value in choice.settings}
        return values

    def declared(self) -> dict[str, Declared]:
        """What was declared about each key of `flat`."""
        found = {entry.name: entry for entry in declared(GeneralSettings)}
        for section, choice in self.sections.items():
            key, description = SELECTORS[section]
            found[key] = Declared(key.partition(".")[2], choice.name, description, "", None, None, _names(section))
            found |= {f"{section}.{entry.name}": entry for entry in declared(type(choice.settings))}
        return found


def presets() -> list[str]:
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.yaml"))


def preset_summary(name: str) -> str:
    """The comment on the first line of the preset's file."""
    return _preset_path(name).read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")


def tracker_keys(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Without the parameters that only the node reads."""
    return {key: value for key, value in flat.items() if key not in NODE_KEYS and _section(key) not in NODE_SECTIONS}


def resolve(flat: Mapping[str, Any]) -> Config:
    """Lay these values over their preset. Raises ValueError for an unknown key or name, or a bad value."""
    loose = {key: value for key, value in flat.items() if _section(key) not in SELECTORS}
    general = checked(GeneralSettings, loose, "", [f"{section}.*" for section in SELECTORS])
    preset = read_file(_preset_path(general.preset))
    sections = {section: _choose(section, preset, flat, general.device) for section in SELECTORS}
    retired = (f"{section}.{name}" for section, choice in sections.items() for name in choice.settings.retired)
    return Config(general, sections, tuple(key for key in retired if key in flat))


def resolve_detector(flat: Mapping[str, Any]) -> Choice:
    """The detector that the keys under `detector.` choose. Nothing is loaded until it is created."""
    name = str(flat.get(DETECTOR[0], AUTO_DETECTOR))
    if name not in (valid := detector_selector().choices):
        raise ValueError(f"unknown {DETECTOR[0]} {name!r}; valid: {', '.join(valid)}")
    plugin = DEFAULT_DETECTOR if name == AUTO_DETECTOR else name
    kind = None if name == NO_DETECTOR else plugins.load("detector", plugin)
    settings = plugins.settings_of(kind)
    values = {"device": flat["device"]} if "device" in flat and "device" in settings.model_fields else {}
    return Choice(name, kind, checked(settings, values | within("detector", flat), "detector.", [DETECTOR[0]]))


def detector_selector() -> Declared:
    names = (AUTO_DETECTOR, *plugins.names("detector"), NO_DETECTOR)
    return Declared("plugin", AUTO_DETECTOR, DETECTOR[1], "", None, None, names)


def _choose(section: str, preset: Mapping[str, Any], given: Mapping[str, Any], device: str) -> Choice:
    selector = SELECTORS[section][0]
    name = str(given.get(selector, preset[selector]))
    kind = _load(section, name)
    settings = plugins.settings_of(kind)
    values = within(section, preset)
    if name != preset[selector] and values:
        # A preset's values carry over to another plugin only where both inherit the setting from one class.
        replaced = plugins.settings_of(_load(section, preset[selector]))
        shared: Any = next(base for base in settings.__mro__ if issubclass(replaced, base))
        values = {key: value for key, value in values.items() if key in shared.model_fields}
    if "device" in settings.model_fields:
        values["device"] = device
    values |= {key: value for key, value in within(section, given).items() if key not in settings.retired}
    return Choice(name, kind, checked(settings, values, f"{section}.", [selector]))


def checked(settings: Any, values: Mapping[str, Any], prefix: str, other_keys: list[str]) -> Any:
    """An instance of a `Settings` class, or a ValueError in terms of the dotted keys."""
    known = {entry.name: entry for entry in declared(settings)}
    for name in values.keys() - known.keys():
        valid = ", ".join([*(prefix + key for key in known), *other_keys])
        raise ValueError(f"unknown setting {prefix + name!r}; valid here: {valid}")
    try:
        return settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise ValueError(f"{prefix}*: {first['msg']}") from None
        name = str(first["loc"][0])
        allowed = f"; allowed: {known[name].allowed}" if known[name].allowed else ""
        raise ValueError(f"{prefix}{name} cannot be {first['input']!r}: {first['msg'].lower()}{allowed}") from None


def _section(key: str) -> str:
    return key.partition(".")[0] if "." in key else ""


def within(section: str, flat: Mapping[str, Any]) -> dict[str, Any]:
    selector = SELECTORS.get(section, DETECTOR)[0]
    keys = (key for key in flat if _section(key) == section and key != selector)
    return {key.partition(".")[2]: flat[key] for key in keys}


def _names(section: str) -> tuple[str, ...]:
    if section in BUILT_IN:
        return tuple(BUILT_IN[section])
    return (*plugins.names(section), *([NO_EMBEDDER] if section == "embedder" else []))


def _load(section: str, name: str) -> Any:
    if name not in _names(section) and (section in BUILT_IN or plugins.names(section)):
        raise ValueError(f"unknown {SELECTORS[section][0]} {name!r}; valid: {', '.join(_names(section))}")
    if section in BUILT_IN:
        return BUILT_IN[section][name]
    return None if (section, name) == ("embedder", NO_EMBEDDER) else plugins.load(section, name)


def _preset_path(name: str) -> Path:
    if name not in presets():
        raise ValueError(f"unknown preset {name!r}; valid: {', '.join(presets())}")
    return PRESET_FOLDER / f"{name}.yaml"
