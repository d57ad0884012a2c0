"""The settings under `stream.`."""

from typing import Literal

from g2mot_ros.core.settings import Settings, setting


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
    ground_plane: bool = setting(False, "Where depth gives no range, take it from a box's foot on a level floor")
    ground_height_m: float = setting(0.0, "The floor's z in fixed_frame", unit="m", low=-1e5, high=1e5)

    def check_frame(self, fixed_frame: str) -> None:
        if self.ground_plane and not fixed_frame:
            raise ValueError("stream.ground_plane needs a fixed_frame whose z points up, such as odom")
