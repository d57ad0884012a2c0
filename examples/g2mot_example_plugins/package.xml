<?xml version="1.0"?>
<package format="3">
  <name>g2mot_example_plugins</name>
  <version>0.1.0</version>
  <description>A motion model, an embedder and an associator for g2mot_ros, from a package of their own</description>
  <maintainer email="maintainers@g2mot.invalid">g2mot_ros maintainers</maintainer>
  <license>Apache-2.0</license>
  <exec_depend>g2mot_ros</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <export><build_type>ament_python</build_type></export>
</package>
