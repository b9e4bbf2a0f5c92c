"""The message types that replay reads and writes."""

from rosbags.typesys import Stores, get_typestore

from farfield.ros._message import Message

TYPES = get_typestore(Stores.ROS2_HUMBLE)

INFO = "sensor_msgs/msg/CameraInfo"
CLOUD = "sensor_msgs/msg/PointCloud2"
IMAGES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    "stereo_msgs/msg/DisparityImage",
)
TF = "tf2_msgs/msg/TFMessage"
TFS = (TF, "tf/msg/tfMessage")
ODOMETRY = "nav_msgs/msg/Odometry"
TWISTS = ("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped")
FLOATS = ("std_msgs/msg/Float32", "std_msgs/msg/Float64")
READ = (INFO, CLOUD, *IMAGES, *TFS, ODOMETRY, *TWISTS, *FLOATS)


def build(type_name: str, **fields: Message) -> Message:
    return TYPES.types[type_name](**fields)
