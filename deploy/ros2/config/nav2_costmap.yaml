# Nav2's global costmap and planner, set to plan on Farfield's map. Merge this into your Nav2 parameters.
# `farfield eval --compare driving --nav2 FILE` drives the simulator's vehicle by such a file.
global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_footprint
      update_frequency: 2.0
      publish_frequency: 0.5
      robot_radius: 0.5
      rolling_window: true
      width: 220                  # Nav2 refuses a goal outside the window.
      height: 220
      resolution: 0.25            # No coarser than the map: the static layer would skip cells.
      # Nav2 prices unknown space above any obstacle that is not lethal, so it has to count as free.
      # With use_maximum, Farfield's unknown cells then erase no other layer, on any release.
      track_unknown_space: false
      use_maximum: true
      trinary_costmap: false      # Otherwise graded costs become free.
      lethal_cost_threshold: 100
      plugins: [farfield_layer, inflation_layer]  # Your own layers go before inflation_layer.
      farfield_layer:
        # Each map replaces the last, so a far obstacle that proves false is cleared.
        plugin: nav2_costmap_2d::StaticLayer
        map_topic: /farfield/nav2_map
        map_subscribe_transient_local: true
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.5
        cost_scaling_factor: 5.0

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]
    GridBased:
      # NavFn prices no cell above five times free ground, which is too little for a thin far hedge.
      plugin: nav2_smac_planner::SmacPlanner2D  # On Humble and Iron: nav2_smac_planner/SmacPlanner2D
      # Crossing a likely hedge is worth a detour of about 30 m. Far higher, and plans dither among doubtful marks.
      cost_travel_multiplier: 12.0
      downsample_costmap: true
      downsampling_factor: 2
      allow_unknown: true
      tolerance: 1.0

# The node's own parameter, at its default, for the simulator to read.
/**/farfield:
  ros__parameters:
    nav2_margin_m: 0.75
