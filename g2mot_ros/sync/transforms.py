"""A buffer of /tf and /tf_static, which answers as tf2's does: between two samples, and never beyond the last."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from g2mot_ros.core.arrays import Floats
from g2mot_ros.messages.cdr import NANOSECONDS
from g2mot_ros.messages.tf import TfMessage

HISTORY_NS = 10 * NANOSECONDS  # tf2's default
MAX_SAMPLES, MAX_FRAMES = 4096, 512


class NoTransformError(LookupError):
    """`early` says that waiting cannot help: the stamp is before all that is kept."""

    def __init__(self, reason: str, *, early: bool = False) -> None:
        super().__init__(reason)
        self.early = early


class Transform(NamedTuple):
    """Takes points from one frame to another. `moving` says whether any link on the way comes from /tf."""

    rotation: Floats
    origin: Floats
    moving: bool


IDENTITY = Transform(np.eye(3), np.zeros(3), False)


@cache
def rotations() -> Any:
    """SciPy's `Rotation`. It is slow to load, which a robot without `fixed_frame` is spared."""
    from scipy.spatial.transform import Rotation

    return Rotation


@dataclass
class _Link:
    """From a frame to its parent, which may change with time. A pose is x, y, z and then a quaternion."""

    static: bool
    stamps_ns: list[int] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)
    poses: list[tuple[float, ...]] = field(default_factory=list)
    latest: Floats | None = None  # the last pose as a matrix, once asked for

    def add(self, stamp_ns: int, parent: str, pose: tuple[float, ...]) -> None:
        at = bisect_left(self.stamps_ns, stamp_ns)
        end = at + (stamp_ns in self.stamps_ns[at : at + 1])
        self.stamps_ns[at:end], self.parents[at:end], self.poses[at:end] = [stamp_ns], [parent], [pose]
        self.latest = None
        stale = max(bisect_left(self.stamps_ns, self.stamps_ns[-1] - HISTORY_NS), len(self.poses) - MAX_SAMPLES)
        del self.stamps_ns[:stale], self.parents[:stale], self.poses[:stale]

    def parent(self, stamp_ns: int | None) -> str:
        return self.parents[-1 if stamp_ns is None else max(bisect_right(self.stamps_ns, stamp_ns) - 1, 0)]

    def matrix(self, stamp_ns: int | None) -> Floats:
        if self.static or stamp_ns is None or stamp_ns == self.stamps_ns[-1]:
            if self.latest is None:
                self.latest = _matrix(self.poses[-1], self.poses[-1], 0)
            return self.latest
        after = bisect_right(self.stamps_ns, stamp_ns)
        start_ns, end_ns = self.stamps_ns[after - 1 : after + 1]
        # Poses under two parents cannot be mixed, so the older one holds.
        share = (stamp_ns - start_ns) / (end_ns - start_ns) if self.parents[after - 1] == self.parents[after] else 0
        return _matrix(self.poses[after - 1], self.poses[after], share)


def _matrix(start: tuple[float, ...], end: tuple[float, ...], share: float) -> Floats:
    """Spherical interpolation, spelt out because building a `Slerp` takes five times as long."""
    rotation = rotations().from_quat(start[3:])
    if share and start[3:] != end[3:]:
        turn = (rotation.inv() * rotations().from_quat(end[3:])).as_rotvec()
        rotation = rotation * rotations().from_rotvec(share * turn)
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    matrix[:3, 3] = [first + share * (last - first) for first, last in zip(start[:3], end[:3], strict=True)]
    return matrix


class Transforms:
    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # by child, the longest unheard first

    def add(self, message: TfMessage, max_late_s: float) -> None:
        for parent, child, stamp_ns, pose in message.poses:
            self._link(child, message.static, stamp_ns + max_late_s * NANOSECONDS).add(stamp_ns, parent, pose)

    def forget(self) -> None:
        """All but the static transforms, which are sent only once."""
        self._links = {child: link for child, link in self._links.items() if link.static}

    def follow_jump(self, from_ns: int, to_ns: int) -> None:
        """Forget the links that have not yet made this jump in time themselves."""
        self._links = {
            child: link
            for child, link in self._links.items()
            if link.static or abs(link.stamps_ns[-1] - to_ns) < abs(link.stamps_ns[-1] - from_ns)
        }

    def check(self, target: str, source: str, stamp_ns: int | None) -> tuple[list[_Link], list[_Link]]:
        """Raises NoTransformError if `lookup` would. Returns the links up from each frame to where they meet."""
        up, down = self._ancestry(source, stamp_ns), self._ancestry(target, stamp_ns)
        if up[-1] != down[-1]:
            if unknown := [name for name in (source, target) if not self._knows(name)]:
                raise NoTransformError(f"tf has no frame named {' or '.join(map(repr, unknown))}")
            raise NoTransformError(f"{source} hangs from {up[-1]} and {target} from {down[-1]}, which nothing joins")
        while up and down and up[-1] == down[-1]:
            del up[-1], down[-1]
        for child in up + down:
            link = self._links[child]
            if not link.static and stamp_ns is not None and not link.stamps_ns[0] <= stamp_ns <= link.stamps_ns[-1]:
                early = stamp_ns < link.stamps_ns[0]
                gap_s = max(link.stamps_ns[0] - stamp_ns, stamp_ns - link.stamps_ns[-1]) / NANOSECONDS
                how = f"starts {gap_s:.3f} s after" if early else f"ends {gap_s:.3f} s before"
                raise NoTransformError(f"{link.parent(stamp_ns)} to {child} {how} the detections' stamp", early=early)
        return [self._links[child] for child in up], [self._links[child] for child in down]

    def lookup(self, target: str, source: str, stamp_ns: int | None) -> Transform:
        """From `source` to `target` at this stamp, or for None at the latest common time. Raises NoTransformError."""
        if target == source:
            return IDENTITY
        up, down = self.check(target, source, stamp_ns)
        if stamp_ns is None and (ends_ns := [link.stamps_ns[-1] for link in up + down if not link.static]):
            return self.lookup(target, source, min(ends_ns))
        matrix: Floats = np.eye(4)
        for link in up:
            matrix = link.matrix(stamp_ns) @ matrix
        for link in reversed(down):
            matrix = np.asarray(np.linalg.solve(link.matrix(stamp_ns), matrix), float)
        return Transform(matrix[:3, :3], matrix[:3, 3], not all(link.static for link in up + down))

    def _link(self, child: str, static: bool, expected_by_ns: float) -> _Link:
        """The child's link, begun afresh if it is or was static, or its time has restarted."""
        link = self._links.pop(child, None)
        if not link or static or link.static or link.stamps_ns[-1] > expected_by_ns:
            link = _Link(static)
        if len(self._links) >= MAX_FRAMES:
            del self._links[min(self._links, key=lambda name: self._links[name].static)]
        self._links[child] = link
        return link

    def _ancestry(self, frame: str, stamp_ns: int | None) -> list[str]:
        names = [frame]
        while link := self._links.get(names[-1]):
            if (parent := link.parent(stamp_ns)) in names:
                raise NoTransformError(f"the tree has a loop through {parent}")
            names.append(parent)
        return names

    def _knows(self, frame: str) -> bool:
        return frame in self._links or any(frame in link.parents for link in self._links.values())
