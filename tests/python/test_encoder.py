"""A robot's own features beside its image, and `eval` with the encoder."""

import json
import subprocess
from dataclasses import replace

import cv2
import numpy as np

import farfield
from harness.server import BINARY
from manual import write_drive


def printed(folder, *arguments):
    lines = subprocess.check_output([BINARY, *arguments, "--json"], cwd=folder).splitlines()
    return [json.loads(line) for line in lines]


def test_an_embedding_tells_what_colour_cannot(client, memory, scene):
    random = np.random.default_rng(0)
    grey = random.integers(110, 130, scene.bgr.shape, np.uint8)
    values = np.eye(3)[scene.truth[2::4, 2::4]]
    values += random.normal(0, 0.05, values.shape)
    far = (scene.depth_m > 12) & (scene.depth_m < 30)

    def error(embedding):
        frame = replace(scene.frame(), image=farfield.bgr(grey), embedding=embedding)
        answer = client.classify(frame, memory=memory)
        called = answer.ground > answer.obstacle
        ground, obstacle = (called[far & (scene.truth == kind)].mean() for kind in (1, 2))
        return (1 - ground + obstacle) / 2

    assert error(farfield.Features("classes", values)) < 0.5 * error(None)


def test_an_embedding_in_a_file_teaches_the_same_model(server, client, memory, scene, tmp_path):
    values = scene.bgr[::8, ::8] / 255
    np.save(tmp_path / "embedding.npy", values.astype(np.float32))
    cv2.imwrite(str(tmp_path / "image.png"), scene.bgr)
    cv2.imwrite(str(tmp_path / "labels.png"), scene.near_labels)
    flags = f"--embedding embedding.npy --space net --server {server.address} --memory {memory}"
    (taught,) = printed(tmp_path, "train", "image.png", "--labels", "labels.png", *flags.split())

    frame = farfield.Frame(farfield.bgr(scene.bgr), labels=scene.near_labels)
    embedded = replace(frame, embedding=farfield.Features("net", values))
    assert client.train_model(embedded, memory=memory).model_id == taught["model_id"]
    assert client.train_model(frame, memory=memory).model_id != taught["model_id"]


def test_eval_compares_with_and_without_the_encoder(tmp_path):
    write_drive(tmp_path)

    def figures(*flags):
        brief = "--compare methods --visit first --runs 1"
        rows = printed(tmp_path, "eval", ".", *brief.split(), *flags)
        return {row["method"]: (row["far_error"], row["calibration_error"]) for row in rows}

    plain, encoded = figures(), figures("--encoder", "mobilenet")
    default, without = next(iter(plain)), "Default method, without the encoder"
    assert without not in plain
    assert encoded[without] == plain[default] != encoded[default]
