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
    give_up = time.monotonic() + _SEARCH_SECONDS
    found: list[R] = []
    while True:
        page = store.listed(name, after=after, limit=_SEARCH_STEP if keep else limit + 1)
        for item in page.items:
            record = decode(kind, item)
            if keep is None or keep(record):
                if len(found) == limit:
                    return Records(found, after)
                found.append(record)
            after = item.listing.order if item.listing else after
        after = page.after
        if after is None or time.monotonic() > give_up:
            return Records(found, after)
