<?xml version="1.0"?>
<package format="3">
  <name>farfield_ros</name>
  <version>0.1.0</version>
  <description>Feeds a robot's cameras and LiDAR to a Farfield server, and publishes its map for Nav2.</description>
  <maintainer email="nobody@example.invalid">The Farfield authors</maintainer>
  <license>MIT</license>
  <license>Apache-2.0</license>

  <!-- The farfield Python package, with its [ros] extra, comes from pip. -->
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>stereo_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
