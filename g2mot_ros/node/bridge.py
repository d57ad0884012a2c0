"""Chooses what converts a sensor_msgs/Image to BGR."""

from rosbags.image import image_to_cvimage

from g2mot_ros.stream.images import Converter


def image_converter() -> tuple[str, Converter]:
    """A name and a converter: cv_bridge's, unless it is missing or was built on another major version of NumPy."""
    try:
        # `import cv_bridge` alone succeeds even when its compiled half cannot load.
        import cv_bridge.boost.cv_bridge_boost
    except (ImportError, AttributeError, SystemError):
        return "rosbags-image", image_to_cvimage
    return "cv_bridge", cv_bridge.CvBridge().imgmsg_to_cv2
