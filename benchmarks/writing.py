"""How much simulated writing stays in the FOV, and how much retina is taken for writing."""

from collections.abc import Iterator
from io import BytesIO
from itertools import product

import numpy as np
from common import Row, data
from PIL import Image, ImageDraw

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes
from retinal_vessels.photograph.fov import find_fov
from retinal_vessels.photograph.resample import nearest
from retinal_vessels.photograph.retina import written_on

INKS = ("lime", "red", "yellow", "cyan", "white", "blue", "magenta", "black", "grey")
UNSEEN = (
    *("DRIVE/*/images/*", "STARE/stare-images/*", "RIDB/*", "GAVE/images/*", "PAIRS/*"),
    *("DRIONS-DB/images/*", "AV-WIDE/images/*"),
)
_VISIBLE = 20  # grey levels between ink and retina


def lettering() -> Iterator[Row]:
    """Write a name on the retina of three photographs, in three sizes, and save each both ways."""
    files = [sorted(data().glob(pattern))[0] for pattern in (*UNSEEN[:2], "GAVE/images/*")]
    plain = [Image.fromarray(rv.read_image(file)) for file in files]
    kinds = {
        "Level": (plain, 0),
        "Slanted by 30°": (plain, 30),
        "Upright": (plain, 90),
        "Grey file": ([picture.convert("L") for picture in plain], 0),
        "3,500 px wide": ([_widened(picture, 3500) for picture in plain], 0),
    }
    for ink in INKS:
        row = {"Ink": ink}
        for title, (pictures, angle) in kinds.items():
            trials = product(pictures, (12, 20, 40), (False, True))
            stays = [_stays(picture, ink, size, angle, jpeg) for picture, size, jpeg in trials]
            visible = [stay for stay in stays if stay is not None]
            row[title] = f"{sum(visible)} of {len(visible)}"
        yield row


def false_lettering() -> Iterator[Row]:
    for name, patterns in {
        "Sets that it did not learn from": UNSEEN,
        "Awkward retinas, some with writing": ("hard/*", "odd/*", "unlabelled/*"),
    }.items():
        shares = []
        for file in (file for pattern in patterns for file in data().glob(pattern)):
            pixels = rv.read_image(file)
            fov = find_fov(pixels)
            shares.append(nearest(written_on(pixels), fov.shape)[fov].mean())
        yield {
            "Pictures": name,
            "With anything taken for writing": f"{np.count_nonzero(shares)} of {len(shares)}",
            "Largest share of a FOV": f"{max(shares):.1%}",
        }


def _stays(picture: Image.Image, ink: str, size: int, angle: int, jpeg: bool) -> bool | None:
    """Say whether any ink stays in the FOV. None if the ink has the retina's own shade."""
    letters, place = Image.new("L", picture.size), tuple(np.multiply(picture.size, (0.28, 0.33)))
    ImageDraw.Draw(letters).text(place, "ROE, Jane 1951", 255, font_size=size)
    letters, written = letters.rotate(angle, Image.Resampling.BICUBIC), picture.copy()
    written.paste(ink, mask=letters)
    inked = np.asarray(letters) > 127
    contrast = np.abs(np.atleast_3d(written)[inked] - np.atleast_3d(picture)[inked].astype(int))
    if np.median(contrast.max(axis=1)) < _VISIBLE:
        return None
    return bool(rv.Photograph(_as_jpeg(written) if jpeg else np.array(written)).fov[inked].any())


def _widened(picture: Image.Image, width: int) -> Image.Image:
    return picture.resize((width, picture.height * width // picture.width))


def _as_jpeg(picture: Image.Image) -> Bytes:
    picture.save(stream := BytesIO(), "JPEG", quality=90)
    return np.array(Image.open(stream))
