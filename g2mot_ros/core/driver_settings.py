"""The settings of what surrounds a tracker: its stream of messages, and the node's topics."""

from collections.abc import Mapping
from typing import Any, Literal

from g2mot_ros.core.config import AUTO_DETECTOR, DETECTOR, NO_DETECTOR, GeneralSettings
from g2mot_ros.core.settings import Settings, setting

QOS = "qos_overrides"
# By the first word of their keys, the settings that only the node reads, and those that replay reads too.
OF_NODE = ("autostart", "draw_live", "image_transport", "node", QOS, "stream.max_backlog_s", "use_sim_time")
OF_PIPELINE = ("fixed_frame", "follow", "id_prefix", "live_rate_hz", "stream")
OF_QUERIES = ("query", "detector")


class NodeSettings(Settings):
    """Of tracker_node and world_node alike."""

    autostart: bool = setting(True, "Configure and activate at once, rather than wait for lifecycle requests")
    id_prefix: str = setting("", "Put before every track id, to tell several trackers' ids apart")
    fixed_frame: str = setting(
        "", "The tf frame of tracks in metres, such as odom. Empty uses a lone camera's, and no tf"
    )
    live_rate_hz: float = setting(30.0, "The rate of live tracks that no camera paces", unit="Hz", low=1, high=500)


class DriverSettings(NodeSettings, GeneralSettings):
    follow: str = setting("", "The one object for tracks/target: an id, nearest or centre. Empty follows none")
    draw_live: bool = setting(False, "Draw the live tracks on tracks/image, and not those of the detector's frames")
    image_transport: Literal["raw", "compressed"] = setting("raw", "With compressed, read `image`/compressed")


class SensorTopics(Settings):
    """world_node's `sensors.NAME.*`."""

    detections: str = setting("", "Its Detection3DArray, or a camera's 2D detections. Empty is NAME/detections")
    camera_info: str = setting("", "A camera's calibration. Empty is camera_info beside its image, depth or detections")
    image: str = setting("", "A camera's pictures, for appearance. A name that ends in /compressed is read as such")
    depth: str = setting("", "A depth image that is registered to the camera's")


class TopicSettings(Settings):
    queue_depth: int = setting(100, "The QoS history of detections and tracks", unit="messages", low=1, high=10_000)
    image_queue_depth: int = setting(30, "The QoS history of the camera", unit="messages", low=1, high=1000)


class QosOverride(Settings):
    """ROS's own `qos_overrides.TOPIC.subscription.*` and `qos_overrides.TOPIC.publisher.*`."""

    reliability: Literal["auto", "reliable", "best_effort"] = setting(
        "auto", "With auto, a subscription follows its publishers and a publisher is reliable"
    )
    durability: Literal["volatile", "transient_local"] = setting("volatile", "Whether late joiners get old messages")
    history: Literal["keep_last"] = setting("keep_last", "Every queue is bounded")
    depth: int = setting(0, "The length of the history, or 0 for the node's own", unit="messages", low=0, high=10_000)


class StreamSettings(Settings):
    time_source: Literal["stamp", "arrival"] = setting(
        "stamp", "With arrival, ignore stamps: time frames as they come, and give each the newest image"
    )
    max_late_s: float = setting(
        1.0, "A stamp that steps back this much or less is dropped; further, time has restarted", unit="s", low=0
    )
    max_leap_s: float = setting(
        30.0, "A stamp this much further ahead than the time that has passed restarts time", unit="s", low=0.1
    )
    max_backlog_s: float = setting(
        0.5, "Once a frame has queued this long for the tracker, skip to the newest", unit="s", low=0, high=3600
    )
    image_wait_s: float = setting(0.3, "The longest that detections wait for their image", unit="s", low=0, high=60)
    image_tolerance_s: float = setting(
        0.0, "How far an image's stamp may be from its detections'", unit="s", low=0, high=60
    )
    kept_images: int = setting(120, "The most images kept for detections that lag behind", low=1, high=1000)
    kept_images_mb: int = setting(256, "The most memory that the kept images take", unit="MB", low=1, high=65_536)
    box_scale_x: float = setting(1.0, "Image pixels for each of the detector's, across", low=1e-3, high=1e5)
    box_scale_y: float = setting(1.0, "Image pixels for each of the detector's, down", low=1e-3, high=1e5)
    box_offset_x: float = setting(0.0, "Added to x after scaling", unit="px", low=-1e5, high=1e5)
    box_offset_y: float = setting(0.0, "Added to y after scaling", unit="px", low=-1e5, high=1e5)
    rectified: bool = setting(False, "Whether boxes and depth are in the rectified image, and not in the raw one")
    depth_tolerance_s: float = setting(
        0.02, "How far a depth image's stamp may be from its detections'", unit="s", low=0, high=60
    )
    space_wait_s: float = setting(
        0.3, "The longest that detections wait for depth, calibration and transforms", unit="s", low=0, high=60
    )
    steady_acceleration: float = setting(
        0.01, "In tracker_node's metres, the process noise of steady motion", unit="m²/s³", low=1e-6, high=1e3
    )
    manoeuvre_acceleration: float = setting(
        3.0, "The same for an object that starts, stops or turns", unit="m²/s³", low=1e-3, high=1e4
    )
    ground_plane: bool = setting(False, "Where depth gives no range, take it from a box's foot on a level floor")
    ground_height_m: float = setting(0.0, "The floor's z in fixed_frame", unit="m", low=-1e5, high=1e5)

    def check_frame(self, fixed_frame: str) -> None:
        if self.ground_plane and not fixed_frame:
            raise ValueError("stream.ground_plane needs a fixed_frame whose z points up, such as odom")


def unread_notice(flat: Mapping[str, Any], reader: str, unread: tuple[str, ...]) -> str:
    """One line about the `unread` settings that were given another value than their default, or "" if none was."""
    defaults: dict[str, Any] = {"query": "", "use_sim_time": False, DETECTOR[0]: AUTO_DETECTOR}
    for prefix, group in (("", DriverSettings), ("node.", TopicSettings), ("stream.", StreamSettings)):
        defaults |= {prefix + name: field.default for name, field in group.model_fields.items()}
    given = {key: value for key, value in flat.items() if key in unread or key.partition(".")[0] in unread}
    idle = {(DETECTOR[0], NO_DETECTOR), *((key, str(value).lower()) for key, value in defaults.items())}
    keys = [key for key, value in given.items() if value != defaults.get(key) and (key, str(value).lower()) not in idle]
    return f"{reader} does not read {', '.join(keys)}" if keys else ""
