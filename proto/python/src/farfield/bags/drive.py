"""Writes frames as a drive's folder, which `farfield classify` and `farfield eval` read."""

import io
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
from google.protobuf.message import Message

from farfield import geometry, images
from farfield.frame import Frame
from farfield.images import Array, Features, Image, ImageLike
from farfield.ros.transforms import Transform
from farfield.v1 import frame_pb2 as pb

# Pillow's mode and raw mode.
_MODES = {
    pb.ENCODING_RGB8: ("RGB", "RGB"),
    pb.ENCODING_BGR8: ("RGB", "BGR"),
    pb.ENCODING_RGBA8: ("RGB", "RGBX"),
    pb.ENCODING_BGRA8: ("RGB", "BGRX"),
    pb.ENCODING_MONO8: ("L", "L"),
    pb.ENCODING_UINT16: ("I;16", "I;16"),
}
# BT.601 with limited range.
_RGB_FROM_YUV = np.array([(1.164, 0, 1.596), (1.164, -0.392, -0.813), (1.164, 2.017, 0)], "f4")


class DriveWriter:
    def __init__(self, folder: Path, *, is_posed: bool, is_felt: bool, mask: str) -> None:
        self.folder = folder
        self.frames = 0
        self._is_posed = is_posed
        self._is_felt = is_felt
        self._mask = mask

    def add(self, frame: Frame, pose: Transform | None) -> None:
        """A drive has a pose for every frame or for none, so a frame may be left out."""
        if self._is_posed and not pose:
            return
        assert not isinstance(frame.image, Features)
        self._picture("images", frame.image)
        if frame.right is not None:
            self._picture("right", frame.right)
        if isinstance(frame.depth, bytes):
            self._path("depth", ".png").write_bytes(frame.depth)
        for name, values in (("depth", frame.depth), ("points", frame.points)):
            if isinstance(values, np.ndarray):
                np.save(self._path(name, ".npy"), values.astype(values.dtype.newbyteorder("<")))
        self._path("camera", ".toml").write_text(_camera_file(frame))
        if self._mask and not self.frames:
            shutil.copyfile(self._mask, self.folder / "ignore.png")
        if pose:
            seconds = "{}.{:09}".format(*divmod(frame.stamp_ns, 10**9))
            with (self.folder / "poses.txt").open("a") as poses:
                print(seconds, *pose.position, *pose.rotation, file=poses)
        if pose and self._is_felt:
            with (self.folder / "difficulty.txt").open("a") as felt:
                print("nan" if frame.difficulty is None else frame.difficulty, file=felt)
        self.frames += 1

    def _picture(self, name: str, source: ImageLike) -> None:
        image = images.as_picture(name, source)
        suffix = ".jpg" if image.encoding == pb.ENCODING_JPEG else ".png"
        contents = image.data if isinstance(image.data, bytes) else _png(image, image.data)
        self._path(name, suffix).write_bytes(contents)

    def _path(self, name: str, suffix: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name / f"{self.frames:06}{suffix}"


def _png(image: Image, pixels: Array) -> bytes:
    if image.encoding in _MODES:
        (mode, raw_mode), size = _MODES[image.encoding], (image.width, image.height)
        picture = PIL.Image.frombytes(
            mode, size, pixels.tobytes(), "raw", raw_mode, image.row_stride
        )
    else:
        picture = PIL.Image.fromarray(_from_yuv(image, pixels))
    contents = io.BytesIO()
    picture.save(contents, "PNG", compress_level=1)
    return contents.getvalue()


def _from_yuv(image: Image, pixels: Array) -> Array:
    width, height = image.width, image.height
    if image.encoding == pb.ENCODING_NV12:
        rows = pixels.reshape(height * 3 // 2, -1)[:, :width]
        luma, chroma = rows[:height], rows[height:].repeat(2, axis=0)
    else:
        rows, first = pixels.reshape(height, -1)[:, : 2 * width], image.encoding == pb.ENCODING_UYVY
        luma, chroma = rows[:, int(first) :: 2], rows[:, 1 - first :: 2]
    yuv = np.dstack([luma, chroma.reshape(height, -1, 2).repeat(2, axis=1)]).astype("f4")
    rgb: Array = ((yuv - (16, 128, 128)) @ _RGB_FROM_YUV.T).round().clip(0, 255).astype(np.uint8)
    return rgb


def _camera_file(frame: Frame) -> str:
    camera = frame.camera
    assert camera
    lines = _numbers(camera)
    if frame.depth is not None:
        lines.append(f"depth_scale = {frame.scale}")
    if camera.mounting.height_m:
        lines += ["[mounting]", *_numbers(camera.mounting)]
    if camera.distortion.model:
        model = pb.Distortion.Model.Name(camera.distortion.model).removeprefix("MODEL_").lower()
        lines += ["[distortion]", f'model = "{model.replace("rational", "rational_polynomial")}"']
        lines.append(f"coefficients = {[*camera.distortion.coefficients]}")
    if frame.points is not None:
        pose = geometry.as_pose("camera_from_cloud", frame.camera_from_cloud)
        lines.append("[camera_from_cloud]")
        lines += [f"{each.name} = {getattr(pose, each.name)}" for each in pose.DESCRIPTOR.fields]
    return "\n".join(lines) + "\n"


def _numbers(message: Message) -> list[str]:
    fields = message.ListFields()
    return [f"{each.name} = {value}" for each, value in fields if isinstance(value, int | float)]
