"""What a configured node holds: the pipeline, between its inputs and its outputs."""

import math
import time
from collections.abc import Container, Mapping

from rclpy.node import Node

from g2mot_ros.messages.places import Tracks3D
from g2mot_ros.node.health import Health, Snapshot, Status
from g2mot_ros.node.input_thread import InputThread
from g2mot_ros.node.inputs import Inputs
from g2mot_ros.node.outputs import Outputs
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.parameters import Parameters
from g2mot_ros.pipeline import Pipeline, Result
from g2mot_ros.sync.events import DETECTIONS, IMAGE
from g2mot_ros.sync.problems import Problem

WARNING_PERIOD_S = 5.0


class LiveDriver:
    """Its public methods are for the executor's thread. Frames pass through on the input thread."""

    def __init__(self, node: Node, parameters: Parameters, endpoints: Mapping[str, Endpoint]) -> None:
        self._node, self._endpoints = node, endpoints
        self._health = Health()
        self._warned_at: dict[Problem, float] = {}
        self._answered = self._paired = self._predicted = 0
        self._places: Tracks3D | None = None
        self._listening = False
        self._pipeline = Pipeline(parameters, live=True)
        self._pipeline.problems.listener = self._on_problem
        self._outputs = Outputs(node, endpoints, parameters.driver)
        try:
            self._inputs = Inputs(node, endpoints, self._pipeline, self._outputs, self._wake)
        except BaseException:
            self._outputs.destroy()
            raise
        self._thread = InputThread(node, lambda: [each.subscription for each in self._inputs.subscribed], self._work)

    def listen(self) -> None:
        self._listening = True
        self._inputs.detector.start()
        self._apply()
        source, images = self._endpoints[IMAGE].topic, "with the node's own detector"
        if not self._inputs.detector.is_only_source:
            source, camera = self._endpoints[DETECTIONS].topic, self._inputs.camera_state
            images = f"with any images from {camera.topic}" if camera else "on boxes alone"
        self._node.get_logger().info(f"Tracking {source} to {self._endpoints['tracks'].topic}, {images}")
        self._thread.start()

    def stop_listening(self) -> None:
        self._thread.stop()
        self._finish_waiting()
        self._inputs.close()
        self._listening = False

    def destroy(self) -> None:
        self.stop_listening()
        self._inputs.cancel_loading()
        self._thread.destroy()
        self._outputs.destroy()

    def follow_graph(self) -> None:
        """Match publishers that have come or gone, and take images for as long as the debug image is watched."""
        if self._listening and self._inputs.survey():
            with self._thread.paused():
                self._apply()

    def reconfigure(self, parameters: Parameters, changed: Container[str]) -> None:
        """Setting `query` or `follow` acts even with the same value. Raises ValueError if the tracks cannot be kept."""
        with self._thread.paused():
            self._pipeline.reconfigure(parameters)
            if "follow" in changed:
                self._pipeline.follow()
            if "query" in changed:
                self._pipeline.queries.ask(parameters.grounding.queries)
                self._inputs.detector.retry()
                if self._listening:
                    self._apply()

    def reset(self, *, restart_ids: bool) -> None:
        with self._thread.paused():
            self._finish_waiting()
            self._pipeline.reset(restart_ids=restart_ids)

    def report(self) -> list[Status]:
        """Empty while not listening. It does not pause the input thread, so it can tell of a frame that never ends."""
        if not self._listening:
            return []
        inputs, tracker, places, now_s = self._inputs, self._pipeline.tracker, self._places, time.monotonic()
        camera, detector = inputs.camera_state, inputs.detector.thread
        own = camera._replace(received=detector.finished) if camera and detector else None
        snapshot = Snapshot(
            time_s=now_s,
            detections=own or inputs.topics[DETECTIONS].state,
            camera=camera,
            camera_asked_for=inputs.camera_asked_for or bool(own),
            answered=self._answered,
            paired=self._paired,
            busy_s=now_s - (self._thread.busy_since_s or now_s),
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

    def _apply(self) -> None:
        self._receive()  # subscribing again would lose what has queued
        self._inputs.apply()
        self._outputs.answer_in(self._inputs.topics[DETECTIONS].type_name)

    def _wake(self) -> None:
        self._thread.wake()

    def _work(self) -> float | None:
        self._receive()
        if result := self._pipeline.step(time.monotonic()):
            self._publish(result)
        deadlines = self._pipeline.sync.deadline_s, self._inputs.live.deadline_s
        return min((each for each in deadlines if each is not None), default=None)

    def _receive(self) -> None:
        for event in self._inputs.events():
            self._pipeline.receive(event)

    def _finish_waiting(self) -> None:
        self._receive()
        for result in self._pipeline.flush():
            self._publish(result)

    def _publish(self, result: Result) -> None:
        if result.is_live:
            self._outputs.publish_live(result)
            self._health.add_live_latency(time.monotonic() - result.event.arrival_s)
            self._predicted += 1
            return
        self._outputs.publish_tracks(result)
        self._health.add_latency(time.monotonic() - result.event.arrival_s)
        self._answered, self._places = self._answered + 1, result.places
        self._paired += result.cues.image is not None
        self._outputs.publish_extras(result)

    def _on_problem(self, problem: Problem, detail: str) -> None:
        """Throttled for each problem: rclpy throttles by line of code, which would let one problem hide another."""
        now_s = time.monotonic()
        self._health.note(problem, detail, now_s)
        if now_s - self._warned_at.get(problem, -math.inf) >= WARNING_PERIOD_S:
            self._warned_at[problem] = now_s
            self._node.get_logger().warning(f"{problem.value}: {detail} ({self._pipeline.problems[problem]} so far)")
