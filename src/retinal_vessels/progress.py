"""Progress reports and cancellation.

Long work takes a callable ``progress(fraction, message)``. To cancel, raise from it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Progress = Callable[[float, str], None]
T = TypeVar("T")


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work."""


def silent(fraction: float, message: str) -> None:
    """Report to nobody."""


def between(progress: Progress, start: float, stop: float) -> Progress:
    """Return the callback for a step that fills the range from `start` to `stop` of the whole."""
    return lambda fraction, message: progress(start + fraction * (stop - start), message)


def tracked(items: Sequence[T], progress: Progress, message: str) -> Iterator[T]:
    """Yield the items, reporting before each."""
    for index, item in enumerate(items):
        progress(index / len(items), f"{message} ({index + 1}/{len(items)})")
        yield item
