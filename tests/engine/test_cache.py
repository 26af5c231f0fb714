import numpy as np

from retinal_vessels.cache import Cache


def test_an_array_that_had_to_go_is_found_only_while_it_is_in_use():
    cache = Cache(max_bytes=100)
    held = cache.get("held", lambda: np.zeros(100, np.uint8))
    cache.get("dropped", lambda: np.zeros(100, np.uint8))
    assert cache.get("held", lambda: np.ones(1)) is held and cache.nbytes == 100
    assert cache.get("dropped", lambda: np.ones(1)).tolist() == [1]
    cache.clear()
    assert cache.nbytes == 0 and cache.get("held", lambda: np.ones(1)) is held
