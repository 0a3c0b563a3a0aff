"""Embedders, chat models and retrievers."""

from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from errata.errors import UpstreamError

Vector: TypeAlias = NDArray[np.float32]
Message: TypeAlias = Mapping[str, Any]  # in OpenAI's chat format
Json: TypeAlias = dict[str, Any]
Api: TypeAlias = Literal["chat", "responses"]
Chunk: TypeAlias = Json  # of a streamed chat completion, in OpenAI's format; an empty one is a sign of life


class Embedder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def dimension(self) -> int: ...

    def embed(self, text: str) -> Vector:
        """A unit vector that depends on this text alone. A text that is too long is cut."""

    def reads_whole(self, text: str) -> bool:
        """False when the vector would miss part of the text: it is too long, or in an unknown script."""


@dataclass(frozen=True)
class Passage:
    source: str  # such as "pairing.md#2"
    text: str


class Retriever(Protocol):
    def retrieve(self, question: str) -> list[Passage]:
        """The few relevant passages, best first; none when nothing is relevant."""


@runtime_checkable
class WatchedRetriever(Retriever, Protocol):
    """One whose documents can change under it."""

    def refresh(self) -> None: ...

    def fingerprints(self) -> dict[str, str]:
        """A digest for each document, by name."""


@dataclass(frozen=True)
class ModelRequest:
    messages: Sequence[Message]
    deadline: float  # on time.monotonic(); retries included. It bounds each silence of a stream, not the whole
    model: str | None = None  # None is the configured one
    parameters: Mapping[str, Any] = field(default_factory=dict)  # OpenAI's, passed through
    passages: Sequence[Passage] = ()  # already in the messages; here for a model that only quotes
    headers: Mapping[str, str] = field(default_factory=dict)  # the caller's, for the provider
    api: Api = "chat"  # with "responses", `parameters` is the whole body of such a call
    cancelled: Future[None] = field(default_factory=Future)  # completing it, on any thread, breaks the call off


@dataclass(frozen=True)
class ModelReply:
    text: str  # of the first choice; empty when it holds only tool calls
    finish_reason: str = "stop"  # in OpenAI's terms
    model: str = ""
    usage: Mapping[str, Any] = field(default_factory=dict)
    choices: Sequence[Mapping[str, Any]] = ()  # OpenAI's, when there is more to them than `text`
    sources: Sequence[str] | None = None  # None: every passage that it was given
    found: bool = True  # False when a quoting model had nothing to quote
    fields: Mapping[str, Any] = field(default_factory=dict)  # the rest of the provider's reply, such as citations
    headers: Mapping[str, str] = field(default_factory=dict)  # the provider's own


@dataclass(frozen=True)
class ModelStream:
    headers: Mapping[str, str]
    chunks: Generator[Chunk, None, None]  # raises UpstreamError if it breaks off; closing it ends the call


@dataclass(frozen=True)
class RawReply:
    """As the provider sent it."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Refusal(UpstreamError):
    """The provider's own error: `original` is for the callers that speak its protocol."""

    original: RawReply


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def generates(self) -> bool:
        """False for the stand-in that quotes passages: it costs nothing, and cannot rewrite or recall."""

    def complete(self, request: ModelRequest) -> ModelReply:
        """Raises UpstreamError."""

    def stream(self, request: ModelRequest) -> ModelStream:
        """Returns once the provider has accepted the call. Raises UpstreamError."""

    def embeddings(self, request: ModelRequest) -> RawReply:
        """Passes an app's call on: `parameters` is its body. Raises UpstreamError."""
