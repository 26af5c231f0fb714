"""Running an ONNX graph."""

import math
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.threads import thread_count

# TensorFloat-32 is off so that a GPU gives the CPU's result.
_GPU_PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": 0}, "DmlExecutionProvider": {}}
# Every way from an ONNX model to a tensor, as message -> field number -> message.
_ROUTES = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}
_EXTERNAL_DATA = 13  # the field in which a tensor names a file to read


class Network:
    """An ONNX graph that is ready to run. It can be pickled, and used from several threads."""

    def __init__(self, graph: bytes) -> None:
        if _names_a_file(graph, "model"):
            raise InputError("The model refers to files outside itself, so it is not opened.")
        self.graph = graph
        self._sessions: dict[int, Any] = {}

    def run(self, inputs: Mapping[str, AnyArray], outputs: Sequence[str]) -> list[AnyArray]:
        """Return the named outputs, computed on as many threads as the caller may use."""
        threads = thread_count()
        if threads not in self._sessions:
            self._sessions[threads] = _open_session(self.graph, threads)
        return self._sessions[threads].run(list(outputs), dict(inputs))

    def __reduce__(self) -> tuple[type["Network"], tuple[bytes]]:
        return Network, (self.graph,)


def image_planes(pixels: Bytes, fov: Mask, stride: int, margin: int = 0) -> Bytes:
    """Return (1, 4, H, W) of red, green, blue and FOV, padded to multiples of `stride`."""
    height, width = fov.shape
    sides = (stride * math.ceil((side + 2 * margin) / stride) for side in fov.shape)
    planes = np.zeros((1, 4, *sides), np.uint8)
    content = planes[0, :, margin : margin + height, margin : margin + width]
    content[:3], content[3] = np.moveaxis(pixels, 2, 0), fov
    return planes


def require_training_packages() -> None:
    """Refuse to train without the packages that the rest of `networks` imports."""
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError(
            "Training a network needs PyTorch. Install napari-retinal-vessels with its "
            "'train' extra."
        )


def _names_a_file(message: bytes, kind: str) -> bool:
    """Say whether any tensor in a serialised ONNX message keeps its data outside."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = UnknownFieldSet(Empty.FromString(message))
    if kind == "tensor":
        return any(field.field_number == _EXTERNAL_DATA for field in fields)
    routes = _ROUTES[kind]
    return any(
        _names_a_file(field.data, routes[field.field_number])
        for field in fields
        if field.field_number in routes
    )


def _open_session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the one we can check
    available = onnxruntime.get_available_providers()
    gpus = [provider for provider in _GPU_PROVIDERS.items() if provider[0] in available]
    return onnxruntime.InferenceSession(
        graph, options, [*gpus, "CPUExecutionProvider"], enable_fallback=False
    )
