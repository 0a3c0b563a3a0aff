"""The admin's overview, from counters alone."""

from collections import Counter as Sums
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from errata.ports import Space
from errata.records.base import Model
from errata.records.corrections import Correction
from errata.records.review import ReviewItem
from errata.storage import counts as counting
from errata.storage.reader import Reader, listed

_TOP = 10
_TAGS = 50


class Counts(Model):
    questions: int = 0
    correction: int = 0
    cache: int = 0
    model: int = 0
    none: int = 0
    degraded: int = 0
    new_corrections: int = 0
    up_votes: int = 0
    down_votes: int = 0
    users: int = 0
    feedback_users: int = 0


class Day(Counts):
    date: str
    failed: int = 0  # the questions on which the model failed


class Ranked(Model):
    name: str
    count: int
    id: str | None = None


class Usage(Model):
    corrections: int
    totals: Counts
    hit_rate: float
    model_calls_saved: int
    feedback_share: float
    failed: int
    last_failure: datetime | None
    days: list[Day]
    most_reused: list[Ranked]
    tags: list[Ranked]
    wrong_sources: list[Ranked]


def counts_by_day(space: Space, days: int) -> dict[int, Sums[str]]:
    last = int(space.now() // counting.DAY)
    keys = {
        day: [counting.day_key(space, day, shard) for shard in range(counting.SHARDS)]
        for day in range(last - days + 1, last + 1)
    }
    found = space.counters.get_many([key for shards in keys.values() for key in shards])
    return {day: _summed(found[key].values for key in shards if key in found) for day, shards in keys.items()}


def usage(space: Space, days: int) -> Usage:
    counters, by_day = space.counters, counts_by_day(space, days)
    live_key, outage_key = counting.live_corrections_key(space), counting.outage_key(space)
    found, overall = counters.get_many([live_key, outage_key]), _summed(by_day.values())
    totals, outage = Counts(**overall), found.get(outage_key)
    saved = totals.correction + totals.cache
    tags = [
        Ranked(name=tag.key.name, count=counting.in_force(space, tag))
        for tag in counters.top(counting.board(space, "tags"), _TAGS)
    ]
    sources = counters.top(counting.board(space, "wrong-sources"), _TOP)
    return Usage(
        corrections=counting.in_force(space, found.get(live_key)),
        totals=totals,
        hit_rate=saved / (totals.questions or 1),
        model_calls_saved=saved,
        feedback_share=totals.feedback_users / (totals.users or 1),
        failed=overall["failed"],
        last_failure=datetime.fromtimestamp(outage.stamp, UTC) if outage and outage.stamp else None,
        days=[Day(date=_date(day), **sums) for day, sums in by_day.items()],
        most_reused=_most_reused(space),
        tags=sorted((tag for tag in tags if tag.count), key=lambda tag: -tag.count),
        wrong_sources=[Ranked(name=c.key.name, count=c.values["count"]) for c in sources if c.values["count"] > 0],
    )


def today(space: Space) -> tuple[Counts, int]:
    """Today's counts and the number of live corrections, in one read."""
    live_key, day = counting.live_corrections_key(space), int(space.now() // counting.DAY)
    found = space.counters.get_many(
        [live_key, *(counting.day_key(space, day, shard) for shard in range(counting.SHARDS))]
    )
    live = counting.in_force(space, found.pop(live_key, None))
    return Counts(**_summed(counter.values for counter in found.values())), live


def waiting_for_review(space: Space, most: int) -> int:
    return len(listed(space.store, ReviewItem, f"{space.name}#review", None, most).items)


def _summed(parts: Iterable[Mapping[str, int]]) -> Sums[str]:
    """Not with `+`, which drops a negative part: what one shard counted, another may take back."""
    total = Sums[str]()
    for part in parts:
        total.update(part)
    return total


def _most_reused(space: Space) -> list[Ranked]:
    top = space.counters.top(counting.board(space, "uses-correction"), 2 * _TOP)
    counts = {counter.key.name: counter.values["count"] for counter in top}
    corrections = Reader(space.store).get_all(Correction, [Correction.key_of(space.name, id) for id in counts])
    return [Ranked(id=c.id, name=c.original_question, count=counts[c.id]) for c in corrections[:_TOP]]


def _date(day: int) -> str:
    return datetime.fromtimestamp(day * counting.DAY, UTC).date().isoformat()
