"""What a lookup found."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from errata.answering.shapes import Match
from errata.cache.records import CacheEntry
from errata.corrections.records import Correction

if TYPE_CHECKING:
    from errata.matching.decision import Judgement


@dataclass
class Found:
    correction: Correction | None = None
    entry: CacheEntry | None = None
    match: Match | None = None
    judged_corrections: list[tuple[Correction, Judgement]] = field(default_factory=list)
    judged_entries: list[tuple[CacheEntry, Judgement]] = field(default_factory=list)

    @property
    def related(self) -> list[tuple[Correction, Judgement]]:
        return [pair for pair in self.judged_corrections if pair[1].outcome == "related"]

    @property
    def near(self) -> list[Correction]:
        """Those that an answer to this question rests on."""
        return [*filter(None, [self.correction]), *(correction for correction, _ in self.related)]

    def only_related(self, *, without: str | None) -> Found:
        return Found(judged_corrections=[pair for pair in self.related if pair[0].id != without])
