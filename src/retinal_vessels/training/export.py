"""From PyTorch to ONNX and back."""

import copy
import logging
import threading
import warnings
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import loky
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

M = TypeVar("M", bound=nn.Module)


def to_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    *,
    stride: int | None = None,
) -> bytes:
    """Export a module, with its weights rounded to half precision so that the file compresses.

    `inputs` holds an example of each argument of ``forward``, in order. With a `stride`, they are
    (N, C, H, W) of one size, and the graph takes any H and W that are multiples of it. Make the
    examples' sides unequal and at least twice the stride. Otherwise the sizes are fixed.
    """
    module = _folded(module).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.copy_(parameter.half())
    if threading.current_thread() is threading.main_thread():
        return _export(module, inputs, outputs, stride)
    # The exporter swaps the warning filters, which all threads share, so it gets its own process.
    with loky.ProcessPoolExecutor(1) as process:
        return process.submit(_export, module, inputs, outputs, stride).result()


def from_onnx(module: M, graph: bytes) -> M:
    """Return a trainable copy of `module` with the weights that `to_onnx` exported from its like.

    Batch normalisation stays folded in, so it trains on batches of any size, at a lower rate.
    """
    return with_weights(module, stored_weights(graph))


def with_weights(module: M, weights: Mapping[str, Tensor]) -> M:
    """Return a trainable copy of `module` with a graph's `stored_weights`."""
    module = _folded(module)
    module.load_state_dict({name: weights[name] for name in module.state_dict()})
    return module


def stored_weights(graph: bytes) -> dict[str, Tensor]:
    """Return a graph's weights by the names that they had in PyTorch, as floats."""
    stored = onnx.load_from_string(graph).graph
    weights = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in stored.initializer}
    for node in stored.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in weights:
            whole, steps = (weights[name] for name in node.input[:2])
            by_channel = steps.reshape(-1, *[1] * (whole.ndim - 1))
            weights[node.input[0].removesuffix("_quantized")] = whole * by_channel
    return weights


def _folded(module: M) -> M:
    """Copy a module, folding each batch normalisation into the convolution just before it."""
    module = copy.deepcopy(module).cpu().eval()
    for chain in [part for part in module.modules() if isinstance(part, nn.Sequential)]:
        for index, (first, second) in enumerate(pairwise(list(chain))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                chain[index], chain[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    return module.eval()


def _export(
    module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str], stride: int | None
) -> bytes:
    shapes = None
    if stride:
        sides = {2: stride * torch.export.Dim("rows"), 3: stride * torch.export.Dim("columns")}
        shapes = [sides] * len(inputs)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about PyTorch's own internals
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=shapes,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    items: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for item in items:
        del item.metadata_props[:]  # stack traces, with this computer's paths
    del graph.value_info[:]
    model.ir_version = 8  # opset 18's, which older ONNX Runtimes read
    return model.SerializeToString()
