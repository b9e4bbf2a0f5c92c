"""Near-field labels the usual way: OpenCV's semi-global matcher and a RANSAC ground plane."""

import cv2
import numpy as np

from farfield import Camera

GROUND_M, OBSTACLE_M, DEFAULT_RANGE_M = 0.12, 0.35, 10.0
MATCHER = cv2.StereoSGBM.create(0, 64, 5, 200, 800, 1, 0, 10, 50, 2, cv2.STEREO_SGBM_MODE_SGBM_3WAY)


def disparity(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """At half size, which labels as well as full size for a sixth of the time."""
    grey = (cv2.cvtColor(side, cv2.COLOR_RGB2GRAY) for side in (left, right))
    halves = (cv2.resize(side, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for side in grey)
    half = MATCHER.compute(*halves).astype(np.float32) / 8
    return cv2.resize(half, left.shape[1::-1], interpolation=cv2.INTER_NEAREST)


def labels_from_depth(depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    rows, columns = depth_m.shape
    near = (depth_m > 0) & (depth_m < (camera.near_range_m or DEFAULT_RANGE_M))
    z = np.where(near, depth_m, np.float32(0))
    x = (np.arange(columns, dtype=np.float32) - camera.centre_x_px) / camera.focal_x_px * z
    y = (np.arange(rows, dtype=np.float32)[:, None] - camera.centre_y_px) / camera.focal_y_px * z
    coarse = np.s_[rows // 2 :: 6, ::6]
    points = np.stack([axis[coarse][near[coarse]] for axis in (x, z, np.ones_like(z), y)], 1)
    if len(points) < 50:
        return np.zeros(depth_m.shape, np.uint8)
    triples = points[np.random.default_rng(0).integers(len(points), size=(100, 3))]
    planes = (np.linalg.pinv(triples[..., :3]) @ triples[..., 3:])[..., 0]
    inliers = np.abs(planes @ points[:, :3].T - points[:, 3]) < GROUND_M / 2
    level = np.abs(planes[:, :2]).max(1) < 0.4
    support = points[inliers[np.argmax(inliers.sum(1) * level)]]
    a, b, c = np.linalg.lstsq(support[:, :3], support[:, 3])[0]
    height = a * x + b * z + c - y
    return (near * ((np.abs(height) < GROUND_M) + 2 * (height > OBSTACLE_M))).astype(np.uint8)
