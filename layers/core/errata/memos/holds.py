"""What a vote does to a memo, in the vote's own transaction. A memo lives while an up-vote holds it."""

import re
from typing import Literal, NamedTuple

from errata.language.eligibility import is_about_own_records
from errata.language.normalise import digest, normalise, question_id
from errata.language.personal_data import has_personal_data
from errata.memos import life as changes
from errata.memos.content import extract, fingerprint
from errata.memos.life import is_corrected
from errata.records.answers import AnswerRecord
from errata.records.base import new_token
from errata.records.callers import Caller
from errata.records.memos import KIND, Hold, Memo, Status
from errata.records.provenance import Provenance
from errata.records.review import ReviewItem
from errata.storage.currency import link_to_provenance, stands
from errata.storage.transactions import Transaction

_ANSWER_IDS_KEPT = 50
_QUESTION_IDS_KEPT = 20
Refusal = Literal["incomplete", "personal_data", "corrected"]
_THE_TEAM = re.compile(r"\b(?:our|we)\b", re.IGNORECASE)


class MemoOutcome(NamedTuple):
    id: str | None = None
    status: Status | None = None
    refusal: Refusal | None = None


def follow_vote(tx: Transaction, caller: Caller, answer: AnswerRecord, *, up: bool) -> MemoOutcome:
    if answer.correction_id:
        return MemoOutcome()
    hold_id = Hold.id_of(answer.target_id, answer.ballot, caller.voter)
    hold = tx.get(Hold, Hold.key_of(answer.space, hold_id))
    if not up:
        return _release(tx, hold, caller) if hold else MemoOutcome()
    if not tx.space.settings.memos_enabled:
        return MemoOutcome()
    offered = draft(tx, answer, caller)
    if isinstance(offered, str):
        return MemoOutcome(refusal=offered)
    if hold is None:
        return _take_hold(tx, hold_id, caller, offered)
    # Repeating a vote does not bring back what the admin has removed.
    if memo := _held(tx, hold):
        _merge(tx, memo, offered)
        return MemoOutcome(memo.id, memo.status)
    return MemoOutcome(hold.memo_id, "cancelled")


def _take_hold(tx: Transaction, hold_id: str, caller: Caller, offered: Memo) -> MemoOutcome:
    waits = caller.needs_review(tx.space.settings)
    memo = tx.get(Memo, offered.key())
    if memo is None or memo.status == "cancelled" or not stands(tx.unwatched(), tx.space, memo.made_from):
        if memo:
            changes.erase(tx, memo)
        memo = offered.model_copy(update={"question_ids": [], "awaits_review": waits})
        changes.enqueue(tx, memo)
        link_to_provenance(tx, KIND, memo.id, memo.made_from, memo.expires_at)
    else:
        _rest_on(tx, memo, offered.made_from)
    memo.up_votes += 1
    _merge(tx, memo, offered)
    if memo.awaits_review and not waits:
        changes.approve(tx, memo)
    elif memo.awaits_review:
        item = _review_item(tx, memo)
        item.support(caller.voter)
        tx.put(item)
    tx.put(memo)
    tx.put(Hold(space=memo.space, id=hold_id, memo_id=memo.id, life=memo.life, expires_at=memo.expires_at))
    return MemoOutcome(memo.id, memo.status)


def _rest_on(tx: Transaction, memo: Memo, made_from: Provenance) -> None:
    """The same work came again, in an answer that knew of the corrections made since."""
    again = Provenance(texts=made_from.texts[:1], corrections=made_from.corrections)
    if (wider := memo.made_from.including(again)).can_be_kept:
        memo.made_from = wider
        link_to_provenance(tx, KIND, memo.id, again, memo.expires_at)


def _merge(tx: Transaction, memo: Memo, offered: Memo) -> None:
    answer_ids = list(dict.fromkeys(memo.answer_ids + offered.answer_ids))[:_ANSWER_IDS_KEPT]
    question_ids = list(dict.fromkeys(memo.question_ids + offered.question_ids))[:_QUESTION_IDS_KEPT]
    if (answer_ids, question_ids) != (memo.answer_ids, memo.question_ids):
        for wording_id in question_ids[len(memo.question_ids) :]:
            changes.link_to_question(tx, memo, wording_id)
        memo.answer_ids, memo.question_ids = answer_ids, question_ids
        tx.put(memo)


def _release(tx: Transaction, hold: Hold, caller: Caller) -> MemoOutcome:
    tx.delete(hold.key())
    memo = _held(tx, hold)
    if memo and memo.up_votes > 1:
        memo.up_votes -= 1
        tx.put(memo)
        if memo.awaits_review:
            item = _review_item(tx, memo)
            item.supporters = [person for person in item.supporters if person != caller.voter]
            tx.put(item)
        return MemoOutcome(memo.id, memo.status)
    if memo:
        changes.discard(tx, memo)
    return MemoOutcome(hold.memo_id, "cancelled")


def _held(tx: Transaction, hold: Hold) -> Memo | None:
    memo = tx.get(Memo, Memo.key_of(hold.space, hold.memo_id))
    return memo if memo and memo.life == hold.life and memo.status != "cancelled" else None


def _review_item(tx: Transaction, memo: Memo) -> ReviewItem:
    return tx.get(ReviewItem, changes.review_key(memo)) or ReviewItem(
        space=memo.space,
        id=changes.review_id(memo),
        kind="memo",
        target_id=memo.id,
        created_at=tx.space.now(),
        expires_at=memo.expires_at,
    )


def draft(tx: Transaction, answer: AnswerRecord, voter: Caller) -> Memo | Refusal:
    space = tx.space
    # A cached answer was written for the stored wording, so votes through any paraphrase meet in one memo.
    wordings = [wording for wording in (answer.matched_question, answer.question) if wording]
    prompt, elements = next(iter(wordings), answer.prompt), extract(answer.answer or "")
    life, owner = new_token(), None if answer.shared else answer.person
    made_from = answer.made_from.including(Provenance(texts=[life]))
    if not (prompt and elements and answer.whole and made_from.can_be_kept):
        return "incomplete"
    memo = Memo(
        space=space.name,
        id=digest(
            normalise(prompt), fingerprint(elements), answer.memo_scope, "" if answer.shared else owner or "nobody"
        )[:32],
        life=life,
        prompt=prompt,
        elements=elements,
        origin="cache" if answer.source == "cache" else "model",
        answer_ids=_answer_ids(tx, answer),
        question_ids=list(dict.fromkeys(map(question_id, wordings))),
        created_by=voter.id,
        made_from=made_from,
        shared=answer.shared,
        owner=owner,
        scope=answer.memo_scope or None,
        prompt_public=answer.by_reviewer and voter.reviews and prompt == answer.question,
        created_at=space.now(),
        expires_at=space.in_days(space.settings.memo_ttl_days),
    )
    if _is_personal(memo):
        return "personal_data"
    # The transaction watches the correction's keys, so either this vote sees it or its job sees this memo.
    if is_corrected(space, tx, memo, {}) or not stands(tx.unwatched(), space, made_from):
        return "corrected"
    return memo


def _answer_ids(tx: Transaction, answer: AnswerRecord) -> list[str]:
    """The earlier ids are the client's word, so only those of this space's answers are kept."""
    keys = [AnswerRecord.key_of(answer.space, id) for id in answer.earlier_answer_ids]
    return [*(earlier.id for earlier in tx.unwatched().get_all(AnswerRecord, keys)), answer.id]


def _is_personal(memo: Memo) -> bool:
    # The patterns take time to compile, and only an up-vote needs them.
    if any(map(has_personal_data, [memo.prompt, *(f"{each.attributes} {each.text}" for each in memo.elements)])):
        return True
    # A query for "my orders" is a method, but a plain answer is the orders. What is "ours" is the team's to share.
    plain = memo.text_of("text")
    return bool(plain) and is_about_own_records(_THE_TEAM.sub("the", memo.prompt), plain)
