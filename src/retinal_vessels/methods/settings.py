"""Each method's settings. The defaults are the ``tuned`` preset."""

from dataclasses import dataclass
from typing import Literal

from retinal_vessels.settings import Settings, setting

_SEEDS = (0, 2**31 - 1)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    start: Literal["default", "scratch"] = setting(
        "default", "Fine-tune the built-in network, or start from random weights."
    )
    steps: int = setting(400, "Training steps, unless a time budget is given.", (1, 10**7))
    minutes: float | None = setting(
        None, "Train for this long, however many steps that makes.", (0.001, 10**5)
    )
    batch: int = setting(8, "Patches in each step.", (1, 1024))
    patch: int = setting(192, "Side of a patch in working pixels, a multiple of 32.", (64, 512))
    variety: float = setting(
        0.3,
        "Share of patches made to look like other cameras and diseases. Raise it for a model "
        "that will meet other cameras.",
        (0, 1),
    )
    thin_weight: float = setting(
        1.0, "Extra weight on thin vessels. Raising it finds more of them.", (0, 20)
    )
    validation: float = setting(
        0.1, "Share of the photographs held out to fix the threshold on.", (0, 0.5)
    )
    threshold: float | None = setting(
        None,
        "The network's output that becomes probability 0.5. By default, the one with the best "
        "Dice on the held-out photographs.",
        (0.01, 0.99),
    )
    seed: int = setting(0, "Seed of every random choice.", _SEEDS)
