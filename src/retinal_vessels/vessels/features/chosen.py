"""Computing the `Features` that the user chose."""

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.channels import prepare_channel
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.features.gabor import Summary, gabor_features, summarise
from retinal_vessels.vessels.features.matrix import gather, in_typical_units, standardise

_VESSEL_SIGMA = 1.5  # working pixels: the scale at which a channel's polarity is judged


def with_bright_vessels(working: WorkingImage, features: Features) -> Floats:
    """Return the prepared channel (h, w), negated if its vessels are dark.

    Gabor filters answer to bright lines. In some channels the polarity depends on the camera, so
    it is found by comparing with green.
    """
    channel = prepare_channel(working, features.channel, features.contrast)
    detail, reference = (
        ndimage.gaussian_laplace(plane, _VESSEL_SIGMA)[working.fov]
        for plane in (channel, prepare_channel(working, "inverted green"))
    )
    return channel if np.dot(detail, reference) >= 0 else -channel


def classifier_features(working: WorkingImage, features: Features) -> Floats:
    """Return (n, 1 + 3·filters): the channel, and each filter's answer to lines, spots and edges.

    They are standardised within the photograph, so that they carry over to others.
    """
    channel = with_bright_vessels(working, features)
    summaries: list[Summary] = ["energy" if features.bank.energy else "even", "weakest", "odd"]
    responses = summarise(channel, features.bank, summaries).reshape(-1, *channel.shape)
    return standardise(gather([channel, *_compressed(responses, working)], working.fov))


def classifier_names(features: Features) -> list[str]:
    return [features.channel, *features.bank.names("line", "spot", "edge")]


def cluster_features(working: WorkingImage, features: Features) -> Floats:
    """Return (n, filters): the responses, each in units of its own noise."""
    responses = gabor_features(with_bright_vessels(working, features), features.bank)
    return gather(list(_compressed(np.moveaxis(responses, 2, 0), working)), working.fov)


def _compressed(responses: Floats, working: WorkingImage) -> Floats:
    """Scale planes to the units of their noise, in place, and make strong values logarithmic."""
    return np.arcsinh(in_typical_units(responses, working.fov))
