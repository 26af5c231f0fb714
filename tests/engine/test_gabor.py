from contextlib import nullcontext
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import convolve2d

import retinal_vessels as rv
from retinal_vessels.threads import serial_blas
from retinal_vessels.vessels.features.gabor import _basis

IMAGE = np.random.default_rng(0).random((40, 47)).astype(np.float32)
IMAGE[18:22] += 2


def convolved(envelope, phase):
    kernel = envelope * np.exp(1j * phase)
    kernel -= envelope * kernel.real.sum() / envelope.sum()
    return convolve2d(np.pad(IMAGE, len(kernel) // 2, "symmetric"), kernel, "valid")


def assert_within_a_percent(found, expected):
    assert found.dtype == np.float32 and found.shape == expected.shape
    assert (np.abs(found - expected).max((0, 1)) < 0.01 * np.ptp(expected, (0, 1))).all()


def test_osareh_bank_is_their_equation_2():
    expected = []
    for sigma, gamma in product((3, 5, 7), (1.5, 2.5, 3.5)):
        y, x = np.mgrid[-4 * sigma : 4 * sigma + 1, -4 * sigma : 4 * sigma + 1]
        envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
        phases = (
            np.pi * (x * np.sin(t) - y * np.cos(t)) / (gamma * sigma)
            for t in np.radians(range(0, 180, 15))
        )
        expected.append(np.max([convolved(envelope, phase).real for phase in phases], axis=0))
    assert_within_a_percent(rv.gabor_features(IMAGE, "osareh"), np.dstack(expected))


def test_bhuiyan_bank_is_their_equations_5_and_6():
    y, x = np.mgrid[-33:34, -33:34]
    expected = []
    for wavelength in (6, 7, 8):
        energies = []
        for theta in np.radians(range(0, 360, 15)):
            u, v = x * np.cos(theta) - y * np.sin(theta), x * np.sin(theta) + y * np.cos(theta)
            envelope = np.exp(-(u**2 + 0.25 * v**2) / (2 * (0.56 * wavelength) ** 2))
            energies.append(np.abs(convolved(envelope, 2 * np.pi * u / wavelength)))
        expected.append(np.max(energies, axis=0))
    assert_within_a_percent(rv.gabor_features(IMAGE, "bhuiyan"), np.dstack(expected))


@pytest.mark.parametrize("degrees", [0, 30, 90, 135])
def test_best_orientation_follows_a_line(degrees):
    y, x = np.mgrid[-40:41, -40:41]
    across = x * np.sin(np.radians(degrees)) - y * np.cos(np.radians(degrees))
    assert (rv.gabor_orientations(np.exp(-(across**2) / 8))[40, 40] == degrees).all()


@given(
    st.floats(0.1, 50),
    st.floats(-100, 100),
    st.integers(0, 3),
    st.sampled_from(["osareh", "tuned"]),
)
def test_features_scale_and_turn_with_the_image_and_ignore_its_level(gain, level, turns, bank):
    expected = np.rot90(rv.gabor_features(IMAGE, bank), turns)
    assert_within_a_percent(
        rv.gabor_features(np.rot90(IMAGE, turns) * gain + level, bank) / gain, expected
    )


def test_bad_arguments():
    with pytest.raises(rv.InputError, match="osareh, bhuiyan, tuned"):
        rv.gabor_features(IMAGE, "other")
    with pytest.raises(rv.InputError, match="2-D"):
        rv.gabor_features(np.zeros((9, 9, 3)))


@pytest.mark.parametrize("bank", ["osareh", "bhuiyan"])
def test_tiles_leave_no_seams(bank, monkeypatch):
    image = np.tile(IMAGE, (12, 11))
    whole = rv.gabor_features(image, bank)
    monkeypatch.setattr("retinal_vessels.vessels.features.gabor._TILE", 100)
    assert_within_a_percent(rv.gabor_features(image, bank), whole)


def test_responses_do_not_depend_on_who_first_used_the_bank():
    responses = []
    for context in (nullcontext(), serial_blas):
        _basis.cache_clear()
        with context:
            responses.append(rv.gabor_features(IMAGE, "bhuiyan"))
    assert np.array_equal(*responses)
