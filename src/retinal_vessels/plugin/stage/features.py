"""The fields by which Preprocess and Gabor features feed Train and FCM."""

from typing import Any

from retinal_vessels.photograph.channels import CHANNELS, CONTRASTS
from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.vessels.features.choice import Features


def shared_field(stage: Stage, name: str) -> Choice:
    """Return a box for the ``channel`` or the ``contrast`` of the viewer's features."""
    choices: Any = {"channel": CHANNELS, "contrast": CONTRASTS}[name]
    box = Choice(name, list(choices), f"{Features.help(name)} Train and FCM follow a change.")
    box.picked.connect(lambda: change_features(stage.link, **{name: box.value}))
    stage.followers.append(lambda: box.display(getattr(stage.link.features, name)))
    return box


def change_features(link: Link, **changes: Any) -> None:
    link.features = link.features.changed(**changes)
    link.notify()


def describe(features: str | Features) -> str:
    return str(features) if isinstance(features, Features) else f"{features} features"
