"""Follows one object: chooses it once, and from then on reports it alone or nothing."""

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from g2mot_ros.core.tracks import NO_TRACKS, Tracks

if TYPE_CHECKING:
    from g2mot_ros.core.tracker import Tracker

NEAREST, CENTRE = "nearest", "centre"
LARGEST_ID = 2**63 - 1
LEAST_PROBABILITY = 0.9  # that a track is the target, below which it is withheld

Wish: TypeAlias = int | Literal["nearest", "centre"]


class Target(NamedTuple):
    """The followed object in one frame."""

    state: Literal["waiting", "seen", "predicted", "lost"]
    id: int  # 0 while waiting
    tracks: Tracks  # its one row if it is seen or predicted, and otherwise none
    reason: str = ""  # for waiting


def parse_wish(given: object, id_prefix: str = "") -> Wish | None:
    """None for an empty string or None, which follow nothing."""
    text = "" if given is None else str(given).strip()
    if text.lower() == NEAREST:
        return "nearest"
    if text.lower() in (CENTRE, "center"):
        return "centre"
    for number in (text.removeprefix(id_prefix), text):
        if number.isascii() and number.isdigit() and len(number) < 20 and 0 < int(number) <= LARGEST_ID:
            return int(number)
    if text:
        raise ValueError(f"follow cannot be {given!r}; allowed: an id from 1, {NEAREST}, {CENTRE}, or empty")
    return None


class Following:
    def __init__(self, wish: Wish) -> None:
        self._wish, self._abandoned = wish, False
        self.target = Target("waiting", 0, NO_TRACKS, "no frame has been tracked")

    def update(
        self, tracker: "Tracker", tracks: Tracks, wanted: Tracks, size: tuple[int, int] | None, ranges: ArrayLike | None
    ) -> Target:
        """After the tracker's own update, with its image size and ranges. Only a `wanted` track may be chosen."""
        if self._abandoned:
            return self.target
        if not (number := self.target.id):
            number, reason = self._choice(wanted, size, ranges)
            tracker.retain(self._wish if not number and isinstance(self._wish, int) else number)
            if not number:
                self.target = Target("waiting", 0, NO_TRACKS, reason)
                return self.target
        own = wanted if number in wanted.ids else tracks  # it stays the target if it stops answering a query
        own = own.where((own.ids == number) & (tracker.probability(number) > LEAST_PROBABILITY))
        self.target = Target("lost" if not own else "seen" if own.detection_index[0] >= 0 else "predicted", number, own)
        return self.target

    def abandon(self) -> None:
        """The tracker has forgotten everything, and the id may come to mean another object."""
        if self.target.id:
            self._abandoned, self.target = True, Target("lost", self.target.id, NO_TRACKS)

    def _choice(self, tracks: Tracks, image_size: tuple[int, int] | None, ranges: ArrayLike | None) -> tuple[int, str]:
        """An id, or 0 and why."""
        if isinstance(self._wish, int):
            found = tracks.ids[(tracks.ids == self._wish) | (tracks.previous_ids == self._wish)]
            return (int(found[0]), "") if len(found) else (0, f"no track has the id {self._wish}")
        if not (seen := tracks.where(tracks.detection_index >= 0)):
            return 0, "there is no track to choose"
        boxes = seen.envelopes
        costs = boxes[:, 1] - boxes[:, 3]  # among objects of one kind, the tallest box is the nearest
        if self._wish == CENTRE:
            if image_size is None:
                return 0, "the centre is not known without the picture or its size"
            costs = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] - image_size, axis=1)
        elif ranges is not None:
            metres = np.asarray(ranges, float)[seen.detection_index]
            is_ranged = np.isfinite(metres) & (metres > 0)
            if is_ranged[costs.argmin()]:  # a tallest box with no range may be too near for the sensor
                costs = np.where(is_ranged, metres, np.inf)
        return int(seen.ids[costs.argmin()]), ""
