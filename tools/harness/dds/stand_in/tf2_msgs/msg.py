"""PyPI has no tf2_msgs, so here each transform crosses DDS as a TransformStamped of its own."""

from geometry_msgs.msg import TransformStamped

TransformStamped.transforms = property(lambda link: [link])
TFMessage = TransformStamped
