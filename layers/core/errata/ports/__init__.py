"""What Errata needs from the outside. Adapters raise `Unavailable` when their service fails.

A feature takes a `Space`, and a `Search` if it works by meaning. Only workflows and routes hold all the `Ports`.
"""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeVar

from errata.flights import Flights
from errata.ports.models import Embedder, Model, Retriever
from errata.ports.search import Index, Matcher
from errata.ports.store import Counters, Queue, Store
from errata.ports.team import IdentityProvider, WebhookSender
from errata.recent import RecentCounts, RecentReads
from errata.settings import Settings

Clock = Callable[[], float]
T = TypeVar("T")


class Secrets(Protocol):
    def accepts_admin_token(self, token: str) -> bool:
        """Compares in constant time."""

    def signing_key(self) -> bytes:
        """Signs cookies and cursors."""


class Storage(Protocol):
    """What it takes to read and write records."""

    @property
    def settings(self) -> Settings: ...
    @property
    def store(self) -> Store: ...
    @property
    def counters(self) -> Counters: ...
    @property
    def queue(self) -> Queue: ...
    @property
    def recent(self) -> RecentReads: ...
    @property
    def counts(self) -> RecentCounts: ...

    def now(self) -> float:
        """Epoch seconds."""


class Search(Protocol):
    """What it takes to find something by meaning."""

    @property
    def embedder(self) -> Embedder: ...
    @property
    def index(self) -> Index: ...
    @property
    def matcher(self) -> Matcher: ...
    @property
    def cache_matcher(self) -> Matcher: ...


class Ports(Storage, Search, Protocol):
    """Each part is built when first used, so a hash hit loads no model and no search client."""

    @property
    def secrets(self) -> Secrets: ...
    @property
    def model(self) -> Model: ...
    @property
    def judge_model(self) -> Model: ...
    @property
    def leaning(self) -> Callable[[str], float]:
        """How far a message leans on earlier turns, by the built-in embedder whichever the index has."""

    @property
    def retriever(self) -> Retriever | None: ...
    @property
    def identity_provider(self) -> IdentityProvider | None: ...
    @property
    def webhook_sender(self) -> WebhookSender: ...
    @property
    def embedder_id(self) -> str:
        """The embedder's name and dimension, known without loading it."""

    @property
    def match_threshold(self) -> float:
        """The matcher's threshold, known without loading it."""

    @property
    def flights(self) -> Flights: ...

    def start(self, call: Callable[[], T]) -> Future[T]:
        """Run it beside others. Wait for it before replying: Lambda freezes threads on return."""


class Actor(NamedTuple):
    """Whom the audit log names."""

    id: str
    credential: str | None = None  # the key or the personal token that they used


ERRATA_ITSELF = Actor("errata")


@dataclass(frozen=True)
class Space:
    """One tenant's records, and who is changing them."""

    name: str
    _storage: Storage
    actor: Actor = ERRATA_ITSELF

    def changed_by(self, actor: Actor) -> "Space":
        return replace(self, actor=actor)

    @property
    def settings(self) -> Settings:
        return self._storage.settings

    @property
    def store(self) -> Store:
        return self._storage.store

    @property
    def counters(self) -> Counters:
        return self._storage.counters

    @property
    def queue(self) -> Queue:
        return self._storage.queue

    def now(self) -> float:
        return self._storage.now()

    def in_days(self, days: float) -> int:
        return int(self.now() + days * 86_400)
