"""The largest image that is opened."""

from retinal_vessels.errors import InputError

MAX_PIXELS = 100_000_000


def require_one_image(name: str, height: int, width: int, frames: int = 1) -> None:
    """Refuse, from a header's figures, an image that is too large or is really several."""
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name} ({width}x{height}) is over the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Crop it or scale it down."
        )
    if frames > 1:
        raise InputError(f"{name} holds {frames} images. Save each as a file of its own.")
