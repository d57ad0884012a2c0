"""What has been seen of each track so far. Every verdict needs a clear lead to form and to change."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from g2mot_ros.grounding.wording import Fact

MEMORY_S = 1.5
MEMORY_SIGHTINGS = 5  # at a low rate, one sighting must still not undo the rest
FIRST_LEAD = 0.4  # in sightings: one plain sighting decides, and doubtful ones add up
TURNING_RATIO = 1.5
CANDIDATES = 16

BORDER = 0.02  # of the image: how far past a line a track must go to have crossed it
SPEED_MEMORY_S = 0.3
SETTLING_S = 0.4  # before this a track's speed is mostly the filter's starting guess
STILL_SPEED, MOVING_SPEED = 0.1, 0.2  # box sizes a second


class Vote:
    def __init__(self) -> None:
        self.verdict: str | None = None
        self._weights: dict[str, float] = {}
        self._stamp = -math.inf

    def add(self, shares: Mapping[str, float], stamp: float) -> None:
        kept = max(math.exp((self._stamp - stamp) / MEMORY_S), 1 - 1 / MEMORY_SIGHTINGS)
        weights = {name: kept * self._weights.get(name, 0) + shares.get(name, 0) for name in (*self._weights, *shares)}
        ranked = sorted(weights, key=weights.__getitem__, reverse=True)[:CANDIDATES]
        self._weights, self._stamp = {name: weights[name] for name in ranked}, stamp
        first, second, *_ = *self._weights.values(), 0.0, 0.0
        needed = second + FIRST_LEAD if self.verdict is None else TURNING_RATIO * weights.get(self.verdict, 0)
        if first > needed:
            self.verdict = ranked[0]


@dataclass
class Evidence:
    """One track's. A fact is absent until it is known."""

    seen_at: float
    facts: dict[Fact, str] = field(default_factory=dict)
    label: Vote = field(default_factory=Vote)
    colour: Vote = field(default_factory=Vote)
    answers: dict[Hashable, Vote] = field(default_factory=lambda: defaultdict(Vote))  # to the present prompts
    _velocity: complex | None = None

    def add_colour(self, shares: Mapping[str, float], stamp: float) -> None:
        self.colour.add(shares, stamp)
        if self.colour.verdict:
            self.facts["colour"] = self.colour.verdict

    def add_place(self, x: float, y: float) -> None:
        """The centre, as shares of the image. The middle is the middle third of its width."""
        self._side("across", x - 1 / 2, "left", "right")
        self._side("down", y - 1 / 2, "top", "bottom")
        self._side("middle", abs(x - 1 / 2) - 1 / 6, "middle", "edge")

    def add_motion(self, velocity: complex, age_s: float, stamp: float) -> None:
        """In box sizes a second. The mean is of the vector, in which a box's jitter cancels out."""
        if stamp - age_s > self.seen_at:  # the id has come back on a new track, which may be going any way
            self.facts.pop("motion", None)
            self.facts.pop("heading", None)
        kept = math.exp((self.seen_at - stamp) / SPEED_MEMORY_S)
        self._velocity = mean = velocity if self._velocity is None else kept * self._velocity + (1 - kept) * velocity
        if age_s < SETTLING_S:
            return
        if abs(mean) > MOVING_SPEED:
            self.facts["motion"] = "moving"
            along = {"left": -mean.real, "right": mean.real, "up": -mean.imag, "down": mean.imag}
            best = max(along, key=along.__getitem__)
            if along[best] > TURNING_RATIO * along.get(self.facts.get("heading", ""), 0):
                self.facts["heading"] = best
        elif abs(mean) < STILL_SPEED:
            self.facts["motion"], self.facts["heading"] = "still", "nowhere"

    def _side(self, fact: Fact, offset: float, before: str, after: str) -> None:
        if abs(offset) > BORDER or fact not in self.facts:
            self.facts[fact] = before if offset < 0 else after
