<launch>
  <arg name="params" default="$(find-pkg-share farfield_ros)/config/farfield.yaml"/>
  <arg name="image" default="camera/color/image_raw"/>
  <arg name="info" default="camera/color/camera_info"/>
  <arg name="depth" default="camera/aligned_depth_to_color/image_raw"/>
  <arg name="right" default="camera/right/image_rect"/>
  <arg name="right_info" default="camera/right/camera_info"/>

  <node pkg="farfield_ros" exec="node" name="farfield" output="screen" respawn="true" respawn_delay="1">
    <param from="$(var params)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="info" to="$(var info)"/>
    <remap from="depth" to="$(var depth)"/>
    <remap from="right" to="$(var right)"/>
    <remap from="right_info" to="$(var right_info)"/>
  </node>
</launch>
