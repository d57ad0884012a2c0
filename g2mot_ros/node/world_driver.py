"""world_node's driver."""

import time
from collections.abc import Container, Mapping
from functools import partial

from rclpy.node import Node

from g2mot_ros.fusion.parameters import WorldParameters
from g2mot_ros.fusion.pipeline import WorldPipeline
from g2mot_ros.fusion.result import KINDS, LIVE_3D, TRACKS_3D, WorldResult, answer_topic
from g2mot_ros.node.driver import LiveDriver
from g2mot_ros.node.health import InputState, Snapshot, Status
from g2mot_ros.node.publishers import Publishers
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.world_health import SensorHealth, SensorSnapshot, overall
from g2mot_ros.node.world_inputs import WorldInputs
from g2mot_ros.sync.events import DETECTIONS
from g2mot_ros.sync.problems import Problem


class WorldDriver(LiveDriver[WorldResult]):
    """All but `tracks_3d` is built only while someone listens."""

    _pipeline: WorldPipeline
    _inputs: WorldInputs

    def __init__(self, node: Node, parameters: WorldParameters, endpoints: Mapping[str, Endpoint]) -> None:
        super().__init__(node, endpoints, WorldPipeline(parameters), Publishers(node, endpoints, KINDS))
        self._sensors = {name: SensorHealth(name) for name in parameters.sensors}
        for name, sensor in self._pipeline.sensors.items():
            sensor.problems.listener = partial(self._on_problem_of, name)

    def _open_inputs(self) -> WorldInputs:
        return WorldInputs(self._node, self._endpoints, self._pipeline, partial(self._outputs.is_heard, LIVE_3D))

    def _purpose(self) -> str:
        sources = ", ".join(topics[DETECTIONS].topic for topics in self._inputs.sensors.values())
        frame = self._pipeline.parameters.driver.fixed_frame
        return f"Tracking {sources} to {self._endpoints[TRACKS_3D].topic}, in {frame}"

    def _answer_in_kind(self) -> None:
        for name, topics in self._inputs.sensors.items():
            kind = topics[DETECTIONS].type_name if self._inputs.is_camera(name) else None
            self._outputs.advertise(answer_topic(name), kind)

    def _reconfigure(self, parameters: WorldParameters, changed: Container[str]) -> None:
        self._pipeline.reconfigure(parameters)

    def _statuses(self, now_s: float, busy_s: float) -> list[Status]:
        pipeline, inputs, reports = self._pipeline, self._inputs, self._pipeline.tracker.sensors
        sensors = {
            name: SensorSnapshot(
                inputs.states_of(name),
                sensor.tracked,
                sensor.paired,
                dict(sensor.problems),
                {source: each for source, each in reports.items() if source.partition("/")[0] == name},
            )
            for name, sensor in pipeline.sensors.items()
        }
        received = sum(topics[DETECTIONS].received for topics in inputs.sensors.values())
        snapshot = Snapshot(
            time_s=now_s,
            detections=InputState("", 0, "", "", received, None),
            camera=None,
            camera_asked_for=False,
            answered=self._answered,
            paired=0,
            busy_s=busy_s,
            counts=pipeline.tracker.counts,
            problems=dict(pipeline.problems),
            provider=pipeline.tracker.provider,
            space={each.channel: each.state for each in inputs.tf},
            live=inputs.live.state,
            predicted=self._predicted,
        )
        statuses = {name: self._sensors[name].status(each, snapshot) for name, each in sensors.items()}
        return [overall(self._health, statuses, snapshot), *statuses.values(), *self._health.of_output(snapshot)]

    def _publish(self, result: WorldResult) -> None:
        for topic, type_name, build in result.messages(self._pipeline.parameters.driver.id_prefix):
            if topic in (TRACKS_3D, LIVE_3D):
                self._outputs.publish(topic, build())
                self._count(result.event, live=result.is_live)
            elif self._outputs.is_heard(topic) and self._outputs.type_names[topic] == type_name:
                self._outputs.publish(topic, build())

    def _on_problem_of(self, sensor: str, problem: Problem, detail: str) -> None:
        self._sensors[sensor].health.note(problem, detail, time.monotonic())
