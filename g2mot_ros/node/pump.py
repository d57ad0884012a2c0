"""The thread that waits for input. rclpy's executor costs more for each message than tracking it does."""

import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from g2mot_ros.stream.cdr import NANOSECONDS

FOREVER = -1
RETRY_S = 0.1


class Pump:
    """Calls `work` whenever a subscription has a message, or the deadline that `work` last returned has come.

    Nothing is locked: whoever wants to touch what `work` touches pauses the pump, which stops it between two calls.
    """

    def __init__(self, node: Node, handles: Callable[[], Sequence[Any]], work: Callable[[], float | None]) -> None:
        self.busy_since_s: float | None = None
        self._node, self._handles, self._work = node, handles, work
        self._wake = GuardCondition(None, None, context=node.context)
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def start(self) -> None:
        self._stopping.clear()
        self._thread = threading.Thread(target=self._run, name="pump", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        if self._thread:
            self._stopping.set()
            self._wake.trigger()
            self._thread.join()
            self._thread = None

    def wake(self) -> None:
        """Have `work` called soon. For any thread."""
        self._wake.trigger()

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running = self._thread is not None
        self.stop()
        try:
            yield
        finally:
            if was_running:
                self.start()

    def destroy(self) -> None:
        self.stop()
        self._wake.destroy()

    def _run(self) -> None:
        handles = self._handles()
        wait_set = rclpy_implementation.WaitSet(len(handles), 1, 0, 0, 0, 0, self._node.context.handle)
        while not self._stopping.is_set():
            deadline_s = self._work_once()
            wait_set.clear_entities()
            wait_set.add_guard_condition(self._wake.handle)
            for handle in handles:
                wait_set.add_subscription(handle)
            wait_s = None if deadline_s is None else max(deadline_s - time.monotonic(), 0)
            wait_set.wait(FOREVER if wait_s is None else round(wait_s * NANOSECONDS))

    def _work_once(self) -> float | None:
        self.busy_since_s = time.monotonic()
        try:
            return self._work()
        except Exception:  # such as a publisher that times out: the next frame may be fine
            self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)
            self._stopping.wait(RETRY_S)
            return 0.0
        finally:
            self.busy_since_s = None
