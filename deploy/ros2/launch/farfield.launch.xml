<launch>
  <arg name="preset" default="farfield" description="A file of config/: realsense, zed, oak or rig"/>
  <arg name="params" default="$(find-pkg-share farfield_ros)/config/$(var preset).yaml"/>
  <arg name="namespace" default=""/>
  <arg name="tf" default="tf" description="In the namespace, as Nav2 has it. Otherwise /tf"/>

  <!-- For a lone camera whose topics the parameters do not name. The last three need a near_field there. -->
  <arg name="image" default="camera/color/image_raw"/>
  <arg name="info" default="camera/color/camera_info"/>
  <arg name="depth" default="camera/aligned_depth_to_color/image_raw"/>
  <arg name="right" default="camera/right/image_rect"/>
  <arg name="right_info" default="camera/right/camera_info"/>
  <arg name="points" default="points"/>

  <node pkg="farfield_ros" exec="node" name="farfield" namespace="$(var namespace)" output="screen"
        respawn="true" respawn_delay="1">
    <param from="$(var params)"/>
    <remap from="/tf" to="$(var tf)"/>
    <remap from="/tf_static" to="$(var tf)_static"/>
    <remap from="image" to="$(var image)"/>
    <remap from="info" to="$(var info)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="right" to="$(var right)"/>
    <remap from="right_info" to="$(var right_info)"/>
    <remap from="points" to="$(var points)"/>
  </node>
</launch>
