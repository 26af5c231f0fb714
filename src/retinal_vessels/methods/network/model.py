"""Running a trained network with ONNX Runtime."""

import os
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError
from retinal_vessels.methods.examples import Example
from retinal_vessels.methods.model import Model
from retinal_vessels.methods.settings import NetworkSettings
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.working import WorkingImage
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.threads import thread_count

GRAPH = "network.onnx"
STRIDE = 32  # of the coarsest level: the sides of an input are multiples of it
SMALLEST, LARGEST = 1024, 1408  # FOV diameters to work at
_MARGIN = 16  # of surround, without which a rim that touches the frame looks like a vessel
_FLIPS: tuple[tuple[int, ...], ...] = ((), (0,), (1,), (0, 1))
# TensorFloat-32 is off so that a GPU gives the CPU's result.
_GPU_PROVIDERS = {"CUDAExecutionProvider": {"use_tf32": 0}, "DmlExecutionProvider": {}}


def working_image(photograph: Photograph) -> WorkingImage:
    """Return a photograph at the network's scale, which is finer for a large one."""
    return photograph.working(min(max(photograph.diameter * 0.7, SMALLEST), LARGEST))


class NetworkModel(Model[NetworkSettings]):
    method = "network"
    fit_options = ("checkpoint",)

    @classmethod
    def fit(
        cls,
        examples: Sequence[Example],
        settings: NetworkSettings,
        progress: Progress,
        checkpoint: str | os.PathLike[str] | None = None,
    ) -> Self:
        if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
            raise InputError(
                "Training a network needs PyTorch. Install napari-retinal-vessels with its "
                "'train' extra."
            )
        from retinal_vessels.methods.network.training import train_network

        path = Path(checkpoint) if checkpoint else None
        graph, card = train_network(examples, settings, progress, path)
        return cls(settings, {GRAPH: graph}, card)

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        working = working_image(photograph)
        flips = tracked(_FLIPS if best else _FLIPS[:1], progress, "Running the network")
        runs = [self.run(working, ["probability"], flip)[0][..., 0] for flip in flips]
        return working.restore(np.mean(runs, axis=0) if best else runs[0])

    def run(
        self, working: WorkingImage, outputs: list[str], flip: tuple[int, ...] = ()
    ) -> list[Floats]:
        """Return outputs as (h, w, channels): ``probability``, or ``features`` at half size."""
        height, width = working.fov.shape
        sides = (side + 2 * _MARGIN + -(side + 2 * _MARGIN) % STRIDE for side in (height, width))
        padded = np.zeros((4, *sides), np.uint8)
        content = padded[:, _MARGIN : _MARGIN + height, _MARGIN : _MARGIN + width]
        content[:3] = np.moveaxis(np.flip(working.pixels, flip), 2, 0)
        content[3] = np.flip(working.fov, flip)
        results = []
        for output in self._session().run(outputs, {"image": padded[None]}):
            factor = padded.shape[1] // output.shape[2]
            cropped = output[0, :, _MARGIN // factor :, _MARGIN // factor :]
            cropped = cropped[:, : -(-height // factor), : -(-width // factor)]
            results.append(np.flip(np.moveaxis(cropped, 0, 2), flip))
        return results

    @cached_property
    def _sessions(self) -> dict[int, Any]:
        return {}

    def _session(self) -> Any:
        import onnxruntime

        threads = thread_count()
        if threads not in self._sessions:
            if b"location" in self.parts[GRAPH]:  # the key under which ONNX names a file to read
                raise InputError("The model refers to files outside itself, so it is not opened.")
            onnxruntime.disable_telemetry_events()
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = threads
            options.log_severity_level = 4
            options.add_session_config_entry("session.force_spinning_stop", "1")
            available = onnxruntime.get_available_providers()
            gpus = [provider for provider in _GPU_PROVIDERS.items() if provider[0] in available]
            self._sessions[threads] = onnxruntime.InferenceSession(
                self.parts[GRAPH], options, [*gpus, "CPUExecutionProvider"], enable_fallback=False
            )
        return self._sessions[threads]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sessions"}
