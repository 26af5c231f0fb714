"""The sample photograph."""

from retinal_vessels.arrays import Bytes


def sample_photograph() -> Bytes:
    """Return a healthy left eye (Mikael Häggström, CC0), which ships inside scikit-image."""
    from skimage.data import retina

    return retina()
