"""Pages of records, for the admin's lists."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from errata.ports.store import Page, Store
from errata.storage.records import R, decode

_SEARCH_SECONDS = 10
_SEARCH_STEP = 500


@dataclass(frozen=True)
class Records(Generic[R]):
    items: list[R]
    after: str | None

    @classmethod
    def of(cls, kind: type[R], page: Page) -> "Records[R]":
        return cls([decode(kind, item) for item in page.items], page.after)


def listed(
    store: Store, kind: type[R], name: str, after: str | None, limit: int, keep: Callable[[R], bool] | None = None
) -> Records[R]:
    """Up to `limit` records that `keep` accepts. A search that runs out of time returns a place to go on from."""
    # A place is the store's own, and how many items of the page from there were already seen.
    seen, _, start = (after or "0:").partition(":")
    skip, step = int(seen), _SEARCH_STEP if keep else limit
    give_up = time.monotonic() + _SEARCH_SECONDS
    found: list[R] = []
    while True:
        page = store.listed(name, after=start or None, limit=step)
        for place, item in enumerate(page.items[skip:], skip):
            record = decode(kind, item)
            if keep is None or keep(record):
                if len(found) == limit:
                    return Records(found, f"{place}:{start}")
                found.append(record)
        if page.after is None:
            return Records(found, None)
        skip, start = 0, page.after
        if time.monotonic() > give_up:
            return Records(found, f"0:{start}")
