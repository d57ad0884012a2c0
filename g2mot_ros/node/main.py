"""The `tracker_node` executable, and how either node is run."""

import importlib
import signal
import sys
import traceback
from types import FrameType

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
BAD_INPUT = 2


class StopRequest:
    """Takes over Ctrl-C and SIGTERM, so that the node stops between frames rather than inside one.

    rclpy's own handler shuts the context down under a running callback, which then fails with a traceback.
    """

    def __init__(self) -> None:
        self.made = False
        self.interrupts = True  # start-up can compile for a minute, and is not worth finishing
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.made = True
        for each in STOP_SIGNALS:
            signal.signal(each, signal.SIG_IGN)  # under `ros2 launch`, one Ctrl-C can arrive twice
        if self.interrupts:
            raise KeyboardInterrupt


def main() -> int:
    return serve("tracker_node")


def serve(executable: str) -> int:
    """Run the node that the module of this name creates. Returns the exit status."""
    stop = StopRequest()
    try:
        status = _run(executable, stop)
    except BaseException:
        if not stop.made:  # an interrupted import or compilation raises what it likes
            raise
    return 0 if stop.made else status


def _run(executable: str, stop: StopRequest) -> int:
    try:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.lifecycle import TransitionCallbackReturn
        from rclpy.logging import get_logger
        from rclpy.signals import SignalHandlerOptions

        create = importlib.import_module(f"g2mot_ros.node.{executable}").create
    except ModuleNotFoundError as error:
        print(f"{executable} needs a sourced ROS 2 with vision_msgs: {error}", file=sys.stderr)
        return BAD_INPUT

    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        try:
            node = create()
        except ValueError as error:
            get_logger("g2mot").fatal(str(error))
            return BAD_INPUT
        autostart, success = node.config.driver.autostart, TransitionCallbackReturn.SUCCESS
        if autostart and node.trigger_configure() != success:
            return BAD_INPUT
        stop.interrupts = False  # activation starts a thread, which must be stopped in good order
        if autostart and node.trigger_activate() != success:
            return BAD_INPUT
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not stop.made:
            try:
                executor.spin_once()  # returns several times a second, since the node always has a timer running
            except Exception:  # before Kilted, rclpy raises on a request for an impossible lifecycle transition
                node.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)
        node.close()
        executor.shutdown()
        node.destroy_node()
        return 0
    finally:
        rclpy.shutdown()


if __name__ == "__main__":
    sys.exit(main())
