"""The ROS 2 driver of `g2mot_ros.stream`, and the only code that imports rclpy."""
