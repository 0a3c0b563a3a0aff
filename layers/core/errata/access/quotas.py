"""The rate limit for visitors and the daily cap on model calls."""

import ipaddress

from errata.access.signing import pseudonym
from errata.errors import RateLimited
from errata.ports import Secrets, Storage
from errata.ports.store import Counter, CounterKey
from errata.telemetry import degradable


def address_pseudonym(secrets: Secrets, address: str) -> str:
    return pseudonym(secrets, _subscriber(address))


def admit_address(storage: Storage, address_pseudonym: str) -> None:
    limit = storage.settings.rate_limit_per_minute
    message = f"Over the limit of {limit} requests a minute from one address."
    _take(storage, f"address#{address_pseudonym}", 60, limit, message, "rate_limited")


def spend_model_call(storage: Storage) -> None:
    limit = storage.settings.daily_model_calls
    message = f"Today's cap of {limit} model calls is reached; only corrections and cached answers are served."
    _take(storage, "model-calls", 86_400, limit, message, "model_cap_reached")


def _take(storage: Storage, name: str, seconds: int, limit: int, message: str, code: str) -> None:
    """The process keeps a count of its own: a refusal then writes nothing, and the limit holds when writes fail."""
    if not limit:
        return
    window, elapsed = divmod(int(storage.now()), seconds)
    key, expires_at = CounterKey("quota", f"{name}#{window}"), (window + 2) * seconds
    used = storage.counts.add(expires_at, key)
    if used == 1:
        with degradable("quota"):  # what was spent before this process began can still be read from a full disk
            if earlier := storage.counters.get_many([key]).get(key):
                used = earlier.values["count"] + 1
    if used <= limit:
        with degradable("quota"):
            (stored,) = storage.counters.add([Counter(key, {"count": 1}, expires_at=expires_at)])
            used = stored.values["count"]
    storage.counts.raise_to(expires_at, key, used)
    if used > limit:
        raise RateLimited(message, code=code, retry_after=seconds - elapsed)


def _subscriber(address: str) -> str:
    """One IPv6 subscriber holds a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
