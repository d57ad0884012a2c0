"""world_node's diagnostics of its sensors: a status for each, and one that names those in trouble."""

import math
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from g2mot_ros.node.health import (
    RECENT_S,
    Health,
    InputState,
    Level,
    Snapshot,
    Status,
    input_findings,
    input_values,
    status_of,
)
from g2mot_ros.sync.events import CAMERA_INFO, DETECTIONS
from g2mot_ros.sync.problems import Problem
from g2mot_ros.world.sensor import SensorReport


class SensorSnapshot(NamedTuple):
    """One sensor at one time. Its counts are totals."""

    inputs: Mapping[str, InputState]  # by channel
    tracked: int
    paired: int
    problems: Mapping[Problem, int]
    reports: Mapping[str, SensorReport]  # the tracker's, for each frame_id on its topic


class SensorHealth:
    def __init__(self, name: str) -> None:
        self._name, self.health = name, Health()
        self._history: deque[tuple[float, InputState]] = deque(maxlen=round(RECENT_S) + 1)

    def status(self, sensor: SensorSnapshot, now: Snapshot) -> Status:
        """Call it once a second."""
        detections = sensor.inputs[DETECTIONS]
        self._history.append((now.time_s, detections))
        then_s, earlier = self._history[0]
        findings = list(input_findings(detections, now))
        for channel, state in sensor.inputs.items():
            sent_once = channel == CAMERA_INFO and state.received and not state.fault
            findings += () if channel == DETECTIONS or sent_once else input_findings(state, now)
        findings += self.health.recent(tuple(Problem), now)
        findings += [(Level.WARN, each.disagreement) for each in sensor.reports.values() if each.disagreement]
        agreements = [each.agreement for each in sensor.reports.values() if not math.isnan(each.agreement)]
        values = input_values(detections, earlier, now.time_s - then_s)
        values |= {"tracked": sensor.tracked, "paired": sensor.paired}
        values |= {"agreement": f"{min(agreements, default=math.nan):.2f}"}
        values |= {f"{name}_received": state.received for name, state in sensor.inputs.items() if name != DETECTIONS}
        values |= {problem.name.lower(): count for problem, count in sensor.problems.items()}
        return status_of(f"sensor {self._name}", findings, "Receiving", values)


def overall(health: Health, sensors: Mapping[str, Status], now: Snapshot) -> Status:
    """It also speaks for tf, which all sensors share."""
    findings = [(Level.ERROR, state.fault) for state in now.space.values() if state.fault]
    findings += health.recent((Problem.BAD_TRANSFORM,), now)
    findings += [(each.level, f"{name}: {each.message}") for name, each in sensors.items() if each.level != Level.OK]
    values = {f"{name.lstrip('/')}_received": state.received for name, state in now.space.items()}
    values["bad_transform"] = now.problems.get(Problem.BAD_TRANSFORM, 0)
    return status_of("sensors", findings, f"Receiving {', '.join(sensors)}", values)
