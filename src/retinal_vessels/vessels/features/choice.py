"""Features that the user chooses: a channel, its contrast, and a Gabor bank."""

from dataclasses import dataclass

from retinal_vessels.errors import require_choice
from retinal_vessels.settings import Settings, setting
from retinal_vessels.vessels.features.banks import BANKS, GaborBank, find_bank


@dataclass(frozen=True, kw_only=True)
class Features(Settings):
    """What the SVM, the GMM or fuzzy C-means is to see, in place of ``"tuned"`` or ``"paper"``.

    `channel` and `contrast` are named as in the Preprocess widget. `bank` is a `GaborBank`, or one
    of ``"osareh"``, ``"bhuiyan"`` and ``"tuned"``.
    """

    channel: str = setting("inverted green", "The colour channel.")
    contrast: str = setting("none", "How to even out the channel's contrast.")
    bank: GaborBank = setting(BANKS["osareh"], "The Gabor filters.")  # noqa: RUF009 (it is frozen)

    def __post_init__(self) -> None:
        from retinal_vessels.photograph.channels import CHANNELS, CONTRASTS

        if isinstance(self.bank, str):
            object.__setattr__(self, "bank", find_bank(self.bank))
        super().__post_init__()
        require_choice("channel", self.channel, CHANNELS)
        require_choice("contrast", self.contrast, CONTRASTS)

    def __str__(self) -> str:
        contrast = "" if self.contrast == "none" else f", {self.contrast}"
        known = [name for name, bank in BANKS.items() if bank == self.bank]
        bank = f"{known[0]} bank" if known else f"own bank of {len(self.bank.filters)}"
        return f"{self.channel}{contrast}, {bank}"
