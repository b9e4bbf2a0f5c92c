"""Poses in, and maps out."""

import asyncio
import dataclasses

import numpy as np
import pytest

import farfield
from harness.scene import NEAR_BOARD

EAST_M, NORTH_M = 457_000.0, 5_428_000.0
FACING_NORTH = np.array([(0, -1, 0, EAST_M), (1, 0, 0, NORTH_M), (0, 0, 1, 0), (0, 0, 0, 1)])


def test_a_stream_of_poses_makes_a_map_that_is_got_and_reset(server, client, memory, scene):
    frames = [scene.posed(FACING_NORTH, stamp_ns=n * 10**8) for n in range(1, 5)]
    answers = list(client.classify_stream(frames, memory=memory, map=farfield.MapSpec(size_m=40)))
    assert [bool(answer.map_started) for answer in answers] == [True, False, False, False]
    board = [(EAST_M - NEAR_BOARD[1], NORTH_M + NEAR_BOARD[0] + off) for off in (-0.1, 0.1)]
    last = answers[-1].map
    assert max(last.cost_at(*place) for place in board) == 100
    assert (last.cost_at(EAST_M + 1, NORTH_M + 4), last.cost_at(EAST_M, NORTH_M - 9)) == (0, -1)

    with farfield.Client(server.address) as watcher:
        got = watcher.get_map(memory=memory, robot="rover", size_m=40)
    assert np.array_equal(got.cells, last.cells)
    assert (got.pose.y_m, got.stamp_ns) == (NORTH_M, 4 * 10**8)
    client.reset_map(memory=memory)
    with pytest.raises(farfield.NotFound):
        client.get_map(memory=memory)


def test_the_asyncio_client_maps_too(server, memory, scene):
    async def drive():
        async with farfield.AsyncClient(server.address, robot="rover") as client:
            frame = scene.posed(((3, 4, 0), (0, 0, 0, 1)))
            assert (await client.classify(frame, memory=memory)).map is None
            assert (await client.get_map(memory=memory, resolution_m=0.5)).cost_at(7, 3) == 0
            await client.reset_map(memory=memory)
            assert (await client.classify(frame, memory=memory, map=True)).map_started

    asyncio.run(drive())


def test_a_bad_pose_is_named(client, scene):
    for frame, cause in (
        (scene.posed((1.0, 2.0, 0.5)), "pose: expected a 4 x 4 matrix"),
        (scene.posed(FACING_NORTH * np.nan), "pose: expected"),
        (scene.posed(((0, np.nan, 0), (0, 0, 0, 1))), "pose.y_m"),
        (dataclasses.replace(scene.frame(), pose=FACING_NORTH), "mounting"),
        (scene.posed(None), "pose"),
    ):
        with pytest.raises(farfield.InvalidArgument, match=cause):
            client.classify(frame, map=True)
