"""The encoder's network beside the same one in ONNX Runtime, each on one core."""

import subprocess
import time

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from safetensors.numpy import load_file

from harness.measure.compare import ROUNDS, print_row
from harness.server import REPOSITORY

WEIGHTS = "timm/mobilenetv3_small_100.lamb_in1k"
REVISION = "76b303ec28c466e9df37f4745dfb7aef20ab87ae"
RUNS = 50


class Graph:
    """MobileNetV3-Small to its sixth block, layer by layer as timm defines it."""

    def __init__(self) -> None:
        self.weights = load_file(hf_hub_download(WEIGHTS, "model.safetensors", revision=REVISION))
        self.nodes: list[onnx.NodeProto] = []
        stem = self.add("HardSwish", self.conv("image", "", "conv_stem", "bn1", stride=2))
        x = self.add("Relu", self.conv(stem, "blocks.0.0.", "conv_dw", "bn1", stride=2))
        x = self.conv(self.excited(x, "blocks.0.0."), "blocks.0.0.", "conv_pw", "bn2")
        self.outputs = [x]
        for stage, blocks, activation in (1, 2, "Relu"), (2, 3, "HardSwish"):
            for block in range(blocks):
                name = f"blocks.{stage}.{block}."
                y = self.add(activation, self.conv(x, name, "conv_pw", "bn1"))
                y = self.add(activation, self.conv(y, name, "conv_dw", "bn2", 1 if block else 2))
                y = self.conv(self.excited(y, name) if stage == 2 else y, name, "conv_pwl", "bn3")
                x = self.add("Add", x, y) if block else y
            self.outputs.append(x)

    def add(self, kind: str, *inputs: str, **attributes: float | list[int]) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [str(len(self.nodes))]))
        self.nodes[-1].attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
        return str(self.nodes[-1].output[0])

    def conv(self, x: str, block: str, layer: str, norm: str = "", stride: int = 1) -> str:
        outputs, inputs, side, _ = self.weights[f"{block}{layer}.weight"].shape
        parameters = [f"{block}{layer}.{part}" for part in ["weight", "bias"][: 1 if norm else 2]]
        group = outputs if inputs == 1 else 1
        x = self.add(
            "Conv", x, *parameters, strides=[stride] * 2, pads=[side // 2] * 4, group=group
        )
        parts = (
            f"{block}{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var")
        )
        return self.add("BatchNormalization", x, *parts) if norm else x

    def excited(self, x: str, block: str) -> str:
        squeezed = self.conv(self.add("GlobalAveragePool", x), block, "se.conv_reduce")
        gains = self.conv(self.add("Relu", squeezed), block, "se.conv_expand")
        return self.add("Mul", x, self.add("HardSigmoid", gains, alpha=1 / 6))

    def model(self, shape: tuple[int, ...]) -> bytes:
        used = {name for node in self.nodes for name in node.input} & self.weights.keys()
        graph = helper.make_graph(
            self.nodes,
            "encoder",
            [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, shape)],
            [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in self.outputs],
            [numpy_helper.from_array(self.weights[name], name) for name in used],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())


def encoder() -> None:
    """The encoder's time, and its network's beside ONNX Runtime's."""
    image = np.random.default_rng(0).normal(size=(1, 3, 384, 512)).astype(np.float32)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(Graph().model(image.shape), options)

    def run_ms() -> float:
        started = time.perf_counter()
        session.run(None, {"image": image})
        return 1000 * (time.perf_counter() - started)

    bench = ["cargo", "bench", "--quiet", "--workspace", "--bench", "encoder"]
    times: dict[str, list[float]] = {}
    for _ in range(ROUNDS):
        times.setdefault("ONNX Runtime 512x384", []).extend(run_ms() for _ in range(RUNS))
        for line in subprocess.check_output(bench, cwd=REPOSITORY, text=True).splitlines():
            name, ms = line.rsplit(maxsplit=1)
            times.setdefault(name, []).append(float(ms))
    print_row("The fastest run on one core", "ms")
    for name, runs in times.items():
        print_row(name, min(runs))
