<?xml version="1.0"?>
<package format="3">
  <name>g2mot_ros</name>
  <version>0.1.0</version>
  <description>Multi-object tracking for ROS 2: any kind of object, at any frame rate, untuned</description>
  <maintainer email="maintainers@g2mot.invalid">g2mot_ros maintainers</maintainer>
  <license file="LICENSE">Apache-2.0</license>
  <export><build_type>ament_python</build_type></export>
</package>
