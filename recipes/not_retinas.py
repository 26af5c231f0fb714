"""Simulated pictures with no disc and no fovea, though much in them is round, bright or dark."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

from retinal_vessels.photograph.resample import resize
from retinal_vessels.training.landmarks.eyes import SIZE, Eye

_Y, _X = np.mgrid[:SIZE, :SIZE].astype(np.float32)
_NOWHERE = np.full(2, -2.0 * SIZE)


def not_a_retina(seed: int) -> Eye:
    """Draw a featureless field, the rings of an outer eye, or a heap of shapes."""
    rng = np.random.default_rng(seed)
    from_middle = np.hypot(_Y - SIZE / 2, _X - SIZE / 2) / (0.48 * SIZE)
    centre, radius = rng.uniform(0.25, 0.75, 2) * SIZE, rng.uniform(20, 90)
    picture = _texture(rng, 0.02 if seed % 3 == 0 else 0.25)
    if seed % 3 == 0:
        picture *= (1 - rng.uniform(-0.2, 0.6) * from_middle**2)[..., None].clip(0.1)
        if rng.random() < 0.5:
            glare = picture * rng.uniform(1.2, 2.5)
            picture = _lay(picture, glare, centre, radius, rng.uniform(1, 20), rng)
    else:
        for _ in range(rng.integers(2, 8 if seed % 3 == 1 else 25)):
            place, size = rng.uniform(0, SIZE, 2), rng.uniform(15, 250)
            picture = _lay(picture, _texture(rng, 0.2), place, size, rng.uniform(0.5, 8), rng)
        if seed % 3 == 1:
            iris = _texture(rng, 0.3) * rng.uniform(0.2, 0.8)
            picture = _lay(picture, iris, centre, radius * rng.uniform(1.3, 3), 3, rng)
        pupil = _texture(rng, 0.12) * rng.uniform(0.7, 1.8)
        picture = _lay(picture, pupil, centre, radius, rng.uniform(0.5, 4), rng)
        for _ in range(rng.integers(3)):
            place = centre + rng.normal(0, radius / 2, 2)
            picture = _lay(picture, np.ones(3), place, rng.uniform(2, 12), 1, rng)
    picture = picture * rng.choice([1, 1, 1, 0.15]) + rng.normal(
        0, rng.uniform(0, 0.01), (SIZE, SIZE, 3)
    )
    fov = from_middle < (1 if seed % 3 == 0 or rng.random() < 0.3 else 2)
    pixels = (255 * picture.clip(0, 1) * fov[..., None]).astype(np.uint8)
    return Eye(pixels, fov, np.zeros_like(fov), None, radius, _NOWHERE, 0, decoy=centre)


def _texture(rng: np.random.Generator, strength: float) -> np.ndarray:
    """Return a warm or grey colour, mottled or streaked in some direction."""
    colour = np.sort(rng.uniform(0.1, 0.9, 3))[::-1]
    colour += (colour.mean() - colour) * rng.choice([0, 0, 0.6, 1])
    cells = np.exp(rng.uniform(np.log(3), np.log(90), 2)).astype(int)
    noise = resize(rng.normal(size=cells).astype(np.float32), (SIZE // 4,) * 2, cubic=True)
    noise = ndimage.rotate(noise, rng.uniform(0, 180), reshape=False, order=1, mode="reflect")
    noise = resize(noise, (SIZE, SIZE))
    return (colour * np.exp(rng.uniform(0, strength) * noise)[..., None]).astype(np.float32)


def _lay(
    picture: np.ndarray,
    paint: np.ndarray,
    centre: np.ndarray,
    radius: float,
    softness: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Cover an oval of the picture with paint."""
    stretch = float(np.exp(rng.normal(0, 0.12)))
    away = np.hypot((_Y - float(centre[0])) * stretch, (_X - float(centre[1])) / stretch)
    return picture + (paint - picture) * expit((radius - away) / softness)[..., None]
