"""The ROS 2 node and a robot, live over DDS. tools/test-ros makes the Python that runs these."""
