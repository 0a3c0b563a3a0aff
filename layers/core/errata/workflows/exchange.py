"""One question and its answer: who may see it, what the asker is told, and what is written down."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Self

from errata import limits
from errata.language.calls import SAMPLING, about_the_asker, cache_scope, template_of
from errata.language.eligibility import why_not_cacheable
from errata.language.extras import Extras, extras_of, for_other_words, reply_with
from errata.language.messages import earlier_answer_ids, prompt_of
from errata.language.normalise import digest, question_id
from errata.memos.search import Scored
from errata.ports import Search, Space
from errata.ports.completions import clean_text
from errata.ports.models import Chunk, ModelReply
from errata.ports.store import Counter
from errata.records.answers import Answer, AnswerRecord, Ask, Match, Related, Transcript
from errata.records.base import new_token
from errata.records.cache import KIND as CACHE
from errata.records.cache import LatestAnswer, WaitingEntry, entry_id_of
from errata.records.callers import is_of_the_team
from errata.records.corrections import KIND as CORRECTION
from errata.records.corrections import Correction
from errata.records.memos import Reach
from errata.records.provenance import Provenance, text_id
from errata.settings import Settings
from errata.storage import counts
from errata.storage.transactions import Transaction, transact
from errata.telemetry import count, degradable, mark_degraded, reporting
from errata.workflows import demand
from errata.workflows.lookup import Found

_EXTRAS_BYTES = 100_000
_BROKEN_OFF = "broken_off"


@dataclass(frozen=True)
class Generated:
    reply: ModelReply
    sources: list[str]
    began_at: float  # before memory was read for it
    memos: Sequence[Scored] = ()
    interrupted: bool = False  # the model still wanted a memo when its rounds ran out
    uncited: Sequence[str] = ()  # stands for the documents that could yet change the answer
    lacking: Sequence[str] = ()  # parts that failed, and with which the answer might have been better
    rest: Sequence[Chunk] = ()  # what a stream has yet to send

    @classmethod
    def broken_off(cls, text: str, began_at: float) -> Self:
        return cls(ModelReply(clean_text(text), _BROKEN_OFF), [], began_at)

    @property
    def is_whole(self) -> bool:
        reply = self.reply
        fits = 0 < len(reply.text.strip()) <= len(reply.text) <= limits.ANSWER_CHARS
        return fits and reply.found and reply.finish_reason == "stop" and not self.interrupted

    @property
    def is_private(self) -> bool:
        """Which memos went into one that broke off is not known."""
        return self.reply.finish_reason == _BROKEN_OFF or not all(memo.shared for memo, _ in self.memos)


@dataclass
class Exchange:
    space: Space
    ask: Ask
    found: Found = field(default_factory=Found)
    guides: Sequence[Correction] = ()  # those that the model is given
    generated: Generated | None = None
    answer_id: str = field(default_factory=new_token)

    def __post_init__(self) -> None:
        self.asked_at = self.space.now()
        self.scope = scope_of(self.space.settings, self.ask)

    @cached_property
    def reach(self) -> Reach:
        return reach_of(self.space.settings, self.ask)

    @property
    def question(self) -> str | None:
        return self.found.question

    @property
    def entry_id(self) -> str | None:
        return entry_id_of(self.space.name, self.scope, self.question) if self.question else None

    @property
    def corrections_near(self) -> dict[str, str]:
        return {correction.id: text_id(correction.correct_answer) for correction in self.found.near}

    @property
    def uses_cache(self) -> bool:
        ask = self.ask
        return self.space.settings.cache_enabled and ask.use_cache and ask.is_plain and not ask.instead_of

    @property
    def is_public(self) -> bool:
        """Whether nothing in the request keeps the model's answer from others."""
        ask = self.ask
        return ask.shared and ask.use_cache and ask.is_plain and bool(self.question) and self.found.as_first_turn

    @property
    def may_share_a_call(self) -> bool:
        return self._may_cache("") and self.ask.max_age != 0

    def is_cacheable(self, generated: Generated) -> bool:
        is_sound = generated.is_whole and not (generated.is_private or generated.lacking)
        return (
            is_sound
            and self._may_cache(generated.reply.text)
            and self.provenance(generated).can_be_kept
            and len(json.dumps(self.extras(generated))) <= _EXTRAS_BYTES
        )

    def _may_cache(self, text: str) -> bool:
        is_wanted = self.uses_cache and self.is_public and self.ask.cache_ttl != 0
        return is_wanted and why_not_cacheable(self.question or "", text) is None

    def extras(self, generated: Generated) -> Extras:
        ask = self.ask
        return extras_of(generated.reply, [ask.headers, about_the_asker(ask.messages, ask.parameters)])

    def provenance(self, generated: Generated) -> Provenance:
        made_from = Provenance(
            made_at=generated.began_at,
            asker=self.ask.asker,
            blind=self.found.blind,
            texts=[text_id(generated.reply.text)],
            corrections=self.corrections_near,
            memos={memo.id: memo.edition for memo, _ in generated.memos},
            sources=[source[: limits.SOURCE_CHARS] for source in (*generated.sources, *generated.uncited)],
        )
        return reduce(Provenance.including, (memo.made_from for memo, _ in generated.memos), made_from)

    def reply_from_memory(self) -> ModelReply:
        entry, match = self.found.entry, self.found.match
        if not (entry and match):
            return ModelReply(self.found.correction.correct_answer if self.found.correction else "")
        is_exact = match.kind == "exact"
        extras = entry.extras if is_exact else for_other_words(entry.extras, entry.question, self.question or "")
        return reply_with(entry.answer, extras)

    def answer(self) -> Answer:
        """As far as it is known."""
        found = self.found
        answer = Answer(answer=None, source="none", answer_id=self.answer_id, question=self.question)
        answer.related = [
            Related(
                correction_id=correction.id,
                question=correction.public_wording(),
                answer=correction.correct_answer,
                confidence=round(verdict.confidence, 4),
            )
            for correction, verdict in found.related
        ]
        if found.match:
            answer.match, answer.shared = self._shown(found.match), True
        if correction := found.correction:
            answer.answer, answer.source, answer.verified = correction.correct_answer, "correction", True
            answer.correction_id = correction.id
            answer.sources = [correction.correct_answer_source] if correction.correct_answer_source else []
        elif entry := found.entry:
            answer.answer, answer.source, answer.sources = entry.answer, "cache", entry.sources
            answer.cache_entry_id, answer.guided_by = entry.id, entry.guided_by
        else:
            answer.source = "model" if self.generated or self.ask.call_model else "none"
            answer.cache_entry_id, answer.guided_by = self.entry_id, [correction.id for correction in self.guides]
        if generated := self.generated:
            answer.answer, answer.sources = generated.reply.text, generated.sources
            answer.finish_reason = generated.reply.finish_reason
            answer.memos = [recalled.shown() for recalled in generated.memos]
            answer.shared = self.is_public and not generated.is_private
        return answer

    def _shown(self, match: Match) -> Match:
        """What one asker typed reaches no other."""
        correction = self.found.correction
        wording = correction.public_wording(match.question) if correction else None
        if match.kind == "exact" and not (correction and correction.is_public(match.question or "")):
            wording = self.question
        return match.model_copy(update={"question": wording})


def scope_of(settings: Settings, ask: Ask) -> str:
    """Answers are shared only within one."""
    return _scope(settings, ask, ask.model or settings.model or settings.bedrock_model or "", ask.parameters)


def reach_of(settings: Settings, ask: Ask) -> Reach:
    """Memos keep to the scope of their answer, but outlast a change of the configured model or of how it samples."""
    model = "" if ask.model in (None, settings.model, settings.bedrock_model) else str(ask.model)
    parameters = {name: value for name, value in ask.parameters.items() if name not in SAMPLING}
    return Reach(_scope(settings, ask, model, parameters), ask.person, ask.context)


def _scope(settings: Settings, ask: Ask, model: str, parameters: Mapping[str, object]) -> str:
    parts = [cache_scope(model, ask.messages, parameters), settings.system_prompt or "", ask.scope or ""]
    more = [template_of(ask.messages, ask.question), dict(ask.context) or None, ask.corrections == "off" or None]
    if more != [None, None, None]:
        parts.append(json.dumps(more, sort_keys=True))
    return digest(*parts)[:32]


def finish(exchange: Exchange, search: Search, *, durable: bool = False) -> Answer:
    """Asking is not a write that anyone was promised, so as a rule this does not wait for the disk."""
    space, generated = exchange.space, exchange.generated
    with reporting() as report:
        answer = exchange.answer()
        for part in generated.lacking if generated else ():
            mark_degraded(part)
        record = _record(exchange, answer)
        increments = _increments(exchange, record, bool(report.degraded)) if exchange.ask.counted else []
        with degradable("store"):
            transact(space, lambda tx: _write(tx, exchange, record), durable=durable)
        if exchange.ask.counted or generated:
            demand.keep_wording(space, search, record, exchange.ask)
        with degradable("statistics"):
            space.counters.add(increments)
        count("Questions")
        answer.degraded = list(report.degraded)
    return answer


def _origin_of_the_match(found: Found) -> Provenance:
    if found.correction and found.match:
        return Provenance(asker=found.correction.typed_by.get(question_id(found.match.question or "")))
    return found.entry.made_from if found.entry else Provenance()


def _record(exchange: Exchange, answer: Answer) -> AnswerRecord:
    space, ask, generated = exchange.space, exchange.ask, exchange.generated
    correction, entry, match = exchange.found.correction, exchange.found.entry, exchange.found.match
    record = AnswerRecord(
        space=space.name,
        id=answer.answer_id,
        source=answer.source,
        created_at=space.now(),
        expires_at=space.in_days(space.settings.answer_ttl_days),
        question=exchange.question,
        answer=generated.reply.text[: limits.ANSWER_CHARS] if generated else None,
        text_id=text_id(answer.answer or ""),
        correction_version=correction.version if correction else None,
        first_answer_id=entry.answer_id if entry else None,
        made_from=exchange.provenance(generated) if generated else _origin_of_the_match(exchange.found),
        asker=ask.asker,
        shared=answer.shared,
        person=ask.person,
        memo_scope=exchange.reach.scope,
        by_reviewer=is_of_the_team(ask.asker),
        sources=[source[: limits.SOURCE_CHARS] for source in answer.sources[: limits.SOURCES]],
        correction_id=answer.correction_id,
        cache_entry_id=answer.cache_entry_id,
        guided_by=answer.guided_by or [related.correction_id for related in answer.related],
        ballot=correction.ballot if correction else text_id(answer.answer or ""),
        cacheable=exchange.is_cacheable(generated) if generated else bool(entry),
        match_kind=match.kind if match else None,
        matched_question=match.question if match else None,
        confidence=match.confidence if match else None,
        prompt=prompt_of(ask.messages) if generated and not exchange.question else None,
        earlier_answer_ids=earlier_answer_ids(ask.messages),
        whole=not generated or generated.is_whole,
    )
    if ask.transcript:
        record.keep(_with_reply(ask, ask.transcript, generated.reply) if generated else ask.transcript)
    return record


def _with_reply(ask: Ask, transcript: Transcript, reply: ModelReply) -> Transcript:
    message = dict(reply.choices[0]["message"]) if reply.choices else {"content": reply.text}
    if len(reply.text) <= limits.ANSWER_CHARS:  # then the record has it
        message.pop("content", None)
    upstream_id = reply.fields.get("response", {}).get("id") if ask.api == "responses" else None
    return transcript.model_copy(update={"message": message, "upstream_id": upstream_id})


def _write(tx: Transaction, exchange: Exchange, record: AnswerRecord) -> None:
    space, ask, generated = tx.space, exchange.ask, exchange.generated
    tx.put(record)
    if not (generated and (entry_id := record.cache_entry_id)):
        return
    tx.put(LatestAnswer(space=space.name, id=entry_id, answer_id=record.id, expires_at=record.expires_at))
    if record.cacheable:
        latest = space.in_days(space.settings.cache_ttl_days)
        waiting = WaitingEntry(
            space=space.name,
            id=entry_id,
            scope=exchange.scope,
            scope_name=ask.scope,
            question=record.question or "",
            answer=record.answer or "",
            answer_id=record.id,
            sources=record.sources,
            guided_by=[correction.id for correction in exchange.guides],
            extras=exchange.extras(generated),
            made_from=record.made_from,
            memo_scope=record.memo_scope,
            created_at=generated.began_at,
            expires_at=min(latest, math.ceil(space.now() + ask.cache_ttl)) if ask.cache_ttl else latest,
            is_refresh=ask.max_age is not None,
        )
        tx.put(waiting)
        tx.schedule(CACHE, entry_id)


def _increments(exchange: Exchange, answer: AnswerRecord, degraded: bool) -> list[Counter]:
    space, found = exchange.space, exchange.found
    people = counts.notice_person(space, exchange.ask.asker, "asked")
    increments = [counts.today(space, questions=1, degraded=int(degraded), **{answer.source: 1}, **people)]
    if found.match and found.match.kind == "judged":
        increments.append(counts.today(space, judged=1))
    if found.correction:
        increments.append(
            counts.one_use(space, CORRECTION, found.correction.id, found.correction.expires_at, ranked=True)
        )
    if found.entry:
        increments.append(counts.one_use(space, CACHE, found.entry.id, found.entry.expires_at))
    return increments + demand.ask_counts(space, answer)
