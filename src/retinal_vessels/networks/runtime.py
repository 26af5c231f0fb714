"""Running an ONNX graph."""

import math
from collections.abc import Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.errors import InputError
from retinal_vessels.threads import thread_count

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
_networks: "WeakValueDictionary[int, Network]" = WeakValueDictionary()


class Network:
    """An ONNX graph that is ready to run. It can be pickled, and used from several threads."""

    def __init__(self, graph: bytes) -> None:
        # A tensor names its file under this key. Looking for that is far quicker than parsing.
        if b"location" in graph and _names_a_file(graph, "model"):
            raise InputError("The model refers to files outside itself, so it is not opened.")
        self.graph = graph
        self._sessions: dict[int, Any] = {}
        _networks[id(self)] = self

    def run(self, inputs: Mapping[str, AnyArray], outputs: Sequence[str]) -> list[AnyArray]:
        """Return the named outputs, computed on as many threads as the caller may use."""
        threads = thread_count()
        if (session := self._sessions.get(threads)) is None:
            session = self._sessions[threads] = _open_session(self.graph, threads)
        return session.run(list(outputs), dict(inputs))

    def close_sessions(self) -> None:
        self._sessions = {}

    def __reduce__(self) -> tuple[type["Network"], tuple[bytes]]:
        return Network, (self.graph,)


def close_all_sessions() -> None:
    """Free the networks' working memory. Each then takes a moment to start again."""
    for reference in _networks.valuerefs():
        if network := reference():
            network.close_sessions()


def image_planes(pixels: Bytes, fov: Mask, stride: int, margin: int = 0) -> Bytes:
    """Return (1, 4, H, W) of red, green, blue and FOV, padded to multiples of `stride`."""
    height, width = fov.shape
    sides = (stride * math.ceil((side + 2 * margin) / stride) for side in fov.shape)
    planes = np.zeros((1, 4, *sides), np.uint8)
    content = planes[0, :, margin : margin + height, margin : margin + width]
    content[:3], content[3] = np.moveaxis(pixels, 2, 0), fov
    return planes


def require_training_packages() -> None:
    """Refuse to train without the packages that `training` imports."""
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError(
            "Training a network needs PyTorch. Install napari-retinal-vessels with its "
            "'train' extra."
        )


def import_onnxruntime() -> ModuleType:
    """Load ONNX Runtime. On Windows, do that before Qt, which may bring an older C++ runtime."""
    try:
        return import_module("onnxruntime")
    except ImportError as error:
        if "DLL load failed" not in str(error):
            raise
        raise InputError(
            "ONNX Runtime cannot load, because the C++ runtime in use is too old for it. PyQt5, "
            "and PyQt6 up to 6.10, bring such a runtime. Upgrade PyQt6 and PyQt6-Qt6 to 6.11 or "
            "newer, or start napari with 'retinal-vessels view'. If neither helps, install the "
            "latest Microsoft Visual C++ Redistributable."
        ) from error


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
    onnxruntime = import_onnxruntime()
    onnxruntime.disable_telemetry_events()  # for Windows, which ignores ORT_DISABLE_TELEMETRY
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a second copy of the working memory
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # the one we can check
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
