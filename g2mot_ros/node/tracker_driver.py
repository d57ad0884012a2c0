"""tracker_node's driver."""

from collections.abc import Container, Mapping

from rclpy.node import Node

from g2mot_ros.messages.places import Tracks3D
from g2mot_ros.node.driver import LiveDriver
from g2mot_ros.node.health import Snapshot, Status
from g2mot_ros.node.inputs import Inputs
from g2mot_ros.node.outputs import Outputs
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.parameters import Parameters
from g2mot_ros.pipeline import Pipeline, Result
from g2mot_ros.sync.events import DETECTIONS, IMAGE


class TrackerDriver(LiveDriver[Result]):
    _pipeline: Pipeline
    _inputs: Inputs
    _outputs: Outputs

    def __init__(self, node: Node, parameters: Parameters, endpoints: Mapping[str, Endpoint]) -> None:
        self._paired = 0
        self._places: Tracks3D | None = None
        super().__init__(node, endpoints, Pipeline(parameters, live=True), Outputs(node, endpoints, parameters.driver))

    def listen(self) -> None:
        self._inputs.detector.start()
        super().listen()

    def _open_inputs(self) -> Inputs:
        return Inputs(self._node, self._endpoints, self._pipeline, self._outputs, lambda: self._thread.wake())

    def _purpose(self) -> str:
        source, images = self._endpoints[IMAGE].topic, "with the node's own detector"
        if not self._inputs.detector.is_only_source:
            source, camera = self._endpoints[DETECTIONS].topic, self._inputs.camera_state
            images = f"with any images from {camera.topic}" if camera else "on boxes alone"
        return f"Tracking {source} to {self._endpoints['tracks'].topic}, {images}"

    def _answer_in_kind(self) -> None:
        self._outputs.advertise("tracks", self._inputs.topics[DETECTIONS].type_name)

    def _reconfigure(self, parameters: Parameters, changed: Container[str]) -> None:
        """Setting `query` or `follow` acts even with the same value."""
        self._pipeline.reconfigure(parameters)
        if "follow" in changed:
            self._pipeline.follow()
        if "query" in changed:
            self._pipeline.queries.ask(parameters.grounding.queries)
            self._inputs.detector.retry()
            if self._listening:
                self._apply()

    def _statuses(self, now_s: float, busy_s: float) -> list[Status]:
        inputs, tracker, places = self._inputs, self._pipeline.tracker, self._places
        camera, detector = inputs.camera_state, inputs.detector.thread
        own = camera._replace(received=detector.finished) if camera and detector else None
        snapshot = Snapshot(
            time_s=now_s,
            detections=own or inputs.topics[DETECTIONS].state,
            camera=camera,
            camera_asked_for=inputs.camera_asked_for or bool(own),
            answered=self._answered,
            paired=self._paired,
            busy_s=busy_s,
            counts=tracker.counts,
            problems=dict(self._pipeline.problems),
            provider=tracker.provider,
            space=inputs.space_states,
            space_frame=places.header.frame_id if places else None,
            unplaced=len(places.positions) - len(places.known) if places else 0,
            space_fault=inputs.space.fault,
            live=inputs.live.state,
            predicted=self._predicted,
            target=self._pipeline.target,
        )
        return self._health.report(snapshot) + inputs.detector.report()

    def _publish(self, result: Result) -> None:
        (self._outputs.publish_live if result.is_live else self._outputs.publish_tracks)(result)
        self._count(result.event, live=result.is_live)
        if not result.is_live:
            self._places, self._paired = result.places, self._paired + (result.cues.image is not None)
            self._outputs.publish_extras(result)
