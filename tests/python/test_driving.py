"""Teaching by driving."""

import dataclasses
import math

import pytest

import farfield


@pytest.mark.parametrize(
    ("commanded", "measured", "expected"),
    [
        (1.0, 1.0, 0.0),
        (2.0, 0.5, 0.75),
        (-2.0, -0.5, 0.75),
        (1.0, 1.3, 0.0),
        (1.0, -0.2, 1.0),
        ([0.5, 1.0, 2.0], 0.5, 0.0),
        ([0.0, 1.0], 0.1, None),
        ([-1.0, 1.0], 0.0, None),
        (0.05, 0.0, None),
        ([], 0.0, None),
        (1.0, math.nan, None),
        (math.inf, 1.0, None),
    ],
)
def test_difficulty_is_the_share_of_speed_that_was_lost(commanded, measured, expected):
    assert farfield.difficulty_from_speeds(commanded, measured) == expected


def test_a_bad_difficulty_is_named(client, scene):
    posed = scene.posed(((3, 4, 0), (0, 0, 0, 1)))
    for frame, cause in (
        (dataclasses.replace(posed, difficulty=math.nan), "frame.difficulty: .*NaN"),
        (dataclasses.replace(posed, difficulty=-0.5), "frame.difficulty: expected 0 to 1"),
        (dataclasses.replace(scene.frame(), difficulty=0), "frame.difficulty: expected a pose"),
    ):
        with pytest.raises(farfield.InvalidArgument, match=cause):
            client.classify(frame)
