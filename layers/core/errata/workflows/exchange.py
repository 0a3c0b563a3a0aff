"""Shapes the answer, and writes down what was said: its record, the answer to cache, and the counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

from errata import limits
from errata.language.eligibility import why_not_cacheable
from errata.language.messages import earlier_answer_ids, prompt_of
from errata.ports import Space
from errata.ports.counters import Counter
from errata.records.answers import Answer, Answered, AnswerRecord, Ask, Match, Related
from errata.records.base import new_token
from errata.records.cache import KIND as CACHE
from errata.records.cache import LatestAnswer, WaitingEntry, entry_id_of
from errata.records.callers import is_of_the_team
from errata.records.corrections import KIND as CORRECTION
from errata.records.corrections import Correction
from errata.records.memos import Reach
from errata.records.provenance import Provenance, text_id
from errata.storage import counts
from errata.storage.transactions import Transaction, transact
from errata.telemetry import count, degradable, reporting
from errata.workflows.generation import Generated
from errata.workflows.lookup import Found

# An answer made without these may be worse than the next one.
_SPOIL_AN_ANSWER = {"retriever", "recall"}


@dataclass
class Exchange:
    ask: Ask
    question: str | None
    scope: str
    reach: Reach
    asked_at: float  # before memory was read
    found: Found = field(default_factory=Found)
    generated: Generated | None = None
    near: Sequence[Correction] = ()

    @property
    def shared(self) -> bool:
        """Where an answer came from decides who may see it."""
        if not (generated := self.generated):
            return self.found.match is not None
        alone = self.question is not None and self.found.as_first_turn
        return self.ask.shared and self.ask.use_cache and alone and all(memo.shared for memo, _ in generated.memos)

    def provenance(self) -> Provenance:
        if not (generated := self.generated):
            return self.found.entry.made_from if self.found.entry else Provenance()
        made_from = Provenance(
            made_at=self.asked_at,
            texts=[text_id(generated.reply.text)],
            corrections={correction.id: text_id(correction.correct_answer) for correction in self.near},
            memos={memo.id: memo.edition for memo, _ in generated.memos},
            sources=[source[: limits.SOURCE_CHARS] for source in (*generated.sources, *generated.uncited)],
        )
        return reduce(Provenance.including, (memo.made_from for memo, _ in generated.memos), made_from)


def finish(space: Space, exchange: Exchange, people: Mapping[str, int] | None, *, durable: bool = True) -> Answered:
    """`people` is what the asker adds to the day's counts; None leaves the question uncounted."""
    with reporting() as report:
        answer = _answer(space, exchange)
        cacheable = _cacheable(space, exchange) and not _SPOIL_AN_ANSWER.intersection(report.degraded)
        increments = [] if people is None else _increments(space, exchange.found, answer, people, bool(report.degraded))
        with degradable("store"):
            transact(space, lambda tx: _write(tx, exchange, answer, cacheable), durable=durable)
        with degradable("statistics"):
            space.counters.add(increments)
        count("Questions")
        answer.degraded = list(report.degraded)
    return Answered(answer, exchange.generated.reply if exchange.generated else None)


def _answer(space: Space, exchange: Exchange) -> Answer:
    found = exchange.found
    answer = Answer(
        answer=None, source="none", answer_id=new_token(), question=exchange.question, shared=exchange.shared
    )
    answer.match = found.match and found.match.model_copy(update={"question": _shown_wording(exchange, found.match)})
    answer.related = [
        Related(
            correction_id=c.id, question=c.public_wording(), answer=c.correct_answer, confidence=round(j.confidence, 4)
        )
        for c, j in found.related
    ]
    if correction := found.correction:
        answer.answer, answer.source, answer.verified = correction.correct_answer, "correction", True
        answer.correction_id = correction.id
        answer.sources = [correction.correct_answer_source] if correction.correct_answer_source else []
    elif entry := found.entry:
        answer.answer, answer.source, answer.sources = entry.answer, "cache", entry.sources
        answer.cache_entry_id = entry.id
    else:
        answer.cache_entry_id = exchange.question and entry_id_of(space.name, exchange.scope, exchange.question)
        if generated := exchange.generated:
            answer.answer, answer.source, answer.sources = generated.reply.text, "model", generated.sources
            answer.finish_reason = generated.reply.finish_reason
            answer.memos = [recalled.shown() for recalled in generated.memos]
    return answer


def _shown_wording(exchange: Exchange, match: Match) -> str | None:
    """What one asker typed reaches no other."""
    correction = exchange.found.correction
    if match.kind == "exact" and not (correction and correction.is_public(match.question or "")):
        return exchange.question
    return correction.public_wording(match.question) if correction else None


def _cacheable(space: Space, exchange: Exchange) -> bool:
    if not (exchange.generated and exchange.question and space.settings.cache_enabled and exchange.ask.may_cache):
        return False
    return (
        _is_whole(exchange.generated)
        and exchange.shared
        and exchange.provenance().can_be_kept
        and why_not_cacheable(exchange.question, exchange.generated.reply.text) is None
    )


def _is_whole(generated: Generated) -> bool:
    reply = generated.reply
    fits = 0 < len(reply.text.strip()) <= len(reply.text) <= limits.ANSWER_CHARS
    return fits and reply.found and reply.finish_reason == "stop" and not generated.interrupted


def _write(tx: Transaction, exchange: Exchange, answer: Answer, cacheable: bool) -> None:
    space, correction, match = tx.space, exchange.found.correction, exchange.found.match
    generated, messages = exchange.generated, exchange.ask.messages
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
        first_answer_id=exchange.found.entry.answer_id if exchange.found.entry else None,
        made_from=exchange.provenance(),
        shared=answer.shared,
        person=exchange.reach.person,
        memo_scope=exchange.reach.scope,
        by_reviewer=is_of_the_team(exchange.ask.asker),
        sources=[source[: limits.SOURCE_CHARS] for source in answer.sources[: limits.SOURCES]],
        correction_id=answer.correction_id,
        cache_entry_id=answer.cache_entry_id,
        ballot=correction.ballot if correction else text_id(answer.answer or ""),
        cacheable=cacheable or answer.source == "cache",
        match_kind=match.kind if match else None,
        matched_question=match.question if match else None,
        confidence=match.confidence if match else None,
        prompt=prompt_of(messages) if generated and not exchange.question else None,
        earlier_answer_ids=earlier_answer_ids(messages),
        whole=not generated or _is_whole(generated),
    )
    tx.put(record)
    if answer.source != "model" or not (entry_id := answer.cache_entry_id):
        return
    tx.put(LatestAnswer(space=space.name, id=entry_id, answer_id=record.id, expires_at=record.expires_at))
    if cacheable:
        waiting = WaitingEntry(
            space=space.name,
            id=entry_id,
            scope=exchange.scope,
            question=record.question or "",
            answer=record.answer or "",
            answer_id=record.id,
            sources=record.sources,
            made_from=record.made_from,
            memo_scope=record.memo_scope,
            created_at=exchange.asked_at,
            expires_at=space.in_days(space.settings.cache_ttl_days),
        )
        tx.put(waiting)
        tx.schedule(CACHE, entry_id)


def _increments(space: Space, found: Found, answer: Answer, people: Mapping[str, int], degraded: bool) -> list[Counter]:
    increments = [counts.today(space, questions=1, degraded=int(degraded), **{answer.source: 1}, **people)]
    if found.match and found.match.kind == "judged":
        increments.append(counts.today(space, judged=1))
    if found.correction:
        increments.append(
            counts.one_use(space, CORRECTION, found.correction.id, found.correction.expires_at, ranked=True)
        )
    if found.entry:
        increments.append(counts.one_use(space, CACHE, found.entry.id, found.entry.expires_at))
    return increments
