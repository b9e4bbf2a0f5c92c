# The node's parameters, at their defaults. The token and certificate come from FARFIELD_TOKEN and
# FARFIELD_CA, since any node can read another's parameters.
/**:
  ros__parameters:
    server: ""                  # Empty: FARFIELD_SERVER, or 127.0.0.1:50051.
    memory: default
    robot: ""                   # Recorded as the teacher of what is learned.
    learning: as-needed         # as-needed, always or never.
    near_field: depth           # depth, disparity (both on the `depth` topic) or right.
    base_frame: base_footprint  # On the ground. The camera's mounting is looked up from it.
    rectified: false            # True if the image is, though its topic's name does not say so.
    registered: false           # True if depth is, though its frame_id differs.
    tolerance_s: 0.02           # Largest gap between the stamps of a pair.
    stale_s: 1.0                # After this long without an answer, the grid turns unknown.
    near_range_m: 0.0           # How far depth is trusted. Zero here and below: the server's default.
    grid_resolution_m: 0.0
    grid_length_m: 0.0
    grid_width_m: 0.0
