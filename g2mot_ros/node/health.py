"""Turns what the node has seen into its diagnostics: a level, a cause and figures for each of its parts."""

from collections import deque
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from g2mot_ros.core.tracker import Counts
from g2mot_ros.identity.target import Target
from g2mot_ros.sync.events import DEPTH
from g2mot_ros.sync.problems import Problem

RECENT_S = 5.0  # rates cover this long, and a problem stays in the message this long
SILENT_S = 2.0
LATENCIES_KEPT = 300
ENOUGH_BOXES = 20
_OF_IMAGES = (Problem.BAD_IMAGE, Problem.UNSTAMPED_IMAGE, Problem.NO_IMAGE, Problem.UNPAIRED, Problem.BOXES_OUTSIDE)
_OF_TRACKER = (Problem.OVERLOAD, Problem.TRACKER_FAILED)
_OF_LIVE = (Problem.LIVE_ENDED, Problem.LIVE_SKIPPED)
_OF_SPACE = (
    Problem.BOXES_OFF_DEPTH,
    Problem.SPACE_NOT_READY,
    Problem.NO_CALIBRATION,
    Problem.NO_DEPTH,
    Problem.BAD_DEPTH,
    Problem.NO_TRANSFORM,
    Problem.BAD_TRANSFORM,
)
OF_WORLD = (Problem.OFF_CLOCK, Problem.NO_RANGE)  # which tracker_node never has
_OF_DETECTIONS = tuple(
    problem for problem in Problem if problem not in (*_OF_IMAGES, *_OF_TRACKER, *_OF_LIVE, *_OF_SPACE, *OF_WORLD)
)


class Level(IntEnum):
    """REP 107."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    part: str
    level: Level
    message: str
    values: Mapping[str, object]


class InputState(NamedTuple):
    topic: str
    publishers: int
    reliability: str
    fault: str  # why a publisher cannot be heard
    received: int
    heard_s: float | None  # None until the node has subscribed


class LiveState(NamedTuple):
    subscribed: bool = False
    ready: bool = False
    fault: str = ""  # why it could not be loaded
    ticking: bool = False
    takes_frames: bool = True  # whether a camera would pace it


class Snapshot(NamedTuple):
    """The node at one time. Its counts are totals."""

    time_s: float
    detections: InputState
    camera: InputState | None
    camera_asked_for: bool
    answered: int
    paired: int
    busy_s: float
    counts: Counts
    problems: Mapping[Problem, int]
    provider: str
    space: Mapping[str, InputState] = {}  # the inputs of 3D, by the node's names for them
    space_frame: str | None = None  # where the last answer was placed, if it was
    unplaced: int = 0  # how many of its tracks had no position
    space_fault: str = ""  # why 3D could not be loaded
    live: LiveState = LiveState()
    predicted: int = 0
    target: Target | None = None


Finding = tuple[Level, str]


class Health:
    """One thread may call `note` and `add_latency` while another calls `report`."""

    def __init__(self) -> None:
        self._latest: dict[Problem, tuple[float, str]] = {}
        self._latencies_s: deque[float] = deque(maxlen=LATENCIES_KEPT)
        self._live_latencies_s: deque[float] = deque(maxlen=LATENCIES_KEPT)
        self._history: deque[Snapshot] = deque(maxlen=round(RECENT_S) + 1)

    def note(self, problem: Problem, detail: str, now_s: float) -> None:
        self._latest[problem] = now_s, detail

    def add_latency(self, seconds: float) -> None:
        self._latencies_s.append(seconds)

    def add_live_latency(self, seconds: float) -> None:
        self._live_latencies_s.append(seconds)

    def report(self, now: Snapshot) -> list[Status]:
        """Call it once a second."""
        tracker, *live = self.of_output(now)
        then = self._history[0]
        parts = [self._detections(then, now), self._images(then, now), self._space(now), tracker]
        return [*parts, *([_target(now.target)] if now.target else []), *live]

    def of_output(self, now: Snapshot) -> list[Status]:
        """In place of `report`, only the tracker's status and that of any live tracks."""
        self._history.append(now)
        then = self._history[0]
        return [self._tracker(then, now), *([self._live(then, now)] if now.live.subscribed or now.predicted else [])]

    def _detections(self, then: Snapshot, now: Snapshot) -> Status:
        findings = [*input_findings(now.detections, now), *self.recent(_OF_DETECTIONS, now)]
        values = input_values(now.detections, then.detections, now.time_s - then.time_s)
        return status_of("detections", findings, "Receiving", values | _totals(_OF_DETECTIONS, now))

    def _images(self, then: Snapshot, now: Snapshot) -> Status:
        camera = now.camera
        if camera is None:
            return Status("images", Level.OK, "Not used by these plugins", {})
        values = input_values(camera, then.camera or camera, now.time_s - then.time_s)
        values |= {"paired": now.paired} | _totals(_OF_IMAGES, now)
        if not (camera.publishers or camera.received or camera.fault or now.camera_asked_for):
            return Status("images", Level.OK, f"No camera on {camera.topic}: tracking on boxes alone", values)
        return status_of("images", [*input_findings(camera, now), *self.recent(_OF_IMAGES, now)], "Receiving", values)

    def _space(self, now: Snapshot) -> Status:
        """Only depth must keep coming: a calibration and a static transform may be sent once."""
        findings = [(Level.ERROR, state.fault) for name, state in now.space.items() if state.fault and name != DEPTH]
        findings += input_findings(now.space[DEPTH], now) if DEPTH in now.space else ()
        findings += [(Level.ERROR, f"Cannot load 3D: {now.space_fault}")] if now.space_fault else []
        findings += self.recent(_OF_SPACE, now)
        values = {f"{name.lstrip('/')}_received": state.received for name, state in now.space.items()}
        usual = "No depth, poses or ground plane: tracking in pixels"
        if now.space_frame is not None:
            usual = f"Placing tracks in {now.space_frame or 'the frame of the detections'}"
        return status_of("3d", findings, usual, values | {"unplaced": now.unplaced} | _totals(_OF_SPACE, now))

    def _tracker(self, then: Snapshot, now: Snapshot) -> Status:
        values = {
            "rate_hz": _rate(now.answered - then.answered, now.time_s - then.time_s),
            "answered": now.answered,
            **_latencies(self._latencies_s),
            "provider": now.provider or "none",
            "resets": now.problems.get(Problem.TIME_RESTARTED, 0),
            "ids": now.counts.ids,
            "boxes": now.counts.boxes,
            **{f"boxes_{name}": getattr(now.counts, name) for name in ("invalid", "unused", "unconfirmed")},
        }
        findings = [*_tracker_findings(then, now), *self.recent(_OF_TRACKER, now)]
        usual = "Tracking" if now.answered > then.answered else "Idle"
        return status_of("tracker", findings, usual, values | _totals(_OF_TRACKER, now))

    def _live(self, then: Snapshot, now: Snapshot) -> Status:
        live, findings = now.live, list(self.recent(_OF_LIVE, now))
        if live.fault:
            findings = [(Level.ERROR, f"Cannot load live tracks: {live.fault}")]
        elif not live.ready:
            findings = [(Level.WARN, "Preparing live tracks; a first run compiles for a while")]
        elif live.subscribed and not now.answered:
            findings = [(Level.WARN, "The live tracks are empty, since no detections have come")]
        usual = "Extrapolating, with no camera" if live.ticking else "Following the camera's frames"
        usual = usual if live.takes_frames else "Extrapolating"
        values: dict[str, object] = {
            "rate_hz": _rate(now.predicted - then.predicted, now.time_s - then.time_s),
            "predicted": now.predicted,
        }
        values |= _latencies(self._live_latencies_s) | _totals(_OF_LIVE, now)
        return status_of("live", findings, usual if live.subscribed else "Nobody listens", values)

    def recent(self, problems: tuple[Problem, ...], now: Snapshot) -> Iterator[Finding]:
        for problem in problems:
            if (latest := self._latest.get(problem)) and now.time_s - latest[0] < RECENT_S:
                yield Level.WARN, f"{problem.value}: {latest[1]}"


def _target(target: Target) -> Status:
    level = Level.OK if target.state in ("seen", "predicted") else Level.WARN
    message = f"Id {target.id} is {target.state}" if target.id else f"Waiting: {target.reason}"
    return Status("target", level, message, {"state": target.state, "id": target.id})


def input_findings(state: InputState, now: Snapshot) -> Iterator[Finding]:
    if state.fault:
        yield Level.ERROR, state.fault
    elif not state.publishers:
        yield Level.WARN, f"No publisher on {state.topic}"
    elif state.heard_s is None:
        yield Level.WARN, f"Preparing to read {state.topic}"
    elif (silent_s := now.time_s - now.busy_s - state.heard_s) > SILENT_S:
        yield Level.WARN, f"Nothing has come on {state.topic} for {silent_s:.0f} s, although it has a publisher"


def _tracker_findings(then: Snapshot, now: Snapshot) -> Iterator[Finding]:
    received = now.detections.received - then.detections.received
    boxes, invalid, unused, unconfirmed = (
        getattr(now.counts, name) - getattr(then.counts, name) for name in ("boxes", "invalid", "unused", "unconfirmed")
    )
    if now.busy_s > SILENT_S:
        yield Level.ERROR, f"One frame has taken {now.busy_s:.0f} s so far"
    elif received > 1 and now.answered == then.answered and now.time_s - then.time_s > SILENT_S:
        yield Level.ERROR, f"None of the last {received} detections messages was answered"
    if invalid > 0:
        yield Level.WARN, f"Left out {invalid} boxes that are empty or not finite"
    if ENOUGH_BOXES <= boxes == invalid + unused + unconfirmed:
        yield Level.WARN, f"None of the last {boxes} boxes became a track: {unused} unused, {unconfirmed} unconfirmed"


def status_of(part: str, findings: list[Finding], otherwise: str, values: Mapping[str, object]) -> Status:
    level = max((level for level, _ in findings), default=Level.OK)
    return Status(part, level, ". ".join(text for _, text in findings) or otherwise, values)


def input_values(state: InputState, earlier: InputState, interval_s: float) -> dict[str, object]:
    return {
        "topic": state.topic,
        "publishers": state.publishers,
        "reliability": state.reliability,
        "rate_hz": _rate(state.received - earlier.received, interval_s),
        "received": state.received,
    }


def _latencies(seconds: deque[float]) -> dict[str, object]:
    milliseconds = 1000 * np.array(list(seconds) or [np.nan])
    return {f"latency_p{rank}_ms": f"{np.percentile(milliseconds, rank):.2f}" for rank in (50, 99)}


def _totals(problems: tuple[Problem, ...], now: Snapshot) -> dict[str, object]:
    return {problem.name.lower(): now.problems.get(problem, 0) for problem in problems}


def _rate(count: int, interval_s: float) -> str:
    return f"{max(count, 0) / interval_s if interval_s else 0:.1f}"
