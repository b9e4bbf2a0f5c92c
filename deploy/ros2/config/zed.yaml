# For `ros2 launch zed_wrapper zed_camera.launch.py camera_model:=MODEL`, from version 5.1.
# Before that, the first two were zed/zed_node/rgb/image_rect_color and zed/zed_node/rgb/camera_info.
/**:
  ros__parameters:
    image: zed/zed_node/rgb/color/rect/image
    info: zed/zed_node/rgb/color/rect/camera_info
    depth: zed/zed_node/depth/depth_registered
