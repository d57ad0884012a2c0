"""How a recording is replayed: with which parameters, and which of its frames."""

import random
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal, TypeAlias

from g2mot_ros.core import config
from g2mot_ros.fusion.parameters import WorldParameters, resolve_world_parameters
from g2mot_ros.grounding.class_names import class_names
from g2mot_ros.grounding.settings import Grounding, resolve_grounding
from g2mot_ros.messages.cdr import NANOSECONDS
from g2mot_ros.parameters import Parameters, resolve_parameters
from g2mot_ros.pipeline import Pipeline
from g2mot_ros.recordings.sources import Source
from g2mot_ros.sync.events import DETECTIONS, Event

BURST_S = 0.2
MAX_DELAY_S = 5.0
CLOCK_SLACK_S = 1e-6

# When a detector plugin gives the detections. It is needed where the recording has none.
Detects: TypeAlias = Literal["never", "if_needed", "always"]
NEVER: Detects = "never"


@dataclass(frozen=True)
class Setup:
    """A tracker as the node's parameters describe it. It is plain data, so that it can go to another process."""

    name: str
    parameters: Mapping[str, Any]

    def tracker_config(self) -> config.Config:
        return config.resolve(config.tracker_keys(self.parameters))

    def grounding(self) -> Grounding:
        return resolve_grounding(self.parameters)

    def checked(self) -> Parameters:
        """As the node would take them. Raises ValueError for a bad one."""
        parameters = resolve_parameters(self._as_the_nodes())
        class_names(parameters.grounding.settings.labels)
        return parameters

    def checked_world(self) -> WorldParameters:
        """As world_node would take them. Raises ValueError for a bad one."""
        return resolve_world_parameters(self._as_the_nodes())

    def _as_the_nodes(self) -> dict[str, Any]:
        names = {key: str(self.parameters[key]) for key in ("id_prefix", "fixed_frame") if key in self.parameters}
        return {key: value for key, value in self.parameters.items() if key != "use_sim_time"} | names

    def pipeline(self) -> Pipeline:
        return Pipeline(self.checked())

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


@dataclass(frozen=True)
class Delivery:
    """Which frames' detections reach the tracker, and when. The default is all of them, at once."""

    rate_hz: float | None = None  # thin to about this rate
    drop: float = 0.0  # then lose this share, in runs of about BURST_S
    seed: int = 0
    first: int = 1
    last: int | None = None
    every: int = 1  # in place of a rate
    delay_s: float = 0.0
    wants_live: bool = False

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not 0.001 <= self.rate_hz < float("inf"):
            raise ValueError(f"--rate is {self.rate_hz:g}, and must be at least 0.001 Hz")
        if self.rate_hz and self.every > 1:
            raise ValueError("--rate and --detect-every both thin the detections; keep one")
        if not 0 <= self.delay_s <= MAX_DELAY_S:
            raise ValueError(f"--delay is {self.delay_s:g}, and must be from 0 to {MAX_DELAY_S:g} s")
        if not 0 <= self.drop < 1:
            raise ValueError(f"--drop is {self.drop:g}, and must be a share from 0 to below 1, such as 0.3")

    @property
    def live(self) -> bool:
        """Whether every camera frame also gets live tracks."""
        return self.wants_live or self.every > 1 or self.delay_s > 0

    def delayed(self, events: Iterable[Event]) -> Iterator[Event]:
        """The events as they would have come from a detector that takes `delay_s` longer."""
        late: deque[Event] = deque()
        for event in events:
            while late and late[0].arrival_s <= event.arrival_s + CLOCK_SLACK_S:
                yield late.popleft()
            if event.channel == DETECTIONS:
                received_ns = event.received_ns and event.received_ns + round(self.delay_s * NANOSECONDS)
                late.append(event._replace(arrival_s=event.arrival_s + self.delay_s, received_ns=received_ns))
            else:
                yield event
        yield from late

    def kept(self, recorded_hz: float) -> Iterator[bool]:
        """For frames 1, 2, 3... without end, whether each is delivered."""
        stride = max(1, round(recorded_hz / self.rate_hz)) if self.rate_hz else self.every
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
