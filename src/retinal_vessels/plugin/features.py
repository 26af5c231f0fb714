"""The fields by which Preprocess and Gabor features feed Train and FCM."""

from typing import Any

from retinal_vessels.photograph.channels import CHANNELS, CONTRASTS
from retinal_vessels.plugin.controls import Choice, Text, labelled
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.vessels.features.choice import Features

SHOWN = "as shown"
_ABOUT = {"tuned": "Our own, from local contrast", "paper": "Those of the paper"}


def shared_field(link: Link, name: str) -> Choice:
    """Return a box for the ``channel`` or the ``contrast`` of the viewer's features."""
    choices: Any = {"channel": CHANNELS, "contrast": CONTRASTS}[name]
    box = Choice(name, list(choices), f"{Features.help(name)} Train and FCM follow a change.")
    box.display(getattr(link.features, name))
    box.picked.connect(lambda: change_features(link, **{name: box.value}))
    return box


def change_features(link: Link, **changes: Any) -> None:
    link.features = link.features.changed(**changes)
    link.notify()


def describe(features: str | Features) -> str:
    return str(features) if isinstance(features, Features) else f"{features} features"


class FeatureChoice:
    """`box` chooses a method's features, and `about` says what they are.

    It turns to those of Preprocess and Gabor features whenever they are changed there.
    """

    def __init__(self, link: Link) -> None:
        self._link, self._seen = link, Features()
        self.box = Choice(
            "features",
            [("tuned", "tuned"), ("paper", "paper"), ("from Preprocess and Gabor", SHOWN)],
            "Ours, the paper's, or the channel, contrast and bank of the first two widgets.",
        )
        self.about = Text()
        labelled(" ", self.about)
        self.box.picked.connect(self._pick)

    def read(self) -> str | Features:
        self.refresh()
        return self._link.features if self.box.value == SHOWN else self.box.value

    def display(self, features: str | Features) -> None:
        self.box.display(SHOWN if isinstance(features, Features) else features)

    def follow_preset(self, features: str) -> None:
        """Take a preset's own features, unless the user's are in use."""
        if self.box.value != SHOWN:
            self.box.display(features)

    def refresh(self) -> None:
        if self._seen != self._link.features:
            self._seen = self._link.features
            self.box.display(SHOWN)
        self.about.value = _ABOUT.get(self.box.value, str(self._seen))

    def _pick(self) -> None:
        self._seen = self._link.features
        self._link.notify()
