"""The lifecycle node: its transitions, services, parameter changes and timers."""

import gc
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from g2mot_ros.node.diagnostics import Diagnostics
from g2mot_ros.node.driver import LiveDriver
from g2mot_ros.node.health import Level, Status
from g2mot_ros.node.parameters import DECLARED_BY_ROS, Resolved, declare_parameters
from g2mot_ros.node.qos import Endpoint
from g2mot_ros.parameters import DriverParameters
from g2mot_ros.sync.problems import explained

FOLLOW_PERIOD_S = 0.25
DIAGNOSTICS_PERIOD_S = 1.0


class TrackingNode(LifecycleNode):  # type: ignore[misc]
    """Configuring builds the tracker. It listens only while active. Raises ValueError for a bad parameter."""

    def __init__(
        self,
        name: str,
        resolve: Callable[[Mapping[str, Any]], Resolved],
        endpoints: Callable[[Node, Resolved], Mapping[str, Endpoint]],
        driver: Callable[[Node, Resolved, Mapping[str, Endpoint]], LiveDriver[Any]],
    ) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        config = declare_parameters(self, resolve)
        self.config: DriverParameters = config
        self._endpoints = endpoints(self, config)
        self._create_driver: Callable[..., LiveDriver[Any]] = driver
        self._driver: LiveDriver[Any] | None = None
        self._diagnostics = Diagnostics(self)
        self._rest("Unconfigured: waiting for the configure transition")
        self.add_on_set_parameters_callback(self._on_parameters)
        self.create_service(Trigger, "~/reset", partial(self._on_reset, False))
        self.create_service(Trigger, "~/restart_ids", partial(self._on_reset, True))
        # Steady time, because simulated time stands still while a bag is paused or there is no /clock.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(FOLLOW_PERIOD_S, self._follow_graph, clock=steady)
        self.create_timer(DIAGNOSTICS_PERIOD_S, self._report, clock=steady)

    def close(self) -> None:
        """Answer what is waiting, and discard the tracker."""
        driver, self._driver = self._driver, None
        if driver:
            driver.destroy()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        preparing = f"Preparing the {self.config.title}; a first run compiles for a while"
        self.get_logger().info(preparing)
        self._rest(preparing)
        self._report()
        try:
            self._driver = self._create_driver(self, self.config, self._endpoints)
        except Exception as error:  # rclpy would fail the transition without a word of why
            cause = f"Cannot configure: {explained(error)}"
            self.get_logger().error(cause)
            self._rest(cause, Level.ERROR)
            return TransitionCallbackReturn.FAILURE
        return self._rest("Inactive: waiting for the activate transition")

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            if self._driver:
                self._driver.listen()
        except Exception as error:
            self.get_logger().error(f"Cannot activate: {error!r}")
            self._rest(f"Cannot activate: {error!r}", Level.ERROR)
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._driver:
            self._driver.stop_listening()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        gc.collect()  # the driver is in a cycle with its callbacks, and would keep its networks and images
        return self._rest("Unconfigured: waiting for the configure transition")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return self._rest("Shut down")

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.close()
        return TransitionCallbackReturn.SUCCESS

    def _rest(self, reason: str, level: Level = Level.WARN) -> TransitionCallbackReturn:
        """Set what diagnostics say while the node is not active."""
        self._resting = Status("tracker", level, reason, {})
        return TransitionCallbackReturn.SUCCESS

    def _on_parameters(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        """Checks and applies in one step, since Humble has no callback for after a change."""
        changes = {each.name: each.value for each in parameters if each.name not in DECLARED_BY_ROS}
        try:
            config = self.config.changed(changes)
            if self._driver:
                self._driver.reconfigure(config, changes)
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.config = config
        return SetParametersResult(successful=True)

    def _on_reset(self, restart_ids: bool, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._driver:
            self._driver.reset(restart_ids=restart_ids)
            response.success = True
            response.message = f"Forgot all tracks; ids {'start from 1' if restart_ids else 'go on counting'}"
            self.get_logger().info(response.message)
        else:
            response.message = "There is no tracker to reset: the node is not configured"
        return response

    def _follow_graph(self) -> None:
        if self._driver:
            self._driver.follow_graph()

    def _report(self) -> None:
        self._diagnostics.publish((self._driver and self._driver.report()) or [self._resting])
