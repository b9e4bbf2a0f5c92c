# The node's parameters, at their defaults. Those marked * can be set while it runs. Where a zero is the
# default, it leaves the value to the server. The token and certificate come from FARFIELD_TOKEN and
# FARFIELD_CA, since any node can read another's parameters.
/**:
  ros__parameters:
    server: ""                  # Empty: FARFIELD_SERVER, or 127.0.0.1:50051.
    robot: ""                   # Owns the map, and is recorded as the teacher. Empty: host name and namespace.
    memory: default             # *
    method: default             # * default, paper or path.
    learning: as-needed         # * as-needed, always or never.
    base_frame: base_footprint  # On the ground. Each camera's mounting is looked up from it.
    odom_frame: odom            # The map's frame. It must not jump, as a localiser's `map` does.

    # One camera. For several, name them in `cameras` and put these under each name, as in rig.yaml.
    cameras: [""]
    image: image
    info: info
    near_field: depth           # depth, disparity (both on the `depth` topic), right or points.
    depth: depth
    right: right
    right_info: right_info
    points: points
    rectified: false            # * True if the image is, though its topic's name does not say so.
    registered: false           # * True if depth is, though its frame_id differs.
    tolerance_s: 0.02           # * Largest gap between the stamps of a pair. For points, at least 0.06.
    near_range_m: 0.0           # * How far range is trusted.
    least_range_m: 0.0          # * Nearer points are dropped, and pixels of nearer depth are unknown.
    mask: ""                    # * A PNG with the robot's own body painted on black.

    ground_m: 0.0               # * Closer to the ground than this is ground.
    obstacle_m: 0.0             # * Further from it than this is an obstacle.
    widening_per_m: 0.0         # * Added to both for each metre of range.
    crossable_m: 0.0            # * Up to this height, what robots have driven through is not lethal.
    footprint_length_m: 0.0     # * Points within the footprint are the robot's own body.
    footprint_width_m: 0.0      # *

    difficulty_from: nothing    # nothing, topic or speed.
    difficulty: difficulty      # For `topic`: a Float32 from 0 (rolling freely) to 1 (stuck).
    cmd_vel: cmd_vel            # For `speed`: a Twist or TwistStamped,
    odometry: odom              # and odometry that measures speed over the ground, not the wheels'.

    map_resolution_m: 0.25      # *
    map_size_m: 100.0           # *
    map_period_s: 0.2           # * Every frame joins the map, which is published this often.
    nav2_margin_m: 0.75         # * How far nav2_map spreads graded costs: a little over the robot's radius.
    grid_resolution_m: 0.0      # Of cost_grid.
    grid_length_m: 0.0
    grid_width_m: 0.0
    overlay_max_side_px: 1280   # * A larger overlay is shrunk by a whole factor. Zero: the image's size.

    reliability: match          # * match (each publisher's), reliable or best-effort.
    queue_depth: 5              # * Of each sensor's subscription.
    stale_s: 1.0                # A frame has this long to be answered. After it, cost_grid turns unknown.
    max_age_s: 2.0              # * An older image gives no cost_grid or obstacles. Zero: any age will do.
