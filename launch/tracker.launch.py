"""Start the tracker: ros2 launch g2mot_ros tracker.launch.py detections:=/yolo/detections image:=/camera/image_raw"""

import os
import shutil
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

TOPICS = {
    "detections": "The vision_msgs/Detection2DArray or yolo_msgs/DetectionArray topic to track",
    "image": "The camera topic that the detections came from, if there is one",
    "depth": "A depth image that is registered to the camera's, for tracks in metres",
    "camera_info": "The camera's calibration; by default, the topic of this name beside image or depth",
    "label_info": "The vision_msgs/LabelInfo topic that names the detector's class ids, for a query",
    "tracks": "The topic to publish, which has the type of the detections",
}
# Left empty, each takes its value from the parameter file.
PARAMETERS = {
    "preset": str,
    "query": str,
    "follow": str,
    "detector.plugin": str,
    "detector.model": str,
    "grounding.labels": str,
    "image_transport": str,
    "id_prefix": str,
    "fixed_frame": str,
    "autostart": bool,
    "use_sim_time": bool,
}
# Otherwise glibc maps fresh pages for every large image, and faulting them in costs more than tracking does.
ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": "33554432", "MALLOC_TRIM_THRESHOLD_": "268435456"}
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
TRANSPORT_VARIABLES = ("FASTDDS_BUILTIN_TRANSPORTS", "ROS2_EASY_MODE")
SHARED_MEMORY = Path("/dev/shm")
SEGMENT_BYTES = 80 << 20  # the profile's 64 MB, with its bookkeeping and ports


def shared_file(name):
    return PathJoinSubstitution([FindPackageShare("g2mot_ros"), "config", name])


def has_camera(arguments):
    return any(arguments[name] != name for name in ("image", "depth"))


def has_room(trackers):
    """Docker gives 64 MB, where Fast DDS would fail to make the segment, and so have no shared memory at all."""
    return not SHARED_MEMORY.is_dir() or shutil.disk_usage(SHARED_MEMORY).free >= trackers * SEGMENT_BYTES


def large_image_environment(given, *, camera, trackers=1):
    """Never replaces what the user has set, nor opens the network to a node that was to stay off it.

    The profile's segment is 64 MB of resident memory, which a node with no camera is spared.
    """
    added = {name: value for name, value in ALLOCATOR.items() if name not in given}
    local = given.get("ROS_LOCALHOST_ONLY") == "1" or given.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
    own_transports = any(name in given for name in (*PROFILE_VARIABLES, *TRANSPORT_VARIABLES))
    if camera and not local and not own_transports and has_room(trackers):
        renamed = given.get("ROS_DISTRO") not in ("humble", "iron", "jazzy")
        added[PROFILE_VARIABLES[0 if renamed else 1]] = shared_file("large_images.xml")
    return added


def parameters(context, kinds):
    """The parameter file, and the arguments that override it."""
    params_file = context.launch_configurations["params_file"]
    if not Path(params_file).is_file():  # launch_ros would only warn, and run on the defaults
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    given = {
        name: ParameterValue(LaunchConfiguration(name), value_type=kind)
        for name, kind in kinds.items()
        if context.launch_configurations[name]
    }
    return [params_file, given]


def node_arguments(default_file, names):
    return [
        DeclareLaunchArgument("namespace", default_value="", description="The node's namespace"),
        DeclareLaunchArgument("params_file", default_value=shared_file(default_file), description="The parameter file"),
        *(DeclareLaunchArgument(x, default_value="", description=f"Overrides the parameter file's {x}") for x in names),
    ]


def tracker(context):
    trackers = len(context.launch_configurations.get("cameras", "").split(","))
    camera = has_camera(context.launch_configurations)
    node = Node(
        package="g2mot_ros",
        executable="tracker_node",
        name="g2mot",
        namespace=LaunchConfiguration("namespace"),
        parameters=parameters(context, PARAMETERS),
        remappings=[(name, LaunchConfiguration(name)) for name in TOPICS],
        additional_env=large_image_environment(os.environ, camera=camera, trackers=trackers),
        output="screen",
    )
    return [node]


def generate_launch_description():
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value=name, description=text) for name, text in TOPICS.items()),
            *node_arguments("tracker.yaml", PARAMETERS),
            OpaqueFunction(function=tracker),
        ]
    )
