"""What the features need from the outside. Adapters raise `Unavailable` when their service fails."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from errata.ports.counters import Counters
from errata.ports.index import Index
from errata.ports.models import Embedder, GistEmbedder, Model, Retriever
from errata.ports.queue import Queue
from errata.ports.store import Store
from errata.recent import RecentCounts, RecentReads
from errata.settings import Settings

if TYPE_CHECKING:
    from errata.matching.decision import Matcher

Clock = Callable[[], float]
T = TypeVar("T")


class Secrets(Protocol):
    def accepts_admin_token(self, token: str) -> bool:
        """Compares in constant time."""

    def signing_key(self) -> bytes:
        """Signs cookies and cursors."""


class Ports(Protocol):
    """Each part is built when first used, so a hash hit loads no model and no search client."""

    @property
    def settings(self) -> Settings: ...
    @property
    def store(self) -> Store: ...
    @property
    def counters(self) -> Counters: ...
    @property
    def index(self) -> Index: ...
    @property
    def queue(self) -> Queue: ...
    @property
    def secrets(self) -> Secrets: ...
    @property
    def embedder(self) -> Embedder: ...
    @property
    def gist_embedder(self) -> GistEmbedder: ...
    @property
    def matcher(self) -> "Matcher": ...
    @property
    def cache_matcher(self) -> "Matcher": ...
    @property
    def model(self) -> Model: ...
    @property
    def retriever(self) -> Retriever | None: ...
    @property
    def embedder_id(self) -> str:
        """The embedder's name and dimension, known without loading it."""

    @property
    def match_threshold(self) -> float:
        """The matcher's threshold, known without loading it."""

    @property
    def recent(self) -> RecentReads: ...

    @property
    def counts(self) -> RecentCounts: ...

    def now(self) -> float:
        """Epoch seconds."""

    def start(self, call: Callable[[], T]) -> Future[T]:
        """Overlap a round trip with others. Wait for it before replying: Lambda freezes threads on return."""

    def reading_ahead(self, read: Callable[[], T]) -> AbstractContextManager[Callable[[], T]]:
        """For a read that the block may not need: over a network it starts now, and on a laptop when asked for."""


@dataclass(frozen=True)
class Space:
    """One tenant's view of the ports. Features take this as their first argument."""

    name: str
    ports: Ports

    @property
    def settings(self) -> Settings:
        return self.ports.settings

    def now(self) -> float:
        return self.ports.now()

    def in_days(self, days: float) -> int:
        return int(self.now() + days * 86_400)
