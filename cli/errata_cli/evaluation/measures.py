"""Recall, precision, false serves and reach."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Trial:
    expected: str | None
    served: str | None
    related: tuple[str, ...]
    kind: str | None
    milliseconds: float


def measures(trials: Sequence[Trial]) -> dict[str, float | None]:
    """A measure with nothing to divide by is None."""
    wanted = [trial for trial in trials if trial.expected]
    right = sum(trial.served == trial.expected for trial in wanted)
    times = [trial.milliseconds for trial in trials]
    return {
        "questions": len(trials),
        "recall": _share(right, len(wanted)),
        "precision": _share(right, sum(bool(trial.served) for trial in trials)),
        "false_serves": _share(sum(bool(t.served) for t in trials if not t.expected), len(trials) - len(wanted)),
        "reach": _share(sum(t.expected in (t.served, *t.related) for t in wanted), len(wanted)),
        "p50_ms": statistics.median(times) if times else None,
        "p95_ms": statistics.quantiles(times, n=20, method="inclusive")[-1] if len(times) > 1 else None,
    }


def by_kind(trials: Sequence[Trial]) -> dict[str, dict[str, float | None]]:
    kinds = sorted({trial.kind for trial in trials if trial.kind})
    return {kind: measures([trial for trial in trials if trial.kind == kind]) for kind in kinds}


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
