"""ROS messages to frames, and answers to ROS messages. Needs the `ros` extra, but not ROS.

Messages are read by attribute, so those of rclpy, rospy and rosbags all work.
"""

from farfield.ros._message import stamp_ns
from farfield.ros.assembler import Assembler, Role
from farfield.ros.camera import is_rectified_topic, to_camera, to_mounting
from farfield.ros.frames import Rig, to_frame
from farfield.ros.replies import MAP_OUTPUTS, OUTPUTS, Messages

__all__ = [
    "MAP_OUTPUTS",
    "OUTPUTS",
    "Assembler",
    "Messages",
    "Rig",
    "Role",
    "is_rectified_topic",
    "stamp_ns",
    "to_camera",
    "to_frame",
    "to_mounting",
]
