"""Turn the trained vessel network or artery/vein network into an 8-bit one.

    python recipes/quantise.py DATA trained.rvm quantised.rvm

`vessels.py` or `kinds.py` makes trained.rvm. DATA holds the photographs that give each layer's
range. Nothing here is random.
"""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from onnx import numpy_helper

import retinal_vessels as rv
from retinal_vessels.anatomy.kinds import network as kinds
from retinal_vessels.anatomy.model import AnatomyModel
from retinal_vessels.arrays import Bytes, Floats
from retinal_vessels.vessels.network import model as vessels
from retinal_vessels.vessels.registry import read_rvm

# isort: split
# Only after our package, which switches its telemetry off.
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

CALIBRATION = {"CHASE_DB1": 14, "GRAPE": 60, "HRF": 22, "FIVES": 30}  # every nth photograph
# With 7-bit weights, processors without VNNI cannot overflow, so all give the same sums.
LARGEST_WEIGHT = 64


class Inputs(CalibrationDataReader):
    def __init__(self, images: Iterable[Bytes]) -> None:
        self.feeds = ({"image": image} for image in images)

    def get_next(self) -> dict[str, Bytes] | None:
        return next(self.feeds, None)


def quantise(graph: bytes, images: Iterable[Bytes]) -> bytes:
    """Return a graph whose inner layers work on integers, scaled to suit these inputs."""
    model = onnx.load_from_string(graph)
    nodes = inner_nodes(model.graph)
    kernels = {node.input[1] for node in nodes if node.op_type == "Conv"}
    for tensor in model.graph.initializer:
        if tensor.name in kernels:
            weights = rounded(numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array(weights, tensor.name))
    with TemporaryDirectory() as folder:
        output = Path(folder, "network.onnx")
        quantize_static(
            model,
            output,
            Inputs(images),
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in nodes],
        )
        model = onnx.load(output)
    del model.graph.value_info[:]
    return model.SerializeToString()


def inner_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """Return the nodes between the first layers and the last, which need full precision."""
    convolutions = [index for index, node in enumerate(graph.node) if node.op_type == "Conv"]
    convolved: set[str] = set()
    activated: set[str] = set()
    inner = []
    for node in graph.node[: convolutions[-1]]:
        if activated.intersection(node.input):
            inner.append(node)
            activated.update(node.output)
        elif convolved.intersection(node.input):
            activated.update(node.output)
        elif node.op_type == "Conv":
            convolved.update(node.output)
    return inner


def rounded(weights: Floats) -> Floats:
    """Round a layer's weights so that each kernel keeps its sum.

    Plain rounding shifts the response to even areas, which made masks 1% smaller.
    """
    step = np.abs(weights).max(axis=(1, 2, 3), keepdims=True) / LARGEST_WEIGHT
    outputs, inputs, side, _ = weights.shape
    exact = (weights / step).reshape(outputs, inputs if side > 1 else 1, -1)
    whole = np.rint(exact)
    shortfall = np.rint((exact - whole).sum(axis=2, keepdims=True))
    direction = np.sign(shortfall)
    rank = np.argsort(np.argsort((whole - exact) * direction, axis=2, kind="stable"), axis=2)
    whole += direction * (rank < np.abs(shortfall))
    return whole.clip(-LARGEST_WEIGHT, LARGEST_WEIGHT).reshape(weights.shape) * step


def main(data: Path, trained: Path, output: Path) -> None:
    photographs = [
        rv.Photograph(case.image_file)
        for name, nth in CALIBRATION.items()
        for case in list(rv.open_dataset(data / name))[::nth]
    ]
    model = read_rvm(trained)
    if isinstance(model, AnatomyModel):
        images = (kinds.network_input(kinds.working_image(each)) for each in photographs)
        graph = quantise(model.parts[kinds.GRAPH], images)
        AnatomyModel("kinds", model.parts | {kinds.GRAPH: graph}, model.card).save(output)
    else:
        images = (vessels.network_input(vessels.working_image(each)) for each in photographs)
        graph = quantise(model.parts[vessels.GRAPH], images)
        vessels.NetworkModel(model.settings, {vessels.GRAPH: graph}, model.card).save(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
