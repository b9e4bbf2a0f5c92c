# For `ros2 launch realsense2_camera rs_launch.py align_depth.enable:=true enable_sync:=true`.
/**:
  ros__parameters:
    image: camera/camera/color/image_raw
    info: camera/camera/color/camera_info
    depth: camera/camera/aligned_depth_to_color/image_raw
    near_range_m: 6.0  # A D455's stated range. For a D435, halve it.
