"""Stamped messages in, stamped tracks out. Needs no ROS and reads no clock."""
