"""A disposable, searchable copy of the store. Each embedder has an index of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from errata.ports.models import Vector


class EntryRef(NamedTuple):
    space: str
    kind: str  # "correction", "cache" or "memo"
    id: str


class Shelf(NamedTuple):
    """Where to search. A scope of None means every scope."""

    space: str
    kind: str
    scope: str | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """One searchable piece of an entry: a wording of a question, or a stretch of a memo."""

    label: str
    vector: Vector | None  # None when embedding failed; the part is still found by keyword
    keywords: str = ""  # lower-case alphanumeric terms, separated by spaces


@dataclass(frozen=True, slots=True)
class IndexEntry:
    ref: EntryRef
    version: int  # a write with a lower version than the index has is ignored; an equal one is applied
    parts: Sequence[Part] = ()  # none removes the entry
    scope: str = ""
    expires_at: int | None = None


class Hit(NamedTuple):
    id: str
    label: str
    score: float  # the cosine, or for a keyword search BM25 (higher is better; its scale is the engine's)


class Index(Protocol):
    def ensure(self) -> str:
        """Create the index if it is missing. Returns a token that changes whenever it was made anew."""

    def replace(self, entries: Sequence[IndexEntry]) -> set[EntryRef]:
        """Make the index hold exactly these parts for each entry, searchable on return. Returns those that failed."""

    def nearest(self, shelf: Shelf, vector: Vector, k: int) -> list[Hit]:
        """The k nearest unexpired parts, best first."""

    def search(self, shelf: Shelf, vector: Vector | None, keywords: str, k: int) -> tuple[list[Hit], list[Hit]]:
        """`nearest`, and the k best parts that have any of the keywords, in one round trip."""

    def purge_expired(self) -> None: ...

    def discard(self, embedder_id: str) -> None:
        """Delete the index that this other embedder filled, if it is there."""
