"""Picks the adapters that the settings ask for, each when it is first used."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from errata.flights import Flights
from errata.ports import Clock, Secrets
from errata.ports.models import Embedder, Model, Retriever
from errata.ports.search import Index
from errata.ports.store import Counters, Queue, Store
from errata.ports.team import IdentityProvider, WebhookSender
from errata.recent import RecentCounts, RecentReads
from errata.settings import Settings
from errata.wiring import aws, models

if TYPE_CHECKING:
    from errata.adapters.models.granite import Granite
    from errata.ports.search import Matcher
    from errata.wiring.local import Laptop

T = TypeVar("T")


class _Part(Generic[T]):
    """Like `functools.cached_property`, but two threads never build the same part twice."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build = build
        self._lock = threading.Lock()

    def __get__(self, wiring: Any, owner: type | None = None) -> T:
        name = self._build.__name__
        with self._lock:
            if name not in vars(wiring):
                vars(wiring)[name] = self._build(wiring)
        part: T = vars(wiring)[name]
        return part


class Wiring:
    def __init__(self, settings: Settings, clock: Clock = time.time) -> None:
        self.settings = settings
        self.recent = RecentReads(clock)
        self.counts = RecentCounts(clock)
        self.flights = Flights()
        self._clock = clock
        self._embedder_name, self._dimension = models.embedder_identity(settings)
        self.embedder_id = f"{self._embedder_name}/{self._dimension}"
        self._threads = ThreadPoolExecutor(32, "errata-io") if settings.backend == "aws" else None

    def now(self) -> float:
        return self._clock()

    def start(self, call: Callable[[], T]) -> Future[T]:
        if self._threads:
            return self._threads.submit(call)
        # SQLite answers sooner than a thread wakes.
        done: Future[T] = Future()
        try:
            done.set_result(call())
        except Exception as error:
            done.set_exception(error)
        return done

    def close(self) -> None:
        if self._threads:
            self._threads.shutdown()
        if laptop := vars(self).get("laptop"):
            laptop.close()

    @_Part
    def laptop(self) -> "Laptop | None":
        if self.settings.backend != "local":
            return None
        from errata.wiring.local import Laptop

        return Laptop(self.settings, self._clock, self.embedder_id, self._dimension)

    @_Part
    def store(self) -> Store:
        return self.laptop.store if self.laptop else aws.store(self.settings, self._clock)

    @_Part
    def counters(self) -> Counters:
        return self.laptop.counters if self.laptop else aws.counters(self.settings, self._clock)

    @_Part
    def index(self) -> Index:
        if self.laptop:
            return self.laptop.index
        return aws.index(self.settings, self._clock, self._embedder_name, self._dimension)

    @_Part
    def queue(self) -> Queue:
        return self.laptop.queue if self.laptop else aws.queue(self.settings)

    @_Part
    def secrets(self) -> Secrets:
        return self.laptop.secrets if self.laptop else aws.secrets(self.settings)

    @_Part
    def identity_provider(self) -> IdentityProvider | None:
        if not self.settings.oidc_issuer:
            return None
        from errata.adapters.oidc import OidcProvider

        secret = models.secret(self.settings.oidc_client_secret, self.settings.oidc_client_secret_secret)
        return OidcProvider(self.settings, secret)

    @_Part
    def webhook_sender(self) -> WebhookSender:
        from errata.adapters.webhook_sender import HttpWebhookSender

        return HttpWebhookSender(self.settings.webhook_allowed_networks)

    @_Part
    def embedder(self) -> Embedder:
        return models.embedder(self.settings, lambda: self.local_embedder)

    @_Part
    def model(self) -> Model:
        return models.model(self.settings)

    @_Part
    def judge_model(self) -> Model:
        name = self.settings.judge_model
        setting = "model" if self.settings.upstream_url else "bedrock_model"
        return models.model(self.settings.model_copy(update={setting: name})) if name else self.model

    @_Part
    def leaning(self) -> Callable[[str], float]:
        from errata.adapters.models.verifier import load_encoder
        from errata.matching.follow_ups import Leaning

        return Leaning(load_encoder(self.local_embedder))

    @_Part
    def retriever(self) -> Retriever | None:
        return models.retriever(self.settings, lambda: self.embedder)

    @_Part
    def match_threshold(self) -> float:
        if self.settings.matcher == "cosine":
            from errata.matching.cosine import DEFAULT_COSINE

            return self.settings.match_threshold or DEFAULT_COSINE
        from errata.matching import DEFAULT_THRESHOLD

        return self.settings.match_threshold or DEFAULT_THRESHOLD

    @_Part
    def matcher(self) -> "Matcher":
        if self.settings.matcher == "cosine":
            return self._cosine_matcher(self.match_threshold)
        from errata.adapters.models.verifier import load_verified_matcher

        return load_verified_matcher(self.local_embedder, self.match_threshold)

    @_Part
    def cache_matcher(self) -> "Matcher":
        if self.settings.matcher == "cosine":
            return self._cosine_matcher(1 - self.settings.trusted_distance)
        return self.matcher

    def _cosine_matcher(self, threshold: float) -> "Matcher":
        from errata.matching.cosine import CosineMatcher

        return CosineMatcher(self.embedder, threshold)

    @_Part
    def local_embedder(self) -> "Granite":
        from errata.adapters.models.granite import load_granite
        from errata.wiring.folders import models_dir

        return load_granite(models_dir(self.settings))
