"""What replaying any recording takes and gives."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from g2mot_ros.core import config
from g2mot_ros.core.arrays import Floats, Image
from g2mot_ros.core.tracks import Tracks
from g2mot_ros.stream.cdr import Header
from g2mot_ros.stream.settings import StreamSettings
from g2mot_ros.stream.space.places import Places

BURST_S = 0.2

_STREAM = "stream."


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
    message: bytes | None = None  # the stream's serialised tracks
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
