# Farfield's grid as a layer of Nav2's global costmap. Merge this into your Nav2 parameters.
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      update_frequency: 5.0
      publish_frequency: 1.0
      robot_radius: 0.5
      # Only in a rolling costmap does the static layer transform a grid that moves with the robot.
      rolling_window: true
      width: 100
      height: 100
      resolution: 0.25
      track_unknown_space: true  # Otherwise unknown cells become free.
      trinary_costmap: false     # Otherwise graded costs become free.
      lethal_cost_threshold: 100
      # Farfield overwrites, unknown cells included, so it goes first. Put your obstacle or voxel
      # layer after it.
      use_maximum: false
      plugins: [farfield_layer, inflation_layer]
      farfield_layer:
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /farfield/cost_grid
        map_subscribe_transient_local: false
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.0
        cost_scaling_factor: 3.0
