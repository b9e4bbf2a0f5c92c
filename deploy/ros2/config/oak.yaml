# For `ros2 launch depthai_ros_driver driver.launch.py`, which was camera.launch.py before version 3.
/**:
  ros__parameters:
    image: oak/rgb/image_raw
    info: oak/rgb/camera_info
    depth: oak/stereo/image_raw
    near_range_m: 8.0  # Its baseline is only 7.5 cm.
