"""The settings under `stream.`."""

from g2mot_ros.core.settings import Settings, setting


class StreamSettings(Settings):
    image_wait_s: float = setting(0.3, "The longest that detections wait for their image", unit="s", low=0, high=60)
    kept_images: int = setting(32, "How many images are kept for detections that lag behind", low=1, high=1000)
    max_late_s: float = setting(
        1.0, "A stamp that steps back this much or less is dropped; further, time has restarted", unit="s", low=0
    )
