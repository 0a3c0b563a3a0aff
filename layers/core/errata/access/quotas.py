"""The rate limit for visitors and the daily cap on model calls. Both let a call through if the counters are down."""

import ipaddress
from collections.abc import Callable

from errata.access.signing import pseudonym
from errata.errors import RateLimited
from errata.ports import Ports
from errata.ports.counters import Counter, CounterKey
from errata.telemetry import degradable


def admit_address(ports: Ports, address: str) -> Callable[[], None]:
    """Start counting this request. The function returned waits for the count, and raises if it is over the limit."""
    limit = ports.settings.rate_limit_per_minute
    message = f"Over the limit of {limit} requests a minute from one address."
    return _take(ports, f"address#{pseudonym(ports, _subscriber(address))}", 60, limit, message, "rate_limited")


def spend_model_call(ports: Ports) -> None:
    limit = ports.settings.daily_model_calls
    message = f"Today's cap of {limit} model calls is reached; only corrections and cached answers are served."
    _take(ports, "model-calls", 86_400, limit, message, "model_cap_reached")()


def _take(ports: Ports, name: str, seconds: int, limit: int, message: str, code: str) -> Callable[[], None]:
    if not limit:
        return lambda: None
    window, elapsed = divmod(int(ports.now()), seconds)
    increment = Counter(CounterKey("quota", f"{name}#{window}"), {"count": 1}, expires_at=(window + 2) * seconds)
    counted = ports.start(lambda: ports.counters.add([increment]))

    def wait() -> None:
        used = 0
        with degradable("quota"):
            used = counted.result()[0].values["count"]
        if used > limit:
            raise RateLimited(message, code=code, retry_after=seconds - elapsed)

    return wait


def _subscriber(address: str) -> str:
    """One IPv6 subscriber holds a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
