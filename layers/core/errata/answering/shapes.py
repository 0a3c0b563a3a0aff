"""A request for an answer, and the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from errata.answering.records import MatchKind, Source
from errata.memos.shapes import RecalledMemo
from errata.ports.models import Message, ModelReply
from errata.storage.records import Model

_PUBLIC_WORDING = "Null when the stored wording is what another asker typed, and no reviewer has given a public one."


@dataclass(frozen=True)
class Ask:
    messages: Sequence[Message]
    asker: str
    use_cache: bool = True
    scope: str | None = None  # an app's own name for what else shapes its answers
    model: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    person: str | None = None
    shared: bool = True  # whether the caller lets the answer reach others
    instead_of: str | None = None  # the id of an answer that did not help: the model answers, and is not cached
    counted: bool = True

    @property
    def may_cache(self) -> bool:
        return self.use_cache and not self.instead_of


@dataclass(frozen=True)
class Asked:
    """A question that stands alone."""

    text: str
    in_doubt: bool = False  # it may yet lean on earlier turns: only a correction, which a person wrote, may answer it


class Match(Model):
    kind: MatchKind
    confidence: float
    question: str | None = Field(description=_PUBLIC_WORDING)


class Related(Model):
    correction_id: str
    question: str | None = Field(description=_PUBLIC_WORDING)
    answer: str
    confidence: float


class Answer(Model):
    answer: str | None
    source: Source
    verified: bool = False
    answer_id: str
    question: str | None = Field(default=None, description="As memory saw it: a follow-up is rewritten to stand alone.")
    correction_id: str | None = None
    cache_entry_id: str | None = None
    match: Match | None = None
    related: list[Related] = []
    sources: list[str] = []
    memos: list[RecalledMemo] = Field(default=[], description="The memos that the model was shown.")
    shared: bool = Field(default=False, description="Whether the answer may reach other askers.")
    degraded: list[str] = []
    finish_reason: str | None = Field(
        default=None, description='For a model\'s answer; "length" means that it was cut off.'
    )


@dataclass(frozen=True)
class Answered:
    answer: Answer
    reply: ModelReply | None = None  # when the model was called
