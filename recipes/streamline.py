"""Rewrite the slow steps of the 8-bit vessel network, without changing what it computes.

    python recipes/streamline.py quantised.rvm default.rvm

ONNX Runtime keeps 8-bit values with their channels last. It enlarges those a byte at a time, and
rearranges all the features twice for the last convolution. Both are written here as steps that
suit that layout.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

import retinal_vessels as rv
from retinal_vessels.vessels.network.model import GRAPH, NetworkModel

CHANNELS_LAST, CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class Steps:
    """A run of new nodes, to stand in the place of old ones."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operation: str, *inputs: str, **attributes: object) -> str:
        """Append a node, and return the name of its result."""
        result = f"{self.name}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [result], result, **attributes))
        return result

    def constant(self, value: ArrayLike) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array(value)))

    def replace(self, graph: onnx.GraphProto, old: Sequence[onnx.NodeProto]) -> None:
        """Put these steps where the last of `old` stands, and give their result its name."""
        self.nodes[-1].output[0] = old[-1].output[0]
        place = list(graph.node).index(old[-1])
        for node in reversed(self.nodes):
            graph.node.insert(place, node)
        for node in old:
            graph.node.remove(node)


def enlarge_by_copying(graph: onnx.GraphProto, resize: onnx.NodeProto) -> None:
    """Double the rows and columns by copying each cell's channels as one block."""
    before, after = _producer(graph, resize.input[0]), _consumer(graph, resize.output[0])
    steps = Steps(resize.name)
    values = steps.add("Transpose", before.input[0], perm=CHANNELS_LAST)
    shape = steps.add("Shape", values)
    zero, one, two = map(steps.constant, (0, 1, 2))
    for axis in (2, 1):
        doubled = steps.add("Mul", steps.add("Gather", shape, steps.constant(axis)), two)
        sources = steps.add("Div", steps.add("Range", zero, doubled, one), two)
        values = steps.add("Gather", values, sources, axis=axis)
    steps.add("Transpose", values, perm=CHANNELS_FIRST)
    steps.replace(graph, [before, resize, after])


def draw_by_product(graph: onnx.GraphProto, head: onnx.NodeProto) -> None:
    """Draw each cell's four pixels by a product of matrices."""
    features, weights, bias = head.input
    stored, *scaling = _producer(graph, features).input
    steps = Steps(head.name)
    cells = steps.add("Transpose", stored, perm=CHANNELS_LAST)
    size = steps.add("Shape", cells, start=1, end=3)
    rows = steps.add("DequantizeLinear", steps.add("Flatten", cells, axis=3), *scaling)
    kernels = next(tensor for tensor in graph.initializer if tensor.name == weights)
    matrix = numpy_helper.to_array(kernels)[:, :, 0, 0].T
    pixels = steps.add("Gemm", rows, steps.constant(matrix), bias)
    squares = steps.add("Concat", size, steps.constant([2, 2]), axis=0)
    lines = steps.add("Transpose", steps.add("Reshape", pixels, squares), perm=(0, 2, 1, 3))
    doubled = steps.add("Mul", size, steps.constant(2))
    steps.add("Reshape", lines, steps.add("Concat", steps.constant([1, 1]), doubled, axis=0))
    steps.replace(graph, [head, _consumer(graph, head.output[0])])


def _producer(graph: onnx.GraphProto, name: str) -> onnx.NodeProto:
    return next(node for node in graph.node if name in node.output)


def _consumer(graph: onnx.GraphProto, name: str) -> onnx.NodeProto:
    return next(node for node in graph.node if name in node.input)


def streamline(stored: bytes) -> bytes:
    model = onnx.load_from_string(stored)
    graph = model.graph
    for node in list(graph.node):
        if node.op_type == "Resize" and helper.get_node_attr_value(node, "mode") == b"nearest":
            enlarge_by_copying(graph, node)
    draw_by_product(graph, _consumer(graph, "features"))
    return model.SerializeToString()


def main(quantised: Path, output: Path) -> None:
    model = rv.load_model(quantised)
    card = model.card | {"same_results_as": model.fingerprint}
    NetworkModel(model.settings, {GRAPH: streamline(model.parts[GRAPH])}, card).save(output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
