"""From PyTorch to ONNX and back."""

import copy
import logging
import math
import warnings
from typing import Any

import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from retinal_vessels.methods.network.architecture import Convolution, UNet, normalise
from retinal_vessels.methods.network.model import STRIDE


class _Deployed(nn.Module):
    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = self.network(normalise(image.float()))
        return logits.sigmoid(), features


def to_onnx(network: UNet, threshold: float) -> bytes:
    """Export a network so that its output `threshold` becomes probability 0.5."""
    network = copy.deepcopy(network).cpu().eval().to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for layer in network.modules():
        if isinstance(layer, Convolution) and isinstance(layer.norm, nn.BatchNorm2d):
            layer.conv, layer.norm = fuse_conv_bn_eval(layer.conv, layer.norm), nn.Identity()
    with torch.no_grad():
        network.get_parameter("head.bias").sub_(math.log(threshold / (1 - threshold)))
        for parameter in network.parameters():
            parameter.copy_(parameter.half())  # the zeroed bits compress away

    sides = {2: STRIDE * torch.export.Dim("rows"), 3: STRIDE * torch.export.Dim("columns")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # about PyTorch's own internals
        program = torch.onnx.export(
            _Deployed(network).eval(),
            (torch.zeros(1, 4, 8 * STRIDE, 9 * STRIDE, dtype=torch.uint8),),
            input_names=["image"],
            output_names=["probability", "features"],
            dynamic_shapes=[sides],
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


def from_onnx(graph: bytes) -> UNet:
    """Return the trainable network that `to_onnx` exported."""
    network = UNet(folded=True)
    network.load_state_dict(
        {
            tensor.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(tensor))
            for tensor in onnx.load_from_string(graph).graph.initializer
            if tensor.name.startswith("network.")
        }
    )
    return network
