"""No number changes unless `measure_version` does."""

import json

import pinned
import pytest

from retinal_vessels.measurement.settings import ALGORITHM_VERSION


@pytest.mark.parametrize("name", pinned.EYES)
def test_the_numbers_are_those_of_this_measure_version(name, request):
    saved = json.loads(pinned.NUMBERS.read_text())
    assert saved["measure_version"] == ALGORITHM_VERSION, "Run tests/pinned.py to pin them again."
    data = request.getfixturevalue("data") if name.endswith("expert") else None
    moved = pinned.moved(saved["eyes"][name], pinned.numbers_of(pinned.EYES[name](data)))
    assert not moved, "If this is meant, raise ALGORITHM_VERSION and run tests/pinned.py."
