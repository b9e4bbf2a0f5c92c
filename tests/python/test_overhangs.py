"""A gate's bar stays on the map though the ground under it is seen, and goes once it is lifted."""

import numpy as np
import pytest

import farfield
from harness.scene import CAMERA_FROM_CLOUD, render

GATE_M, THICKNESS_M = 10.0, 0.1


def cast(rays, height_m, gate_m, bar_m):
    """How many of its own lengths each ray goes. They have x forward, y left and z up."""
    to_ground = height_m / np.maximum(-rays[..., 2], 1e-6)
    to_gate = gate_m / np.maximum(rays[..., 0], 1e-6)
    is_on_bar = abs(height_m + to_gate * rays[..., 2] - bar_m) < THICKNESS_M / 2
    return np.where(is_on_bar & (abs(to_gate * rays[..., 1]) < 2), to_gate, to_ground)


def lidar(*scene):
    up, about = np.meshgrid(np.radians(np.linspace(-15, 15, 16)), np.linspace(0, 2 * np.pi, 1024))
    rays = np.dstack([np.cos(up) * np.cos(about), np.cos(up) * np.sin(about), np.sin(up)])
    # A wall of trees stands behind the robot.
    ranges_m = np.minimum(cast(rays, *scene), np.where(rays[..., 0] < -0.5, 40, np.inf))
    points = (rays * ranges_m[..., None])[ranges_m < 80]
    return 0, {"points": points, "camera_from_cloud": CAMERA_FROM_CLOUD}


def depth_camera(*scene):
    right, down = np.meshgrid((np.arange(320) - 159.5) / 256, (np.arange(240) - 119.5) / 256)
    cos, sin = np.cos(np.radians(15)), np.sin(np.radians(15))
    return 15, {"depth": cast(np.dstack([cos - down * sin, -right, -sin - down * cos]), *scene)}


@pytest.mark.parametrize(
    ("sensor", "height_m", "bar_m"),
    [(lidar, 1.0, 0.6), (lidar, 0.6, 1.0), (depth_camera, 0.5, 1.0)],
)
def test_a_bar_stays_until_a_ray_passes_through_its_place(client, memory, sensor, height_m, bar_m):
    def is_marked(n, x_m, bar_m):
        pitch_deg, readings = sensor(height_m, GATE_M - x_m, bar_m)
        camera = farfield.Camera(mounting=farfield.Mounting(height_m=height_m, pitch_deg=pitch_deg))
        camera.MergeFrom(render().camera)
        pose, image = ((x_m - 0.1, 0, 0), (0, 0, 0, 1)), farfield.bgr(render().bgr)
        frame = farfield.Frame(image, camera=camera, pose=pose, stamp_ns=n * 10**8, **readings)
        grid = client.classify(frame, memory=memory, map=farfield.MapSpec(size_m=30)).map
        return all(grid.cost_at(GATE_M - 0.1, y_m) == 100 for y_m in (-0.3, 0.1, 0.3))

    places_m = np.arange(0, 9.2, 0.1)
    nearing = [is_marked(1 + n, x_m, bar_m) for n, x_m in enumerate(places_m)]
    assert nearing == sorted(nearing)
    assert nearing[30]
    leaving = [is_marked(100 + n, x_m, -1) for n, x_m in enumerate(places_m[::-1])]
    assert not leaving[-1]
