"""Make the built-in network that finds the retina in a picture, knows it, and gives its scale.

    python recipes/retina.py DATA FEATURES WORK_FOLDER -o scene.onnx

FEATURES is model.safetensors of timm/mobilenetv3_small_100.lamb_in1k on Hugging Face, and reading
it needs the safetensors package. On one thread the result repeats. A run resumes from the
pictures and the checkpoint in WORK_FOLDER.
"""

import argparse
from pathlib import Path

import numpy as np
import onnx
import torch
from retina_likeness import Likeness, pooled
from retina_network import Features, Mapper
from retina_pictures import EXAMPLE, example, lookalike, read_eyes
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from retinal_vessels.photograph.scene import INPUT, OUTPUTS, SIDE
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.export import to_onnx
from retinal_vessels.training.trainer import MuonTask, Schedule, mixed_precision, seeded, train

PICTURES, LOOKALIKES = 14_000, 1200
BATCH = 10
SCHEDULE = Schedule(steps=8000, learning_rate=6e-3, seed=1)


class SceneNetwork(nn.Module):
    """Gives the `OUTPUTS` for pictures (N, 3, SIDE, SIDE) from 0 to 255."""

    def __init__(self, features: Features, mapper: Mapper, likeness: Likeness) -> None:
        super().__init__()
        self.features, self.mapper, self.likeness = features, mapper, likeness

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.features(pictures)
        logits, scale = self.mapper(pictures, features)
        return logits.sigmoid(), self.likeness(pooled(features)), scale.exp()


class MapTask(MuonTask):
    def __init__(self, examples: np.ndarray, features: Features) -> None:
        self.examples, self.features = examples, features
        self.retinas = np.flatnonzero(examples["scale"] > 0)
        with seeded(0):
            self.module = Mapper().to(memory_format=torch.channels_last)

    def loss(self, rng: np.random.Generator, fraction: float) -> Tensor:
        anything = rng.integers(len(self.examples), size=BATCH // 2)
        batch = self.examples[[*anything, *rng.choice(self.retinas, BATCH // 2)]]
        flips = tuple(1 + np.flatnonzero(rng.random(2) < (0.3, 0.5)))
        pictures, labels = (
            as_planes(np.flip(batch[part], flips)) for part in ("colours", "labels")
        )
        pictures[0] = pictures[0].mean(dim=0)  # a page printed in grey
        with mixed_precision(pictures.device):
            logits, estimates = self.module(pictures, self.features(pictures))
        logits, estimates = logits.float(), estimates.float()
        weights = torch.tensor([1.0, 2.0, 3.0])[:, None, None]  # lids and text are rare
        outlines = F.binary_cross_entropy_with_logits(logits, labels / 255, weights)
        scales = torch.from_numpy(batch["scale"].copy())
        scale, error = estimates[scales > 0].T
        laplace = (scale - scales[scales > 0].log()).abs() / error.exp() + error
        return outlines + 0.05 * laplace.mean()


def as_planes(pictures: np.ndarray) -> Tensor:
    return torch.from_numpy(pictures.copy()).permute(0, 3, 1, 2).float()


def fit_likeness(examples: np.ndarray, features: Features) -> Likeness:
    """Leave out pictures with a small retina, which is cut out before it is judged."""
    is_retina = examples["scale"] > 0
    shares = examples["labels"][:, ::8, ::8, 0].mean(axis=(1, 2)) / 255
    chosen = np.flatnonzero(~is_retina | (shares > 0.2))
    pictures = [*(examples["colours"][at] for at in chosen), *map(lookalike, range(LOOKALIKES))]
    batches = (np.array(pictures[at : at + BATCH]) for at in range(0, len(pictures), BATCH))
    values = torch.cat([pooled(features(as_planes(batch))) for batch in batches])
    return Likeness(values.numpy(), np.append(is_retina[chosen], [False] * LOOKALIKES))


def exported(network: SceneNetwork) -> bytes:
    """Export the network with its larger weights stored in half precision, which halves it."""
    model = onnx.load_from_string(to_onnx(network, {INPUT: torch.zeros(1, 3, SIDE, SIDE)}, OUTPUTS))
    for tensor in model.graph.initializer:
        if (values := onnx.numpy_helper.to_array(tensor)).size > 500:
            name, half = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), half))
            cast = onnx.helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model.SerializeToString()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "features", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--output", "-o", type=Path, required=True)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with limited_threads(1):
        if not (stored := arguments.work / "examples.npy").exists():
            eyes = read_eyes(arguments.data)
            np.save(stored, np.fromiter((example(eyes, seed) for seed in range(PICTURES)), EXAMPLE))
        examples = np.load(stored, mmap_mode="r")
        features = Features(load_file(arguments.features)).to(memory_format=torch.channels_last)
        task = MapTask(examples, features)
        train(task, SCHEDULE, checkpoint=arguments.work / "scene.checkpoint")
        network = SceneNetwork(features, task.module, fit_likeness(examples, features))
    arguments.output.write_bytes(exported(network))


if __name__ == "__main__":
    main()
