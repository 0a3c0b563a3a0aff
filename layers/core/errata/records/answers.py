"""A request for an answer, the answer, and the record that is kept behind its `answer_id`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import Field

from errata.errors import Invalid
from errata.ports.models import Message, ModelReply
from errata.ports.store import Key
from errata.records.base import Model, Record
from errata.records.memos import RecalledMemo
from errata.records.provenance import Provenance, text_id

Source = Literal["correction", "cache", "model", "none"]
MatchKind = Literal["exact", "semantic", "judged"]
_PUBLIC_WORDING = "Null when the stored wording is what another asker typed, and no reviewer has given a public one."


class AnswerRecord(Record):
    id: str
    source: Source
    created_at: float
    question: str | None = None  # standing alone; None for a follow-up
    answer: str | None = None  # a hit stores none, only the next three fields; `get_answer` fills it in
    text_id: str = ""
    correction_version: int | None = None
    first_answer_id: str | None = None  # of the answer that was cached
    sources: list[str] = []
    correction_id: str | None = None
    cache_entry_id: str | None = None
    ballot: str = ""
    cacheable: bool = False
    match_kind: MatchKind | None = None
    matched_question: str | None = None
    confidence: float | None = None
    prompt: str | None = None  # the user's last turns, for the memo of a model's answer that has no `question`
    earlier_answer_ids: list[str] = []
    whole: bool = True  # False if the model was cut off, or had nothing to say
    made_from: Provenance = Provenance()
    shared: bool = False
    person: str | None = None
    memo_scope: str = ""
    by_reviewer: bool = False

    @staticmethod
    def key_of(space: str, answer_id: str) -> Key:
        return Key(f"{space}#answer#{answer_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    @property
    def target_id(self) -> str:
        """What votes on this answer are counted under."""
        return self.correction_id or self.cache_entry_id or self.id

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        texts = [text_id(fields["answer"] or "")]
        return {"made_from": Provenance(made_at=fields["created_at"], texts=texts, sources=fields["sources"])}

    def standalone_question(self) -> str:
        if self.question is None:
            raise Invalid(
                "answer_id: that question leaned on earlier turns or was too long; give one that stands alone."
            )
        return self.question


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
    judge: bool = False  # a lookup may call the judge

    @property
    def may_cache(self) -> bool:
        return self.use_cache and not self.instead_of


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
    question: str | None = Field(
        default=None, description="As memory saw it; null for a follow-up, which cannot stand alone."
    )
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
