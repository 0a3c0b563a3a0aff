"""What finds by meaning: the index, which is a disposable copy of the store, the matcher, and the verifier's models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from errata.ports.models import Vector

Outcome = Literal["serve", "related", "miss"]
MAX_RELATED = 5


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


@dataclass(frozen=True)
class Candidate:
    id: str
    answer: str  # or anything that is equal when the answers are
    wordings: tuple[str, ...]
    cosines: Mapping[str, float] = field(hash=False)  # by the index's embedder, for the wordings that k-NN returned
    counter_examples: tuple[str, ...] = ()
    tied: bool = False  # with another answer to the same question, so it can only guide


@dataclass(frozen=True)
class Assessment:
    id: str
    wording: str
    cosine: float
    confidence: float
    outcome: Outcome
    reason: str
    nearness: float = 1.0  # a cosine on the matcher's own scale, whichever embedder the index has
    background: float = 0.0  # how near the farthest of a full search still is: it grows with the store
    blocked: bool = False  # by a counter-example
    tied: bool = False


class Matcher(Protocol):
    @property
    def threshold(self) -> float: ...

    def assess(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        """One assessment a candidate, best first. Only the first may be "serve"; at most MAX_RELATED are "related"."""

    def glance(self, question: str, candidates: Sequence[Candidate]) -> list[Assessment]:
        """The same without the costly checks, for a text that can only be guided."""


@dataclass(frozen=True)
class Encoding:
    vector: Vector  # of the whole text, unit length
    words: tuple[str, ...]
    word_vectors: Vector  # a unit row for each word, in its context
    rarities: tuple[float, ...]  # from 0 for "the" to 1 for a word that is not in the vocabulary


class Encoder(Protocol):
    def encode(self, text: str) -> Encoding: ...


class PairReader(Protocol):
    def read(self, wording: str, question: str) -> float:
        """The log-odds, uncalibrated, that the two share an answer."""
