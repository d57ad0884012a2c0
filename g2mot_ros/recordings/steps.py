"""What replaying any recording takes and gives."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, NamedTuple, TypeAlias

from g2mot_ros.core import config
from g2mot_ros.core.arrays import Floats, Image
from g2mot_ros.core.tracker import Tracker, Tracks
from g2mot_ros.grounding.class_names import class_names
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.recordings.sources import Source
from g2mot_ros.stream.cdr import Header
from g2mot_ros.stream.detections import Detections
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.space.places import Places

BURST_S = 0.2

_STREAM = "stream."

# When a detector plugin gives the detections. It is needed where the recording has none.
Detects: TypeAlias = Literal["never", "if_needed", "always"]
NEVER: Detects = "never"


class Step(NamedTuple):
    """One input and its tracks."""

    number: int  # from 1, counting every input, also those that were left out or refused
    header: Header
    boxes: Floats
    scores: Floats
    labels: list[str] | None
    image: Image | None
    tracks: Tracks
    received_ns: int | None = None  # when a bag's recorder got the detections
    detections: Detections | None = None  # as a bag's message had them
    places: Places | None = None


class Moment(NamedTuple):
    """One input's place in its recording."""

    number: int
    stamp_ns: int
    received_ns: int | None


@dataclass(frozen=True)
class Setup:
    """A tracker as the node's parameters describe it. It is plain data, so that it can go to another process."""

    name: str
    parameters: Mapping[str, Any]

    def tracker_config(self) -> config.Config:
        return config.resolve(config.tracker_keys(self.parameters))

    def grounding(self) -> Grounding:
        return resolve_grounding(self.parameters)

    def tracker(self) -> Tracker:
        grounding = self.grounding()
        if grounding.queries or grounding.must_detect:
            return GroundedTracker(self.tracker_config(), grounding)
        return Tracker(self.tracker_config())

    def check(self) -> None:
        """Refuse a bad value before any recording is opened."""
        self.stream_settings()
        class_names(self.grounding().settings.labels)

    def answering(self, source: Source) -> "Setup":
        """With the recording's own query, if it is to be asked. A video's det.txt is no answer to one query."""
        if not (source.query and source.prompt):
            return self
        record = source.query.model_dump(include={"caption", "class_name", "synonyms", "definition", "attributes"})
        asked = {"query": [record], "grounding.prompt": source.prompt}
        if self.grounding().detector.name == config.AUTO_DETECTOR and not source.has_given_detections:
            asked["detector.plugin"] = config.DEFAULT_DETECTOR
        return Setup(self.name, {**self.parameters, **asked})

    def detects(self, source: Source) -> Detects:
        grounding = self.grounding()
        if grounding.must_detect and source.has_given_detections:
            raise ValueError(f"the {grounding.detector.name} detector and --detections exclude each other; keep one")
        return "always" if grounding.must_detect else "if_needed" if grounding.may_detect else "never"

    def stream_settings(self) -> StreamSettings:
        own = {key.removeprefix(_STREAM): value for key, value in self.parameters.items() if key.startswith(_STREAM)}
        settings: StreamSettings = config.checked(StreamSettings, own, _STREAM, [])
        settings.check_frame(self.fixed_frame)
        return settings

    @property
    def id_prefix(self) -> str:
        return str(self.parameters.get("id_prefix", ""))

    @property
    def fixed_frame(self) -> str:
        return str(self.parameters.get("fixed_frame", ""))


@dataclass(frozen=True)
class Delivery:
    """Which frames reach the tracker. The default is all of them."""

    rate_hz: float | None = None  # thin to about this rate
    drop: float = 0.0  # then lose this share, in runs of about BURST_S
    seed: int = 0
    first: int = 1
    last: int | None = None

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0.001 <= self.rate_hz < float("inf"):
            raise ValueError(f"--rate is {self.rate_hz:g}, and must be at least 0.001 Hz")
        if not 0 <= self.drop < 1:
            raise ValueError(f"--drop is {self.drop:g}, and must be a share from 0 to below 1, such as 0.3")

    def kept(self, recorded_hz: float) -> Iterator[bool]:
        """For frames 1, 2, 3... without end, whether each is delivered."""
        stride = max(1, round(recorded_hz / self.rate_hz)) if self.rate_hz else 1
        odds = self.drop / (1 - self.drop)
        recover = 1 / max(BURST_S * recorded_hz / stride, 1, odds)
        chance, lost = random.Random(self.seed), False
        for number in count(1):
            if (number - 1) % stride or not self.first <= number <= (self.last or number):
                yield False
                continue
            yield not lost
            if self.drop:
                lost ^= chance.random() < (recover if lost else recover * odds)
