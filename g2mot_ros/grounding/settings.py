"""The parameters of grounded tracking: `query`, and those under `grounding.` and `detector.`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from g2mot_ros.core import config
from g2mot_ros.core.settings import Declared, Settings, declared, setting
from g2mot_ros.grounding.queries import Form, Query, parse_queries

QUERY = Declared("query", "", "What to track: captions separated by ;, or a list. Empty for all", "", None, None, ())
PREFIX = "grounding."


class GroundingSettings(Settings):
    prompt: Form = setting("record", "Which part of a query's record is used; record is all of it")
    labels: str = setting("", "Names for class ids from 0: coco, names separated by commas, or a file")
    text_model: str = setting("Xenova/all-MiniLM-L6-v2", "Matches names to labels by meaning; on the hub, or a folder")


@dataclass(frozen=True)
class Grounding:
    given: Any  # the query as it was written
    queries: tuple[Query, ...]
    settings: GroundingSettings
    detector: config.Choice

    @property
    def must_detect(self) -> bool:
        """Whether a detector was named, and so replaces any other detections."""
        return self.detector.name not in (config.AUTO_DETECTOR, config.NO_DETECTOR)

    @property
    def may_detect(self) -> bool:
        """Whether the detector is to run where there are no other detections."""
        return self.must_detect or (self.detector.name == config.AUTO_DETECTOR and bool(self.queries))

    def parameters(self) -> dict[str, tuple[Any, Declared]]:
        """Each parameter's value in effect, and its declaration."""
        found = {"query": (self.given, QUERY), config.DETECTOR[0]: (self.detector.name, config.detector_selector())}
        for prefix, settings in ((PREFIX, self.settings), ("detector.", self.detector.settings)):
            found |= {prefix + entry.name: (getattr(settings, entry.name), entry) for entry in declared(type(settings))}
        return found


def resolve_grounding(flat: Mapping[str, Any]) -> Grounding:
    """From dotted keys, of which it reads its own. Raises ValueError for an unknown key or name, or a bad value."""
    own, given = config.within("grounding", flat), flat.get("query")
    if isinstance(labels := own.get("labels"), list):
        own["labels"] = "".join(f"{str(name).replace(',', ' ')}," for name in labels)
    if given is None:  # a record that is nested in a parameter file comes as query.class_name and so on
        record = config.within("query", flat)
        given = json.dumps(record, ensure_ascii=False, default=str) if record else ""
    settings = config.checked(GroundingSettings, own, PREFIX, [])
    return Grounding(given, parse_queries(given), settings, config.resolve_detector(flat))
