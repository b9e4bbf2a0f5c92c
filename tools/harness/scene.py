"""Flat grass with two red boards on it, one within stereo range and one beyond."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

import farfield
from farfield.images import Array

HEIGHT_M = 1.2
PITCH_DEG = 8.0
BASELINE_M = 0.25
NEAR_RANGE_M = 10.0
# Forward and left of the camera, to the middle of a board 2 m wide and 1.5 m tall.
NEAR_BOARD = (5.0, 1.5)
FAR_BOARD = (20.0, -4.0)
CAMERA_FROM_CLOUD = np.array([(0, -1, 0, 0), (0, 0, -1, 0), (1, 0, 0, 0), (0, 0, 0, 1)], float)

_COLOURS_BGR = np.array([(235, 200, 160), (60, 140, 70), (40, 50, 170)], np.float32)


@dataclass(frozen=True)
class Scene:
    bgr: Array
    right_bgr: Array
    depth_m: Array
    """Infinite in the sky."""
    truth: Array
    camera: farfield.Camera

    @property
    def depth_mm(self) -> Array:
        return np.where(self.depth_m < 60, self.depth_m * 1000, 0).round().astype(np.uint16)

    @property
    def near_labels(self) -> Array:
        return np.where(self.depth_m < NEAR_RANGE_M, self.truth, 0).astype(np.uint8)

    @property
    def points(self) -> Array:
        """Each reading within 60 m, in a frame at the camera with x forward, y left and z up."""
        rows, columns = np.nonzero(self.depth_m < 60)
        left = (self.camera.centre_x_px - columns) / self.camera.focal_x_px
        up = (self.camera.centre_y_px - rows) / self.camera.focal_y_px
        rays = np.stack([np.ones_like(left), left, up], axis=1)
        points: Array = (rays * self.depth_m[rows, columns, None]).astype(np.float32)
        return points

    def frame(self, frame_id: int = 0) -> farfield.Frame:
        image = farfield.bgr(self.bgr)
        return farfield.Frame(image, depth=self.depth_m, camera=self.camera, id=frame_id)

    def posed(self, pose: Any, stamp_ns: int = 0) -> farfield.Frame:
        mounting = farfield.Mounting(height_m=HEIGHT_M, pitch_deg=PITCH_DEG)
        camera = farfield.Camera(mounting=mounting)
        camera.MergeFrom(self.camera)
        return replace(self.frame(), camera=camera, pose=pose, stamp_ns=stamp_ns)


@cache
def render(width: int = 320, height: int = 240, seed: int = 0, ahead_m: float = 0.0) -> Scene:
    """From `ahead_m` nearer to the boards."""
    camera = farfield.Camera(
        focal_x_px=0.8 * width,
        focal_y_px=0.8 * width,
        centre_x_px=(width - 1) / 2,
        centre_y_px=(height - 1) / 2,
        baseline_m=BASELINE_M,
        near_range_m=NEAR_RANGE_M,
    )
    grain = np.random.default_rng(seed).uniform(-1, 1, (256, 256, 3)).astype(np.float32)
    left, depth_m, truth = _view(camera, width, height, grain, ahead_m, 0.0)
    right, _, _ = _view(camera, width, height, grain, ahead_m, -BASELINE_M)
    return Scene(left, right, depth_m, truth, camera)


def _view(
    camera: farfield.Camera, width: int, height: int, grain: Array, ahead_m: float, left_m: float
) -> tuple[Array, Array, Array]:
    across, down = np.meshgrid(
        (np.arange(width) - camera.centre_x_px) / camera.focal_x_px,
        (np.arange(height) - camera.centre_y_px) / camera.focal_y_px,
    )
    cos, sin = math.cos(math.radians(PITCH_DEG)), math.sin(math.radians(PITCH_DEG))
    forward, fall = cos - down * sin, sin + down * cos
    depth = HEIGHT_M / np.maximum(fall, 1e-4)
    truth = np.where(fall > 1e-4, farfield.GROUND, farfield.UNKNOWN).astype(np.uint8)
    for board_x, board_y in (NEAR_BOARD, FAR_BOARD):
        at = (board_x - ahead_m) / forward
        hit = (
            (at < depth) & (abs(left_m - across * at - board_y) < 1) & (HEIGHT_M - fall * at < 1.5)
        )
        depth[hit], truth[hit] = at[hit], farfield.OBSTACLE

    along = np.where(truth == farfield.GROUND, forward, fall) * depth
    sideways = left_m - across * depth
    picture = _COLOURS_BGR[truth]
    for cell_m in (0.03, 0.12):
        rows, columns = (np.floor(axis / cell_m).astype(int) % 256 for axis in (along, sideways))
        noise = grain[rows, columns] * (truth != farfield.UNKNOWN)[..., None]
        picture *= 1 + 0.15 * noise[..., :1] + 0.04 * noise
    depth[truth == farfield.UNKNOWN] = np.inf
    return picture.clip(0, 255).astype(np.uint8), depth.astype(np.float32), truth
