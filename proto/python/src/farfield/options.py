"""The keyword options of calls that take a frame, and the requests that they make."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from farfield._wire import Pieces, field
from farfield.errors import InvalidArgument
from farfield.frame import Frame, encode
from farfield.v1 import classify_pb2 as pb
from farfield.v1.frame_pb2 import CostGridSpec, MapSpec

Method = Literal["default", "paper", "path"]
Learning = Literal["as-needed", "always", "never"]
PathDistance = Literal[
    "euclidean",
    "mahalanobis",
    "polynomial-2",
    "polynomial-4",
    "polynomial-8",
    "polynomial-16",
    "polynomial-32",
]


class ModelOptions(TypedDict, total=False):
    """Which models a frame meets."""

    memory: str
    """Robots that name the same memory share its models."""
    method: Method
    path_distance: PathDistance


class ClassifyOptions(ModelOptions, total=False):
    learning: Learning
    k: int
    """How many models vote."""
    model_ids: Sequence[str]
    """Use exactly these instead of selecting."""
    cost_grid: bool | CostGridSpec
    """Needs `Frame.camera`."""
    map: bool | MapSpec
    """Needs `Frame.pose`."""
    confidences: bool
    """False leaves out `ground` and `obstacle`, for a robot that needs only the grid or the map."""
    near_labels: bool
    overlay: bool
    overlay_max_side_px: int
    """Shrinks the overlay. 640 is enough to look at, and is far quicker for a large image."""
    difficulty: bool
    """Return the difficulty of each pixel."""


def model_fields(options: ModelOptions, known: type = ModelOptions) -> dict[str, Any]:
    if unknown := sorted(options.keys() - known.__annotations__):
        raise TypeError(f"unknown options {unknown}; expected {list(known.__annotations__)}")
    return {
        "memory": options.get("memory", ""),
        "method": _choice(options, "method", pb.Method.items(), "default"),
        "path_distance": _choice(options, "path_distance", pb.PathDistance.items(), "default"),
    }


def classify_request(options: ClassifyOptions, robot: str) -> pb.ClassifyRequest:
    grid, area = options.get("cost_grid", False), options.get("map", False)
    return pb.ClassifyRequest(
        **model_fields(options, known=ClassifyOptions),
        robot=robot,
        learning=_choice(options, "learning", pb.Learning.items(), "as-needed"),
        k=options.get("k", 0),
        model_ids=as_list(options.get("model_ids", ())),
        cost_grid=grid if isinstance(grid, CostGridSpec) else CostGridSpec() if grid else None,
        map=area if isinstance(area, MapSpec) else MapSpec() if area else None,
        omit_confidences=not options.get("confidences", True),
        return_near_labels=options.get("near_labels", False),
        return_overlay=options.get("overlay", False),
        overlay_max_side_px=options.get("overlay_max_side_px", 0),
        return_difficulty=options.get("difficulty", False),
    )


def with_frame(
    request: pb.TrainModelRequest | pb.ScoreModelsRequest | pb.ClassifyRequest, frame: Frame
) -> Pieces:
    return [request.SerializeToString(), *field(request.FRAME_FIELD_NUMBER, encode(frame))]


def as_list(names: Sequence[str]) -> Sequence[str]:
    # A string is also a sequence of strings, though never the one meant.
    return [names] if isinstance(names, str) else names


def _choice(
    options: Mapping[str, object], name: str, values: Sequence[tuple[str, int]], unspecified: str
) -> Any:
    """The enum value that an option spells: "polynomial-4" for PATH_DISTANCE_POLYNOMIAL_4."""
    numbers = {
        key[len(name) + 1 :].lower().replace("_", "-") if number else unspecified: number
        for key, number in values
    }
    chosen = str(options.get(name, unspecified))
    if chosen not in numbers:
        raise InvalidArgument(f"{name}: expected one of {', '.join(numbers)}, found {chosen!r}")
    return numbers[chosen]
