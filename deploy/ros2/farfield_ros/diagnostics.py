"""Says what is wrong with each camera, on /diagnostics and in the log."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from farfield_ros.camera import Camera, Shared
from farfield_ros.inputs import Input

PERIOD_S = 1.0
# A topic is silent after this long, which is time enough for DDS to find its publisher.
_SILENT_S = 2.5
# A problem is shown for this long after it was last seen, so that a slow camera's does not blink.
_LINGER_S = 2.5
_LOG_AGAIN_S = 30.0
# Loss is judged over this many periods, so that an image which is only late does not count.
_LOSS_PERIODS = 5


class Diagnostics:
    def __init__(self, shared: Shared, cameras: Sequence[Camera], others: Sequence[Input]) -> None:
        self._shared = shared
        self._watches = [_Watch(camera, others) for camera in cameras]
        self._publisher = shared.node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self) -> None:
        header = self._shared.messages.header(self._shared.node.get_clock().now().nanoseconds, "")
        statuses = [watch.status() for watch in self._watches]
        self._publisher.publish(DiagnosticArray(header=header, status=statuses))


class _Watch:
    def __init__(self, camera: Camera, others: Sequence[Input]) -> None:
        self._camera = camera
        self._others = others
        self._counts: dict[str, tuple[int, float]] = {}
        self._problems: dict[str, tuple[str, float]] = {}
        self._logged_at: dict[str, float] = {}
        self._arrivals: deque[tuple[int, int]] = deque(maxlen=_LOSS_PERIODS + 1)

    def status(self) -> Any:
        camera, now = self._camera, time.monotonic()
        node, health = camera.shared.node, camera.feed.health
        latest, health.latest = health.latest, {}
        self._problems |= {k: (f"frames {k}: {why}", now) for k, why in latest.copy().items()}
        problems = {k: text for k, (text, at) in self._problems.items() if now - at < _LINGER_S}
        problems = dict([*self._input_problems(), *self._losses()]) | problems
        for kind, text in problems.items():
            if now - self._logged_at.get(kind, -_LOG_AGAIN_S) >= _LOG_AGAIN_S:
                self._logged_at[kind] = now
                node.get_logger().warning(f"{camera.name}: {text}" if camera.name else text)

        images = camera.inputs["image"].received
        figures = {
            "images": images,
            "answered": health.answered,
            "mapped": health.mapped,
            "learned": health.learned,
            "with pictures": camera.pictured,
            "refused": health.refused,
            "not answered": camera.failed,
            "dropped for a newer frame": camera.dropped,
            "unpaired": images - camera.paired,
            "lost in transport": max(camera.inputs["info"].received - images, 0),
            "added ms": round(camera.added_ms, 1),
        }
        if camera.difficulty is not None:
            figures["difficulty"] = round(camera.difficulty, 2)
        is_idle = self._is_stalled("answered", health.answered) or not health.answered
        # Nav2 never expires a map, so one that stops taking in measurements is an error too.
        is_blind = self._is_stalled("ranged", health.ranged)
        is_lost = self._is_stalled("mapped", health.mapped) and health.mapped > 0
        level = DiagnosticStatus.WARN if problems or is_idle else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR
            if problems and (is_idle or is_blind or is_lost)
            else level,
            name=f"{node.get_fully_qualified_name()[1:]}: {camera.name or 'camera'}",
            hardware_id=camera.inputs["image"].topic,
            message="; ".join(problems.values()) or ("waiting for frames" if is_idle else "OK"),
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )

    def _input_problems(self) -> Iterator[tuple[str, str]]:
        camera, is_whole = self._camera, True
        for role, each in camera.inputs.items():
            is_info = role.endswith("info")
            # One CameraInfo is enough.
            if self._is_stalled(role, each.received) and not (is_info and each.received):
                is_whole = False
                yield role, f"no {'camera_info' if is_info else role}: {each.why_silent()}"
        if self._is_stalled("paired", camera.paired) and is_whole:
            is_flowing = all(each.received for each in camera.inputs.values())
            if is_flowing:
                reach_s = camera.assembler.reach_s
                yield "unpaired", f"no image has {camera.partner} within {reach_s:g} s of its stamp"
        for each in self._others:
            if self._is_stalled(each.topic, each.received) and not each.received:
                yield each.topic, f"no difficulty: {each.why_silent()}"

    def _losses(self) -> Iterator[tuple[str, str]]:
        """Drivers send a CameraInfo with each image, and it is too small to be lost."""
        inputs = self._camera.inputs
        self._arrivals.append((inputs["info"].received, inputs["image"].received))
        sent, arrived = (counts[-1] - counts[0] for counts in zip(*self._arrivals, strict=True))
        if sent >= 10 and arrived < 0.75 * sent:
            remedy = "set the driver's FASTRTPS_DEFAULT_PROFILES_FILE to config/fastdds.xml"
            yield "lost", f"{sent - arrived} of {sent} images were lost in transport; {remedy}"

    def _is_stalled(self, name: str, count: int) -> bool:
        if name not in self._counts or self._counts[name][0] != count:
            self._counts[name] = count, time.monotonic()
        return time.monotonic() - self._counts[name][1] > _SILENT_S
