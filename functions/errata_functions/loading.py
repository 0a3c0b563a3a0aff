"""Keeps the garbage collector out of a cold start, where it would run forty times and free next to nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports: what they make lives as long as the process, so no collection need ever look at it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """For the adapters, which load during the requests that first need them."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
