"""What a configured node holds: a `Stream`, and the topics on both sides of it."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from rclpy.node import Node
from vision_msgs.msg import Detection2DArray

from g2mot_ros.grounding.queries import Query
from g2mot_ros.grounding.tracker import GroundedTracker
from g2mot_ros.node.bridge import decode_raw_image
from g2mot_ros.node.camera_input import CameraInput
from g2mot_ros.node.grounding import GroundingInputs
from g2mot_ros.node.health import Health, Snapshot, Status
from g2mot_ros.node.outputs import Outputs
from g2mot_ros.node.preparation import Preparation
from g2mot_ros.node.pump import Pump
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.settings import NodeConfig
from g2mot_ros.node.space_inputs import SpaceInputs
from g2mot_ros.node.subscription import MatchingSubscription
from g2mot_ros.stream.images import decode_compressed_image
from g2mot_ros.stream.space.places import Places
from g2mot_ros.stream.tracking import Answer, Problem, Stream

WARNING_PERIOD_S = 5.0


class Relay:
    """Its public methods are for the executor's thread. Frames pass through on the pump's."""

    def __init__(self, node: Node, config: NodeConfig, endpoints: Mapping[str, Endpoint]) -> None:
        self._node, self._endpoints = node, endpoints
        compressed = config.driver.image_transport == "compressed"
        self._health = Health()
        self._warned_at: dict[Problem, float] = {}
        self._answered = self._paired = 0
        self._detections: MatchingSubscription | None = None
        self._listening = False
        tracker = GroundedTracker(config.tracker, config.grounding, live=True)
        self._questions = tracker.questions
        self._stream = Stream(
            tracker,
            config.stream,
            id_prefix=config.driver.id_prefix,
            fixed_frame=config.driver.fixed_frame,
            decode=decode_compressed_image if compressed else decode_raw_image,
            on_problem=self._on_problem,
        )
        self._grounding = GroundingInputs(node, endpoints, self._stream, self._wake)
        Preparation(partial(self._stream.warm_up, images=False), "tracker", config.tracker).run()
        needed = self._grounding.is_only_source
        self._camera = CameraInput(node, endpoints["image"], self._stream, compressed=compressed, needed=needed)
        self._space = SpaceInputs(node, endpoints, self._stream, config.driver.fixed_frame)
        self._places: Places | None = None
        self._outputs = Outputs(node, endpoints, config.driver.id_prefix)
        self._pump = Pump(node, lambda: [each.handle for each in self._inputs()], self._work)

    def listen(self) -> None:
        self._listening = True
        self._grounding.start()
        self._camera.attach(self._wants_camera())
        self._space.attach()
        source, images = self._endpoints["image"].topic, "with the node's own detector"
        if not self._grounding.is_only_source:
            self._detections = MatchingSubscription(self._node, Detection2DArray, self._endpoints["detections"])
            source = self._detections.topic
            images = f"with any images from {camera.topic}" if (camera := self._camera.state) else "on boxes alone"
        self._node.get_logger().info(f"Tracking {source} to {self._endpoints['tracks'].topic}, {images}")
        self._pump.start()

    def stop_listening(self) -> None:
        self._pump.stop()
        self._finish_waiting()
        for subscription in self._inputs():
            subscription.destroy()
        self._grounding.stop()
        self._detections, self._listening = None, False
        self._camera.forget()
        self._space.forget()

    def destroy(self) -> None:
        self.stop_listening()
        self._camera.preparation.cancel()
        self._space.preparation.cancel()
        self._pump.destroy()
        self._outputs.destroy()

    def follow_graph(self) -> None:
        """Match publishers that have come or gone, and take images for as long as the debug image is watched."""
        if not self._listening:
            return
        for subscription in self._inputs():
            subscription.survey()
        outdated = [each for each in self._inputs() if each.outdated]
        grounding_changes = self._grounding.survey(self._detections)
        camera_changes = self._camera.survey(self._wants_camera())
        if outdated or grounding_changes or camera_changes or self._space.wanted():
            with self._pump.paused():
                self._receive()
                for subscription in outdated:
                    subscription.subscribe()
                self._grounding.attach()
                self._camera.attach(self._wants_camera())
                self._space.attach()

    @contextmanager
    def between_frames(self) -> Iterator[Stream]:
        with self._pump.paused():
            yield self._stream

    def ask(self, queries: tuple[Query, ...]) -> None:
        """Between frames. Every answer from now on is to these queries."""
        self._questions.ask(queries)
        self._grounding.retry()
        if self._listening:
            self._grounding.attach()
            self._camera.attach(self._wants_camera())

    def reset(self, *, restart_ids: bool) -> None:
        with self.between_frames() as stream:
            self._finish_waiting()
            stream.reset(restart_ids=restart_ids)

    def report(self) -> list[Status]:
        """Empty while not listening. It does not pause the pump, so it can tell of a frame that never ends."""
        camera = self._camera.state if self._listening else None
        own = camera and self._grounding.as_input(camera)
        if not (source := own or (self._detections and self._detections.state)):
            return []
        tracker, busy_since_s, now_s = self._stream.tracker, self._pump.busy_since_s, time.monotonic()
        places = self._places
        snapshot = Snapshot(
            time_s=now_s,
            detections=source,
            camera=camera,
            camera_asked_for=self._camera.asked_for or bool(own),
            answered=self._answered,
            paired=self._paired,
            busy_s=now_s - (busy_since_s or now_s),
            counts=tracker.counts,
            problems=dict(self._stream.problems),
            provider=tracker.provider,
            space=self._space.states,
            space_frame=places.header.frame_id if places else None,
            unplaced=len(places.positions) - len(places.known) if places else 0,
            space_fault=self._space.preparation.fault,
        )
        return self._health.report(snapshot) + self._grounding.report()

    def _inputs(self) -> list[MatchingSubscription]:
        first = (*self._space.subscriptions.values(), self._grounding.label_info)
        return [each for each in (*first, self._camera.subscription, self._detections) if each]

    def _wake(self) -> None:
        self._pump.wake()

    def _wants_camera(self) -> bool:
        return self._stream.tracker.uses_images or self._outputs.watched or bool(self._grounding.detector)

    def _work(self) -> float | None:
        self._receive()
        if answer := self._stream.step(time.monotonic()):
            self._publish(answer)
        return self._stream.deadline_s

    def _receive(self) -> None:
        """Take what has come, from each topic in turn so that pairs stay together, and no more than a queue holds."""
        inputs = self._inputs()
        for _ in range(max((each.depth for each in inputs), default=0)):
            inputs = [each for each in inputs if self._take(each)]
            if not inputs:
                break
        for result in self._grounding.detector.results() if self._grounding.detector else ():
            self._space.announce(now_s := time.monotonic())
            self._stream.receive_detected(result, now_s)

    def _take(self, subscription: MatchingSubscription) -> bool:
        now_s, lost = time.monotonic(), subscription.lost
        if (message := subscription.take()) is None:
            return False
        detector = self._grounding.detector
        if subscription is self._camera.subscription:
            (detector.offer if detector else self._stream.receive_image)(message, now_s)
            return True
        if subscription is self._grounding.label_info:
            self._stream.receive_label_info(message)
            return True
        if subscription is not self._detections:
            self._space.deliver(subscription, message, now_s)
            return True
        if detector:  # it has stood in for this publisher, and makes way at the next survey
            return True
        self._space.announce(now_s)
        if missing := subscription.lost - lost:
            cause = f"{missing} in a row, to a full queue or a best-effort link; see node.queue_depth"
            self._stream.note(Problem.LOST_DETECTIONS, cause, missing)
        self._camera.announce(now_s)
        self._stream.receive_detections(message, now_s)
        return True

    def _finish_waiting(self) -> None:
        self._receive()
        for answer in self._stream.flush():
            self._publish(answer)

    def _publish(self, answer: Answer) -> None:
        self._outputs.publish_tracks(answer)
        self._health.add_latency(time.monotonic() - answer.arrival_s)
        self._answered, self._places = self._answered + 1, answer.places
        self._paired += answer.image is not None
        self._outputs.publish_extras(answer)

    def _on_problem(self, problem: Problem, detail: str) -> None:
        """Throttled for each problem: rclpy throttles by line of code, which would let one problem hide another."""
        now_s = time.monotonic()
        self._health.note(problem, detail, now_s)
        if now_s - self._warned_at.get(problem, -math.inf) >= WARNING_PERIOD_S:
            self._warned_at[problem] = now_s
            self._node.get_logger().warning(f"{problem.value}: {detail} ({self._stream.problems[problem]} so far)")
