"""The Muon optimiser. PyTorch's takes no convolutions, and its bfloat16 is slow on most CPUs."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ADAM_SIZE = 0.2  # the root mean square of a typical Adam step, so that both share one rate


class Muon(torch.optim.Optimizer):
    """Takes orthogonal steps for convolutions that span several pixels, and Adam's for the rest."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(list(parameters), {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weights in group["params"]:
            if (gradient := weights.grad) is None:
                continue
            state = self.state[weights]
            if not state:
                state.update(count=0, mean=gradient * 0, square=gradient * 0)
            state["count"] += 1
            mean = state["mean"].lerp_(gradient, 1 - _MOMENTUM)
            if weights.ndim == 4 and weights.shape[-1] > 1:
                looking_ahead = gradient.lerp(mean, _MOMENTUM)
                change = _orthogonal(looking_ahead.flatten(1)).view(weights.shape)
                weights.mul_(1 - group["lr"] * group["weight_decay"])
            else:
                square = state["square"].lerp_(gradient**2, 1 - _SECOND_MOMENTUM)
                unbiased = square / (1 - _SECOND_MOMENTUM ** state["count"])
                change = mean / (unbiased.sqrt() + 1e-8)
            weights.sub_(change, alpha=group["lr"])


def _orthogonal(matrix: Tensor) -> Tensor:
    """Bring the singular values of a wide matrix close together, by Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-12)
    linear, cubic, quintic = _QUINTIC
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, cubic * gram + quintic * gram @ gram, matrix, beta=linear)
    return matrix * (_ADAM_SIZE * matrix.shape[1] ** 0.5)
