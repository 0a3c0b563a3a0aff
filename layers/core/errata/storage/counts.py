"""The increments that statistics are made of."""

import random
from collections.abc import Iterable, Mapping

from errata import limits
from errata.ports import Space
from errata.ports.store import Counter, CounterKey, Counters
from errata.records.callers import DEFAULT_SPACE
from errata.records.corrections import Correction
from errata.records.erasures import erasure_id
from errata.records.provenance import EVERY_SPACE
from errata.telemetry import degradable

DAY = 86_400
KEPT_DAYS = 400
# Every question adds to its day, and one DynamoDB item takes 1,000 writes a second.
SHARDS = 4
_SPACES = "spaces"


def day_key(space: Space, day: int, shard: int) -> CounterKey:
    return CounterKey(f"{space.name}#days", f"{day}#{shard}")


def today(space: Space, **amounts: int) -> Counter:
    return on_day_of(space, space.now(), amounts)


def on_day_of(space: Space, moment: float, amounts: Mapping[str, int]) -> Counter:
    day = int(moment // DAY)
    return Counter(day_key(space, day, random.randrange(SHARDS)), amounts, expires_at=(day + KEPT_DAYS) * DAY)


def board(space: Space, name: str) -> str:
    return f"{space.name}#{name}"


def uses_key(space: Space, kind: str, entry_id: str) -> CounterKey:
    return CounterKey(board(space, f"uses-{kind}"), entry_id)


def one_use(space: Space, kind: str, entry_id: str, expires_at: int | None, *, ranked: bool = False) -> Counter:
    return Counter(uses_key(space, kind, entry_id), {"count": 1}, int(space.now()), expires_at, ranked)


def keep_uses(space: Space, kind: str, entry_id: str, expires_at: int) -> Counter:
    return Counter(uses_key(space, kind, entry_id), {"count": 0}, expires_at=expires_at)


def uses(space: Space, kind: str, entry_ids: Iterable[str]) -> dict[str, Counter]:
    found = space.counters.get_many([uses_key(space, kind, entry_id) for entry_id in entry_ids])
    return {key.name: counter for key, counter in found.items()}


def wrong_sources(space: Space, sources: Iterable[str], amount: int = 1) -> list[Counter]:
    expires_at = space.in_days(KEPT_DAYS)
    keys = [CounterKey(board(space, "wrong-sources"), source) for source in dict.fromkeys(sources)]
    return [Counter(key, {"count": amount}, expires_at=expires_at, ranked=True) for key in keys]


def coverage(space: Space, correction: Correction, amount: int) -> list[Counter]:
    """Live corrections, in all and by tag. Nothing runs when one starts or ends, so they are counted by those times."""
    end = (
        f"ends{int(correction.valid_until)}"
        if correction.valid_until
        else f"until{(correction.expires_at or 0) // DAY}"
    )
    values = {"count": amount, end: amount}
    if correction.valid_from:
        values[f"starts{int(correction.valid_from)}"] = amount
    by_tag = [Counter(CounterKey(board(space, "tags"), tag), values, ranked=True) for tag in correction.tags]
    return [Counter(live_corrections_key(space), values), *by_tag]


def live_corrections_key(space: Space) -> CounterKey:
    return CounterKey(board(space, "totals"), "corrections")


def in_force(space: Space, counter: Counter | None) -> int:
    """How many of the corrections that `coverage` counted are served now."""
    values, now = counter.values if counter else {}, space.now()

    def later(prefix: str, moment: float) -> int:
        return sum(n for name, n in values.items() if name.startswith(prefix) and int(name[len(prefix) :]) > moment)

    return max(0, later("until", now // DAY - 1) + later("ends", now) - later("starts", now))


def notice_person(space: Space, person: str, role: str) -> dict[str, int]:
    """Mark a person as seen today. Returns what that adds to the day's counts."""
    day = int(space.now() // DAY)
    key = CounterKey(board(space, "seen"), f"{day}#{erasure_id(person)}")
    with degradable("statistics"):
        seen = space.counters.add([Counter(key, {role: 1}, expires_at=(day + 2) * DAY)])[0].values
        return {"users": int(sum(seen.values()) == 1), "feedback_users": int(role == "feedback" and seen[role] == 1)}
    return {}


def forget_person(space: Space, id: str) -> None:
    today = int(space.now() // DAY)
    space.counters.drop([CounterKey(board(space, "seen"), f"{day}#{id}") for day in (today - 1, today)])


def count_feedback(space: Space, person: str) -> None:
    amounts = notice_person(space, person, "feedback")
    if any(amounts.values()):
        with degradable("statistics"):
            space.counters.add([today(space, **amounts)])


def space_in_use(name: str) -> list[Counter]:
    """A space exists once something is stored in it, and the default one always."""
    return (
        [] if name in (DEFAULT_SPACE, EVERY_SPACE) else [Counter(CounterKey(_SPACES, name), {"count": 0}, ranked=True)]
    )


def spaces_in_use(counters: Counters) -> list[str]:
    return sorted([DEFAULT_SPACE, *(counter.key.name for counter in counters.top(_SPACES, limits.SPACES))])


def outage_key(space: Space) -> CounterKey:
    return CounterKey(board(space, "totals"), "outage")


def count_outage(space: Space, *, recorded: bool) -> None:
    """The model failed on a question. One whose beginning of an answer is `recorded` has been counted as asked."""
    amounts = {"failed": 1} if recorded else {"failed": 1, "questions": 1, "none": 1}
    latest = Counter(outage_key(space), {"count": 1}, stamp=int(space.now()), expires_at=space.in_days(KEPT_DAYS))
    with degradable("statistics"):
        space.counters.add([today(space, **amounts), latest])
