"""What a configured node holds: a pipeline, between its inputs and its outputs."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Container, Mapping
from typing import Any, Generic

from rclpy.node import Node

from g2mot_ros.node.health import Health, Status
from g2mot_ros.node.input_thread import InputThread
from g2mot_ros.node.publishers import Publishers
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.node.subscriptions import Subscriptions
from g2mot_ros.sync.events import Event
from g2mot_ros.sync.problems import Problem
from g2mot_ros.sync.stepping import Outcome, Stepper

WARNING_PERIOD_S = 5.0


class LiveDriver(ABC, Generic[Outcome]):
    """Its public methods are for the executor's thread. Frames pass through on the input thread."""

    _inputs: Subscriptions

    def __init__(
        self, node: Node, endpoints: Mapping[str, Endpoint], pipeline: Stepper[Outcome], outputs: Publishers
    ) -> None:
        self._node, self._endpoints, self._pipeline, self._outputs = node, endpoints, pipeline, outputs
        self._health = Health()
        self._warned_at: dict[Problem, float] = {}
        self._answered = self._predicted = 0
        self._listening = False
        pipeline.problems.listener = self._on_problem
        try:
            self._inputs = self._open_inputs()
        except BaseException:
            outputs.destroy()
            raise
        self._thread = InputThread(node, lambda: [each.subscription for each in self._inputs.subscribed], self._work)

    def listen(self) -> None:
        self._listening = True
        self._apply()
        self._node.get_logger().info(self._purpose())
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
        """Match publishers that have come or gone, and take an optional input for as long as it is of use."""
        if self._listening and self._inputs.survey():
            with self._thread.paused():
                self._apply()

    def reconfigure(self, parameters: Any, changed: Container[str]) -> None:
        """Raises ValueError if the tracks cannot be kept."""
        with self._thread.paused():
            self._reconfigure(parameters, changed)

    def reset(self, *, restart_ids: bool) -> None:
        with self._thread.paused():
            self._finish_waiting()
            self._pipeline.reset(restart_ids=restart_ids)

    def report(self) -> list[Status]:
        """Empty while not listening. It does not pause the input thread, so it can tell of a frame that never ends."""
        now_s = time.monotonic()
        return self._statuses(now_s, now_s - (self._thread.busy_since_s or now_s)) if self._listening else []

    @abstractmethod
    def _open_inputs(self) -> Subscriptions:
        """Load what is known to be needed, or raise."""

    @abstractmethod
    def _purpose(self) -> str:
        """A line for the log, on activation."""

    @abstractmethod
    def _answer_in_kind(self) -> None:
        """Advertise the types that the inputs now have."""

    @abstractmethod
    def _reconfigure(self, parameters: Any, changed: Container[str]) -> None: ...

    @abstractmethod
    def _statuses(self, now_s: float, busy_s: float) -> list[Status]: ...

    @abstractmethod
    def _publish(self, result: Outcome) -> None: ...

    def _count(self, event: Event, *, live: bool) -> None:
        """This event has just been answered."""
        (self._health.add_live_latency if live else self._health.add_latency)(time.monotonic() - event.arrival_s)
        self._answered, self._predicted = self._answered + (not live), self._predicted + live

    def _apply(self) -> None:
        self._receive()  # subscribing again would lose what has queued
        self._inputs.apply()
        self._answer_in_kind()

    def _work(self) -> float | None:
        self._receive()
        if result := self._pipeline.step(time.monotonic()):
            self._publish(result)
        deadlines = self._pipeline.deadline_s, self._inputs.live.deadline_s
        return min((each for each in deadlines if each is not None), default=None)

    def _receive(self) -> None:
        for event in self._inputs.events():
            self._pipeline.receive(event)

    def _finish_waiting(self) -> None:
        self._receive()
        for result in self._pipeline.flush():
            self._publish(result)

    def _on_problem(self, problem: Problem, detail: str) -> None:
        """Throttled for each problem: rclpy throttles by line of code, which would let one problem hide another."""
        now_s = time.monotonic()
        self._health.note(problem, detail, now_s)
        if now_s - self._warned_at.get(problem, -math.inf) >= WARNING_PERIOD_S:
            self._warned_at[problem] = now_s
            self._node.get_logger().warning(f"{problem.value}: {detail} ({self._pipeline.problems[problem]} so far)")
