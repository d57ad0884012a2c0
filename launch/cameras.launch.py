"""A tracker for each camera, in its namespace: ros2 launch g2mot_ros cameras.launch.py cameras:=front,rear

Every argument of tracker.launch.py applies to all of them. Give topics as relative names, such as image:=image_raw.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction

from launch import LaunchDescription


def trackers(context):
    given = context.launch_configurations
    cameras = [name.strip(" /") for name in given["cameras"].split(",")]
    if not all(cameras) or len(set(cameras)) < len(cameras):
        raise ValueError(f"cameras is {given['cameras']!r}, and must be different namespaces, such as front,rear")
    for camera in cameras:
        arguments = {
            "namespace": f"{given.get('namespace', '').rstrip('/')}/{camera}",
            "id_prefix": f"{given.get('id_prefix', '')}{camera}/",
        }
        one = IncludeLaunchDescription(
            str(Path(__file__).with_name("tracker.launch.py")), launch_arguments=arguments.items()
        )
        yield GroupAction([one])


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("cameras", description="Their namespaces, with commas between"),
            OpaqueFunction(function=lambda context: list(trackers(context))),
        ]
    )
