"""A request for an answer, the answer, and the record that is kept behind its `answer_id`."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from errata import limits
from errata.errors import Invalid
from errata.language.calls import is_plain
from errata.ports.models import Api, Json, Message
from errata.ports.store import Key
from errata.records.base import Model, Record
from errata.records.callers import CorrectionsMode
from errata.records.memos import RecalledMemo
from errata.records.provenance import Provenance, text_id

Source = Literal["correction", "cache", "model", "none"]
MatchKind = Literal["exact", "semantic", "judged"]
_PUBLIC_WORDING = "Null when the stored wording is what another asker typed, and no reviewer has given a public one."


class Transcript(Model):
    """What a later call to the Responses API needs, to go on from an answer."""

    input: list[Json] | None  # None if it was too large
    previous_id: str | None = None
    message: Json = {}  # the model's, beside the text that the record has
    upstream_id: str | None = None  # of a response that the upstream keeps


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
    guided_by: list[str] = []  # for a lookup, those that the app was shown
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
    asker: str | None = None
    person: str | None = None
    memo_scope: str = ""
    by_reviewer: bool = False
    transcript: Transcript | None = None

    @staticmethod
    def key_of(space: str, answer_id: str) -> Key:
        return Key(f"{space}#answer#{answer_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    @property
    def wording_by(self) -> str | None:
        """Who typed the question that it was matched to, or else its own."""
        return self.made_from.asker or self.asker

    @property
    def target_id(self) -> str:
        """What votes on this answer are counted under."""
        return self.correction_id or self.cache_entry_id or self.id

    @classmethod
    def upgraded(cls, fields: dict[str, Any]) -> dict[str, Any]:
        texts = [text_id(fields["answer"] or "")]
        return {"made_from": Provenance(made_at=fields["created_at"], texts=texts, sources=fields["sources"])}

    def keep(self, transcript: Transcript) -> None:
        """As much of it as fits in a record."""
        room = limits.RECORD_BYTES - len(self.model_dump_json().encode())
        sizes = (
            (len(json.dumps(it.model_dump())), it) for it in (transcript, transcript.model_copy(update={"input": None}))
        )
        self.transcript = next((it for size, it in sizes if size <= room), None)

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
    person: str | None = None
    question: str | None = None  # what the user really asked, when the message is a template
    corrections: CorrectionsMode = "auto"
    context: Mapping[str, str] = field(default_factory=dict)
    instead_of: str | None = None  # the id of an answer that did not help: the model answers, and is not cached
    counted: bool = True

    shared: bool = True  # whether the caller lets the answer reach others
    use_cache: bool = True
    scope: str | None = None  # an app's own name for what else shapes its answers
    cache_ttl: int | None = None
    max_age: int | None = None  # seconds, of a cached answer that will do

    call_model: bool = True
    judge: bool = False  # lets the judge be called, even if the model is not
    model: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)  # for the provider
    api: Api = "chat"
    stream: bool = False
    transcript: Transcript | None = None  # to be kept with the answer
    left: Future[None] = field(default_factory=Future)  # done once nobody waits for the answer

    @cached_property
    def is_plain(self) -> bool:
        return self.api == "chat" and is_plain(self.messages, self.parameters)

    @property
    def as_sent(self) -> object:
        """All that the upstream learns from the caller."""
        return self.messages, self.model, self.parameters, self.headers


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
    guided_by: list[str] = Field(default=[], description="The ids of the corrections that the model was given.")
    sources: list[str] = []
    memos: list[RecalledMemo] = Field(default=[], description="The memos that the model was shown.")
    shared: bool = Field(default=False, description="Whether the answer may reach other askers.")
    degraded: list[str] = []
    finish_reason: str | None = Field(
        default=None, description='For a model\'s answer; "length" means that it was cut off.'
    )
