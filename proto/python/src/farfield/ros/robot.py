"""One robot's cameras, from paired messages to answers. The node and bag replay both run this."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from farfield.classification import Classification
from farfield.client import Client
from farfield.errors import InvalidArgument
from farfield.frame import Frame
from farfield.ros._message import Message, frame_name, stamp_ns
from farfield.ros.camera import mounting_of
from farfield.ros.difficulty import Difficulty
from farfield.ros.frames import Rig, to_frame
from farfield.ros.health import UNMAPPED, Health
from farfield.ros.masks import read_mask
from farfield.ros.replies import MAP_OUTPUTS
from farfield.ros.settings import CameraSettings, RobotSettings
from farfield.ros.transforms import NoTransform, Transform, TransformTree
from farfield.v1.frame_pb2 import Mounting

Moment = dict[str, Message]
"""Messages by role, as `Assembler` gives them."""


class Answered(NamedTuple):
    frame: Frame
    answer: Classification
    pose: Transform | None


@dataclass
class Robot:
    client: Client
    settings: RobotSettings
    transforms: TransformTree = field(default_factory=TransformTree)
    difficulty: Difficulty = field(default_factory=Difficulty)
    wait_s: float = 0.0
    """For a transform that trails its image."""


class Feed:
    """One camera of a robot, for one thread at a time."""

    def __init__(
        self, robot: Robot, settings: CameraSettings, mounting: Mounting | None = None
    ) -> None:
        """Without a `mounting`, tf gives it."""
        self.robot = robot
        self.mounting = mounting
        self.health = Health()
        self.configure(settings)

    def configure(self, settings: CameraSettings) -> None:
        self._rig = Rig(
            settings.rectified,
            settings.registered,
            near_range_m=settings.near_range_m,
            least_range_m=settings.least_range_m,
            mask=read_mask(settings.mask) if settings.mask else None,
        )

    def answer(self, moment: Moment, topics: Collection[str]) -> Answered | None:
        """Asks for no more than `topics` need. A refusal is counted, not raised."""
        settings = self.robot.settings
        try:
            frame, pose = self.frame(moment)
            answer = self.robot.client.classify(
                frame,
                memory=settings.memory,
                method=settings.method,
                learning=settings.learning,
                confidences="ground" in topics or "obstacle" in topics,
                overlay="overlay/compressed" in topics,
                overlay_max_side_px=settings.overlay_max_side_px,
                cost_grid="cost_grid" in topics and settings.grid,
                map=bool(pose and MAP_OUTPUTS.keys() & topics) and settings.map,
            )
        except InvalidArgument as reason:
            self.health.refuse(str(reason))
            return None
        assert frame.camera
        has_range = not moment.keys().isdisjoint(("depth", "right", "points"))
        self.health.count(answer, frame.camera.mounting, has_range=has_range)
        if answer.map_started and self.health.mapped:
            self.health.note("that began a new map", answer.map_started)
        self.health.mapped += pose is not None
        return Answered(frame, answer, pose)

    def frame(self, moment: Moment) -> tuple[Frame, Transform | None]:
        robot, settings = self.robot, self.robot.settings
        camera, stamp = frame_name(moment["image"]), stamp_ns(moment["image"])
        mounting, pose = self.mounting, None
        if mounting is None or mounting.height_m:
            pose = self._pose(stamp)
        if mounting is None:
            mounting = mounting_of(self._on_robot(settings.base_frame, camera, stamp))
        frame = to_frame(
            **moment,
            camera_from_cloud=self._camera_from_cloud(moment, is_posed=pose is not None),
            rig=replace(self._rig, mounting=mounting),
        )
        frame = replace(
            frame,
            thresholds=settings.thresholds,
            footprint=settings.footprint,
            pose=pose,
            difficulty=robot.difficulty.at(stamp) if pose else None,
        )
        return frame, pose

    def _pose(self, stamp: int) -> Transform | None:
        """A frame with no pose is still answered, but joins no map."""
        robot, settings = self.robot, self.robot.settings
        try:
            return robot.transforms.lookup(
                settings.odom_frame, settings.base_frame, stamp, robot.wait_s
            )
        except NoTransform as reason:
            self.health.note(UNMAPPED, str(reason))
            return None

    def _on_robot(self, target: str, source: str, stamp: int) -> Transform:
        """Joints are often published seldom, so the latest will do where there is no better."""
        try:
            return self.robot.transforms.lookup(target, source, stamp)
        except NoTransform:
            return self.robot.transforms.lookup(target, source)

    def _camera_from_cloud(self, moment: Moment, *, is_posed: bool) -> Transform | None:
        if "points" not in moment:
            return None
        robot, odom = self.robot, self.robot.settings.odom_frame
        camera, cloud = ((frame_name(moment[r]), stamp_ns(moment[r])) for r in ("image", "points"))
        if is_posed and camera[1] != cloud[1]:
            # The robot moved between the scan and the image.
            with contextlib.suppress(NoTransform):
                odom_from_cloud = robot.transforms.lookup(odom, *cloud, robot.wait_s)
                return robot.transforms.lookup(odom, *camera).inverse() @ odom_from_cloud
        return self._on_robot(camera[0], *cloud)
