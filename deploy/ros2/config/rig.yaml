# An example of several sensors in one map: two depth cameras and a LiDAR. A scan needs an image to go
# with it, so the front camera is named twice.
/**:
  ros__parameters:
    cameras: [front, rear, lidar]
    front:
      image: front/image_raw
      info: front/camera_info
      depth: front/depth
    rear:
      image: rear/image_raw
      info: rear/camera_info
      depth: rear/depth
    lidar:
      image: front/image_raw
      info: front/camera_info
      near_field: points
      points: points
      near_range_m: 15.0
