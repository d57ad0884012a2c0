"""Play a bag to the tracker in simulated time: ros2 launch g2mot_ros bag.launch.py bag:=run1 detections:=/boxes

Every argument of tracker.launch.py applies, and with cameras:=front,rear those of cameras.launch.py.
"""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO

from launch import LaunchDescription

READY = b"]: Tracking /"  # what the node logs once it has subscribed
DISCOVERY_S = "2"


def playback(context):
    given = context.launch_configurations
    if not Path(given["bag"]).exists():
        raise FileNotFoundError(f"bag {given['bag']} does not exist")
    command = ["ros2", "bag", "play", given["bag"], "--clock", "--rate", given["rate"], "--delay", DISCOVERY_S]
    player = ExecuteProcess(cmd=[*command, *(["--loop"] if given["loop"] == "true" else [])], output="screen")
    ready, needed = set(), len(given.get("cameras", "").split(","))

    def play_once_ready(event):
        """A first run compiles for a while, and the start of the bag would be lost."""
        if len(ready) < needed and READY in event.text:
            ready.add(event.process_name)
            return player if len(ready) == needed else None
        return None

    trackers = Path(__file__).with_name("cameras.launch.py" if "cameras" in given else "tracker.launch.py")
    return [
        RegisterEventHandler(OnProcessIO(on_stdout=play_once_ready, on_stderr=play_once_ready)),
        IncludeLaunchDescription(str(trackers), launch_arguments=[("use_sim_time", "true")]),
    ]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag's folder or file"),
            DeclareLaunchArgument("rate", default_value="1.0", description="The speed of playback"),
            DeclareLaunchArgument("loop", default_value="false", choices=["true", "false"], description="Repeat it"),
            OpaqueFunction(function=playback),
        ]
    )
