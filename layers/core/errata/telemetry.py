"""What one request or batch has to report: the parts that failed, and its metrics."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from errata.errors import ErrataError

log = logging.getLogger("errata")


@dataclass
class Report:
    degraded: list[str] = field(default_factory=list)
    metrics: dict[str, int] = field(default_factory=dict)


_current: ContextVar[Report | None] = ContextVar("errata_report", default=None)


@contextmanager
def reporting() -> Iterator[Report]:
    """Open a report, or join the one that is open."""
    report = _current.get() or Report()
    token = _current.set(report)
    try:
        yield report
    finally:
        _current.reset(token)


def count(metric: str, amount: int = 1) -> None:
    if report := _current.get():
        report.metrics[metric] = report.metrics.get(metric, 0) + amount


def mark_degraded(part: str) -> None:
    if (report := _current.get()) and part not in report.degraded:
        report.degraded.append(part)
        report.metrics["Degraded"] = 1


@contextmanager
def degradable(part: str) -> Iterator[None]:
    """Carry on after this block if it fails, and say so in the report."""
    try:
        yield
    except Exception as error:
        log.warning("%s failed: %s", part, error, exc_info=not isinstance(error, ErrataError))
        mark_degraded(part)
