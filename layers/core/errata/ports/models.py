"""Embedders, chat models and retrievers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, runtime_checkable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vector: TypeAlias = NDArray[np.float32]
else:
    Vector = Any  # a hash hit does not pay for importing numpy

Message: TypeAlias = Mapping[str, Any]  # in OpenAI's chat format


class Embedder(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def dimension(self) -> int: ...

    def embed(self, text: str) -> Vector:
        """A unit vector that depends on this text alone. A text that is too long is cut."""

    def reads_whole(self, text: str) -> bool:
        """False when the vector would miss part of the text: it is too long, or in an unknown script."""


class GistEmbedder(Protocol):
    """Made for memos, and always local. Its vectors never enter the index."""

    @property
    def name(self) -> str: ...

    def embed(self, text: str) -> Vector: ...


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
    deadline: float  # on time.monotonic(); retries included
    model: str | None = None  # None is the configured one
    parameters: Mapping[str, Any] = field(default_factory=dict)  # OpenAI's, passed through
    passages: Sequence[Passage] = ()  # already in the messages; here for a model that only quotes


@dataclass(frozen=True)
class ModelReply:
    text: str  # of the first choice; empty when it holds only tool calls
    finish_reason: str = "stop"  # in OpenAI's terms
    model: str = ""
    usage: Mapping[str, Any] = field(default_factory=dict)
    choices: Sequence[Mapping[str, Any]] = ()  # OpenAI's, when there is more to them than `text`
    sources: Sequence[str] | None = None  # None: every passage that it was given
    found: bool = True  # False when a quoting model had nothing to quote


class Model(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def generates(self) -> bool:
        """False for the stand-in that quotes passages: it costs nothing, and cannot rewrite or recall."""

    def complete(self, request: ModelRequest) -> ModelReply:
        """Raises UpstreamError."""
