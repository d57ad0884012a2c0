"""Start the world tracker: ros2 launch g2mot_ros world.launch.py sensors.lidar.detections:=/lidar/objects

Any parameter of the form sensors.NAME.* may be given as an argument.
"""

import os
import re
import runpy
from pathlib import Path

from launch.actions import OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

TRACKER = runpy.run_path(str(Path(__file__).with_name("tracker.launch.py")))
# Left empty, each takes its value from the parameter file.
PARAMETERS = {
    "sensors": str,
    "fixed_frame": str,
    "stream.ground_plane": bool,
    "stream.ground_height_m": float,
    "id_prefix": str,
    "autostart": bool,
    "use_sim_time": bool,
}


def world(context):
    topics = {name: str for name in context.launch_configurations if name.startswith("sensors.")}
    parameters = TRACKER["parameters"](context, PARAMETERS | topics)
    keys = [*topics, *re.findall(r"^\s*([\w.]+):", Path(parameters[0]).read_text(), re.MULTILINE)]
    camera = any(key.rpartition(".")[2] in ("image", "depth") for key in keys)
    node = Node(
        package="g2mot_ros",
        executable="world_node",
        name="g2mot_world",
        namespace=LaunchConfiguration("namespace"),
        parameters=parameters,
        additional_env=TRACKER["large_image_environment"](os.environ, camera=camera),
        output="screen",
    )
    return [node]


def generate_launch_description():
    arguments = TRACKER["node_arguments"]("world.yaml", PARAMETERS)
    return LaunchDescription([*arguments, OpaqueFunction(function=world)])
