"""Gabor banks: what a filter is, and the papers' choices."""

from dataclasses import dataclass
from itertools import product

from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class GaborBank(Settings):
    """Filters ``exp(-(u² + aspect²v²) / 2·sigma²) · exp(2πju / wavelength)``.

    u runs across the vessel, and v along it.
    """

    sigmas: tuple[float, ...] = setting(
        (2.0,), "Each filter's width across the vessel, in pixels.", (0.5, 40)
    )
    wavelengths: tuple[float, ...] = setting(
        (8.0,), "Each filter's wavelength, in pixels.", (2, 500)
    )
    aspect: float = setting(1.0, "Width over length. A lower one gives longer filters.", (0.1, 1))
    orientations: int = setting(12, "How many directions span 180°.", (1, 72))
    energy: bool = setting(False, "Give the energy of both phases, not the even response.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.sigmas) != len(self.wavelengths):
            raise InputError("A bank needs one wavelength for each sigma.")

    @property
    def filters(self) -> list[tuple[float, float]]:
        """Each filter's sigma and wavelength."""
        return list(zip(self.sigmas, self.wavelengths, strict=True))

    def names(self, *responses: str) -> list[str]:
        """Name each filter's response of the first kind, then of the second, and so on."""
        return [f"{kind}, sigma {s:.3g}, λ {w:.3g}" for kind in responses for s, w in self.filters]


_OSAREH = list(product((3.0, 5.0, 7.0), (1.5, 2.5, 3.5)))  # sigma and gamma of their eq. 2
_BHUIYAN = (6.0, 7.0, 8.0)
_ONE_OCTAVE = 0.56
_TUNED = (0.8, 1.4, 2.4, 4.0)

BANKS = {
    "osareh": GaborBank(
        sigmas=tuple(sigma for sigma, _ in _OSAREH),
        wavelengths=tuple(2 * gamma * sigma for sigma, gamma in _OSAREH),
    ),
    "bhuiyan": GaborBank(
        sigmas=tuple(_ONE_OCTAVE * wavelength for wavelength in _BHUIYAN),
        wavelengths=_BHUIYAN,
        aspect=0.5,
        energy=True,
    ),
    "tuned": GaborBank(sigmas=_TUNED, wavelengths=tuple(4 * sigma for sigma in _TUNED), aspect=0.4),
}


def find_bank(bank: str | GaborBank) -> GaborBank:
    """Return a preset by name. A bank is returned as it is."""
    if isinstance(bank, GaborBank):
        return bank
    require_choice("bank", bank, BANKS)
    return BANKS[bank]
