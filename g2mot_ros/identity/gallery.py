"""An entry for each known object, present or absent, with a few views of it."""

import math
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Embeddings, Floats, Record, Records
from g2mot_ros.core.frame import NONE
from g2mot_ros.core.kernels import kernel, routine
from g2mot_ros.identity.metric import Projection, blend, dot, project

VIEWS = 4  # clusters of views, such as a front and a back
MEAN, SPARE = VIEWS, VIEWS + 1  # the places after them: the mean of all views, and room for a new one
MEMORY_VIEWS = 40.0
VIEW_HANDICAP = 0.3  # one cluster fits a stranger more easily than the mean does
LEAST_VIEWS = 0.7  # an object that leaves with less is forgotten
KNOWN_VIEWS = 2.0  # with this many, it is a fair example of another object
PROBATION_VIEWS = 6.0  # a track that took an entry can let go until it has this many of its own
PRESENCE_WORDS, WORD_BITS = 4, 63
MOST_NEIGHBOURS = 64

ENTRY = np.dtype(
    [
        ("used", bool),
        ("present", bool),  # its track has a detection in this frame
        ("track", np.int64),  # the table's row, or NONE once the track has ended
        ("id", np.int64),
        ("label", np.int64),
        ("born_at", float),
        ("seen_at", float),
        ("place", float, 3),  # where it was last seen: x, y and size
        ("position", float, 3),  # the same in metres, or NaN
        ("speed_m_s", float),
        ("presence", np.int64, PRESENCE_WORDS),  # a ring with a bit for each roll call, set if it was present
        ("lookalike", float),  # its similarity to the most alike object that is known to differ; NaN if out of date
        ("weights", float, VIEWS + 2),
    ],
    align=True,
)


class Gallery(NamedTuple):
    entries: Records
    sums: Embeddings  # (entries, VIEWS + 2, D), weighted sums of views
    units: Embeddings  # their directions in the discriminant space


def new_gallery(room: int, size: int, old: Gallery | None = None) -> Gallery:
    shape = room, VIEWS + 2, size
    gallery = Gallery(np.zeros(room, ENTRY), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
    for rows, known in zip(gallery, old or (), strict=False):
        rows[: len(known)] = known
    return gallery


@routine
def enrol(gallery: Gallery, start: int, track: int, stamp: float) -> int:
    """A new entry for this row of the table: the first free one from `start` on. There is always one."""
    index = start % len(gallery.entries)
    while gallery.entries[index].used:
        index = (index + 1) % len(gallery.entries)
    entry = gallery.entries[index]
    entry.used, entry.present, entry.track, entry.id, entry.label = True, True, track, 0, 0
    entry.born_at, entry.seen_at, entry.lookalike = stamp, stamp, math.nan
    entry.presence[:] = 0
    entry.weights[:] = 0
    entry.position[:] = math.nan
    gallery.sums[index] = 0
    gallery.units[index] = 0
    return index


@routine
def add_views(gallery: Gallery, index: int, projection: Projection, total: Embeddings, weight: float) -> None:
    """Keep the most varied: of the clusters and the new views, the two that are nearest by Ward's rule are joined."""
    entry, sums, units = gallery.entries[index], gallery.sums[index], gallery.units[index]
    weights, kept = entry.weights, min(MEMORY_VIEWS / entry.weights[MEAN], 1.0)
    blend(sums[MEAN], kept, total, 1.0)
    blend(sums[SPARE], 0.0, total, 1.0)
    weights[MEAN], weights[SPARE], entry.lookalike = kept * weights[MEAN] + weight, weight, math.nan
    project(projection, sums[MEAN], weights[MEAN], units[MEAN])
    project(projection, total, weight, units[SPARE])
    into, joined = _nearest_pair(weights, units)
    kept = min(MEMORY_VIEWS / weights[into], 1.0)
    blend(sums[into], kept, sums[joined], 1.0)
    weights[into] = kept * weights[into] + weights[joined]
    project(projection, sums[into], weights[into], units[into])
    blend(sums[joined], 0.0, sums[SPARE], 1.0)
    blend(units[joined], 0.0, units[SPARE], 1.0)
    weights[joined] = weight


@routine
def _nearest_pair(weights: Floats, units: Embeddings) -> tuple[int, int]:
    least, pair = math.inf, (0, SPARE)
    for first in range(VIEWS):
        for later in range(first + 1, VIEWS + 1):
            second = later if later < VIEWS else SPARE
            harmonic = weights[first] * weights[second] / (weights[first] + weights[second] + 1e-12)
            cost = harmonic * (1 - dot(units[first], units[second]))
            if cost < least:
                least, pair = cost, (first, second)
    return pair


@routine
def absorb(gallery: Gallery, index: int, other: int, projection: Projection) -> None:
    """Two entries are of one object. The `other` is freed."""
    entry, gone = gallery.entries[index], gallery.entries[other]
    clustered = 1e-12
    for view in range(VIEWS):
        clustered += gone.weights[view]
    share = gone.weights[MEAN] / clustered
    for view in range(VIEWS):
        if gone.weights[view] > 0:
            blend(gallery.sums[other, view], share, gallery.sums[other, view], 0.0)
            add_views(gallery, index, projection, gallery.sums[other, view], share * gone.weights[view])
    for word in range(PRESENCE_WORDS):
        entry.presence[word] |= gone.presence[word]
    gone.used = False


@routine
def reproject(gallery: Gallery, projection: Projection) -> None:
    for index, entry in enumerate(gallery.entries):
        entry.lookalike = math.nan
        for view in range(VIEWS + 1 if entry.used else 0):
            project(projection, gallery.sums[index, view], entry.weights[view], gallery.units[index, view])


@routine
def similarity(gallery: Gallery, index: int, unit: Embeddings) -> float:
    best = dot(unit, gallery.units[index, MEAN])
    for view in range(VIEWS if 0 < best < 1 - VIEW_HANDICAP else 0):
        best = max(best, dot(unit, gallery.units[index, view]) - VIEW_HANDICAP)
    return best


@kernel
def seen_together(first: Record, second: Record) -> bool:
    """At two roll calls or more, since one object may have two tracks for a moment."""
    found = False
    for word in range(PRESENCE_WORDS):
        shared = first.presence[word] & second.presence[word]
        if shared:
            if found or shared & (shared - 1):
                return True
            found = True
    return False


@routine
def lookalike(gallery: Gallery, index: int) -> float:
    """The entry's greatest similarity to an object that it has been seen with, and 0 at least."""
    entry, units = gallery.entries[index], gallery.units
    if math.isnan(entry.lookalike):
        entry.lookalike, compared = 0.0, 0
        for other, neighbour in enumerate(gallery.entries):
            if neighbour.used and other != index and neighbour.weights[MEAN] > KNOWN_VIEWS:
                if seen_together(entry, neighbour):
                    entry.lookalike = max(entry.lookalike, dot(units[index, MEAN], units[other, MEAN]))
                    compared += 1
                if compared == MOST_NEIGHBOURS:
                    break
    return float(entry.lookalike)


@routine
def call_roll(entries: Records, number: int) -> None:
    word, bit = divmod(number % (PRESENCE_WORDS * WORD_BITS), WORD_BITS)
    for entry in entries:
        entry.presence[word] = entry.presence[word] & ~(1 << bit) | np.int64(entry.present) << bit


@routine
def forget(entries: Records, followed: int, most: int, seen_after: float) -> int:
    """Free what is absent and barely known, too old or beyond the `most` latest. Returns how many entries are left."""
    absent = used = 0
    for entry in entries:
        if _may_expire(entry, followed):
            entry.used = entry.weights[MEAN] >= LEAST_VIEWS and entry.seen_at >= seen_after
            absent += entry.used
        used += entry.used
    for _ in range(absent - most):
        oldest = NONE
        for index, entry in enumerate(entries):
            if _may_expire(entry, followed) and (oldest == NONE or entry.seen_at < entries[oldest].seen_at):
                oldest = index
        entries[oldest].used, used = False, used - 1
    return used


@kernel
def _may_expire(entry: Record, followed: int) -> bool:
    return bool(entry.used and entry.track == NONE and not is_followed(entry, followed))


@kernel
def is_followed(entry: Record, followed: int) -> bool:
    return bool(followed and entry.id == followed)
