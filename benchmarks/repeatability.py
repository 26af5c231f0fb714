"""Whether the measurements follow the eye, and nothing else."""

import io
import sys
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Row, cases, data
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.io.labels import read_kinds
from retinal_vessels.measurement.columns import FIELD_COLUMNS
from retinal_vessels.tree.editing import pixels_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cylinders import SHAPES, cylinders

MAIN = ("crae", "crve", "avr", "calibre_ratio", *FIELD_COLUMNS)
LENGTHS = ["crae", "crve", "median_calibre"]
SMALLEST_FOV = 700


def simulated_columns() -> Iterator[Row]:
    widths = np.array([6, 9, 12, 16, 20, 25])
    for shape in SHAPES:
        errors: dict[str, list[Any]] = {"photograph": [], "mask": []}
        grid = product((0.8, 1.5, 2.5), (0, 0.3), (75, 90), (-2, 3))
        for seed, (blur, reflex, quality, error) in enumerate(grid):
            made = {"blur": blur, "reflex": reflex, "quality": quality, "mask_error": error}
            drawn = cylinders(widths, shape=shape, seed=seed, **made)
            for source, image in (("photograph", drawn.image), ("mask", None)):
                found = rv.measure(drawn.mask, photograph=image, fov=np.ones_like(drawn.mask))
                errors[source].append(np.abs(drawn.errors(found)))
        fitted = np.array(errors["photograph"])
        yield {
            "Column": shape,
            "Measured": f"{np.isfinite(fitted).sum()} of {fitted.size}",
            "Median error": f"{np.nanmedian(fitted):.1%}",
            "Worst, 9 to 25 px": f"{np.nanmax(fitted[:, 1:]):.1%}",
            "Worst, 6 px": f"{np.nanmax(fitted[:, 0]):.1%}",
            "Median error of the mask": f"{np.median(errors['mask']):.1%}",
        }


def resaving() -> Iterator[Row]:
    large = [*cases("HRF")[::15], *cases("FIVES")[::7]]
    gave = sorted((data() / "GAVE/images").iterdir())[::4]
    sets = {
        "STARE": [case.image_file for case in cases("STARE")[::2]],
        "GAVE, HRF, FIVES": [*gave, *(case.image_file for case in large)],
    }
    for name, files in sets.items():
        changes: dict[str, list[pd.Series]] = {}
        for file in files:
            original = rv.Photograph(file)
            before = row_of(original)[list(MAIN)]
            for title, change in CHANGES.items():
                pixels = change(original.pixels, original.diameter)
                size = len(pixels) / len(original.pixels)
                if size == 1 or size * original.diameter >= SMALLEST_FOV - 10:
                    after = row_of(pixels)[list(MAIN)]
                    after[LENGTHS] /= size
                    changes.setdefault(title, []).append((after / before - 1).abs())
        for title, rows in changes.items():
            medians = pd.DataFrame(rows).median()
            yield {
                "Photographs": f"{len(rows)} of {name}",
                "Change": title,
                **{f"`{quantity}`": f"{medians[quantity]:.1%}" for quantity in MAIN},
            }


def narrowing() -> Iterator[Row]:
    quantities, changes = ["crae", "artery_median_calibre", "crve", "vein_median_calibre"], []
    for case in [case for case in cases("HRF") if case.name.endswith("_h")][:6]:
        narrow = narrowed(case.image, expert_kinds(case.name), 0.95)
        changes.append(row_of(narrow)[quantities] / row_of(case.image)[quantities] - 1)
    for quantity, values in pd.DataFrame(changes).items():
        yield {
            "Summary": f"`{quantity}`",
            "Median change": f"{values.median():+.1%}",
            "Range": f"{values.min():+.1%} to {values.max():+.1%}",
        }


def small_vessel_loss() -> Iterator[Row]:
    sets = {"DRIVE test": cases("DRIVE/test")[:6], "HRF": cases("HRF")[:3]}
    for name, chosen in sets.items():
        ratios, falls = [], []
        for case in chosen:
            eye = rv.analyse(case.image)
            before, mask = eye.row(), eye.vessels.mask
            thinned = without_thinnest(eye, 0.25)
            known = {"photograph": eye.photograph, "disc": eye.disc, "fovea": eye.fovea}
            after = rv.measure(thinned, fov=eye.fov, **known).summary
            lost = 1 - thinned.sum() / mask.sum()
            ratios.append((1 - after["density"] / before["density"]) / lost)
            falls.append(before["fractal_dimension"] - after["fractal_dimension"])
        yield {
            "Photographs": f"{len(chosen)} of {name}",
            "Fall of `density`, over the share of area lost": _spread(ratios),
            "Fall of `fractal_dimension`": _spread(falls),
        }


def without_thinnest(eye: rv.Analysis, share: float) -> Mask:
    """Erase the thinnest segments of an eye's mask, until `share` of its area has gone."""
    tree, mask = eye.measure().tree, eye.vessels.mask
    order = np.argsort(tree.segments.widths)
    areas = np.cumsum((tree.segments.widths * tree.lines.lengths)[order])
    return mask & ~pixels_of(tree, order[areas < share * areas[-1]].tolist(), mask)[0]


def _spread(values: list[float]) -> str:
    return f"{np.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def glaucoma() -> Iterator[Row]:
    rows = []
    for case in cases("HRF"):
        number, group = case.name.split("_")
        if int(number) > 8 or group == "dr":
            continue
        eye, kinds = rv.analyse(case.image), expert_kinds(case.name)
        masks = {"The expert's": (kinds > 0, kinds), "Ours": (eye.vessels.mask, eye.kinds)}
        for (maker, (mask, labels)), image in product(masks.items(), (None, case.image)):
            found = rv.measure(mask, fov=eye.fov, disc=eye.disc, kinds=labels, photograph=image)
            rows.append({"maker": maker, "group": group, **found.summary})
    for (maker, source), part in pd.DataFrame(rows).groupby(["maker", "calibre_source"]):
        means = part.groupby("group")[["crae", "crve", "avr"]].mean()
        yield {
            "Vessels and kinds": maker,
            "Calibre from": f"the {source}",
            **{
                f"`{name}`": f"{sick:.3g} against {well:.3g} ({sick / well - 1:+.0%})"
                for name, (sick, well) in means.loc[["g", "h"]].items()
            },
        }


def row_of(image: Any) -> pd.Series:
    """Return the numbers in a photograph's row, which are NaN where it has none."""
    row = rv.analyse(image, warn=False).row()
    names = *MAIN, "artery_median_calibre", "vein_median_calibre"
    return pd.Series({name: row.get(name) for name in names}, dtype=float)


def expert_kinds(name: str) -> Bytes:
    return read_kinds(data() / "HRF-AV" / f"{name}_AVmanual.png")


def narrowed(pixels: Bytes, kinds: Bytes, factor: float) -> Bytes:
    """Pull the retina towards the axis of each artery, less and less beyond its walls."""
    lines = rv.measure(kinds == 1).points.ffill().bfill()
    places = lines[["y", "x"]].to_numpy()
    near = np.argwhere(ndimage.maximum_filter(kinds == 1, 61))
    distance, nearest = KDTree(places).query(near)
    reach = lines.calibre.to_numpy()[nearest] / 2 + 6
    stretch = (1 / factor - 1) * np.clip(2 - distance / reach, 0, 1) * (kinds[tuple(near.T)] != 2)
    sources = (near + (near - places[nearest]) * stretch[:, None]).T
    result = pixels.copy()
    for channel in range(3):
        values = ndimage.map_coordinates(pixels[..., channel], sources, float, mode="nearest")
        result[(*near.T, channel)] = np.rint(values).clip(0, 255)
    return result


def as_jpeg(pixels: Bytes, quality: int) -> Bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def halved(pixels: Bytes, _: float) -> Bytes:
    size = pixels.shape[1] // 2, pixels.shape[0] // 2
    return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS))


def blurred(pixels: Bytes, diameter: float) -> Bytes:
    soft = ndimage.gaussian_filter(pixels.astype(np.float32), diameter / 700, axes=(0, 1))
    return np.rint(soft).astype(np.uint8)


def darkened(pixels: Bytes, _: float) -> Bytes:
    noise = 2 * np.random.default_rng(0).standard_normal(pixels.shape, np.float32)
    return np.rint(np.float32(0.4) * pixels + noise).clip(0, 255).astype(np.uint8)


CHANGES: dict[str, Callable[[Bytes, float], Bytes]] = {
    "JPEG 90": lambda pixels, _: as_jpeg(pixels, 90),
    "JPEG 75": lambda pixels, _: as_jpeg(pixels, 75),
    "half size": halved,
    "blur": blurred,
    "40% exposure": darkened,
}
