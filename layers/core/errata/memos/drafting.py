"""The memo that an answer would make, or why it makes none."""

import re
from typing import Literal

from errata.access.callers import Caller
from errata.answering.records import AnswerRecord
from errata.currency import stands
from errata.memos.extracting import extract, fingerprint
from errata.memos.records import Memo
from errata.memos.retiring import is_corrected
from errata.normalise import digest, normalise, question_id
from errata.provenance import Provenance
from errata.storage.records import new_token
from errata.storage.transactions import Transaction

Refusal = Literal["incomplete", "personal_data", "corrected"]
_THE_TEAM = re.compile(r"\b(?:our|we)\b", re.IGNORECASE)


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
    if is_corrected(space, tx, memo) or not stands(tx.unwatched(), space.name, made_from):
        return "corrected"
    return memo


def _answer_ids(tx: Transaction, answer: AnswerRecord) -> list[str]:
    """The earlier ids are the client's word, so only those of this space's answers are kept."""
    keys = [AnswerRecord.key_of(answer.space, id) for id in answer.earlier_answer_ids]
    return [*(earlier.id for earlier in tx.unwatched().get_all(AnswerRecord, keys)), answer.id]


def _is_personal(memo: Memo) -> bool:
    # The patterns take time to compile, and only an up-vote needs them.
    from errata.eligibility import has_personal_data
    from errata.eligibility.kinds import is_about_own_records

    if any(map(has_personal_data, [memo.prompt, *(f"{each.attributes} {each.text}" for each in memo.elements)])):
        return True
    # A query for "my orders" is a method, but a plain answer is the orders. What is "ours" is the team's to share.
    plain = memo.text_of("text")
    return bool(plain) and is_about_own_records(_THE_TEAM.sub("the", memo.prompt), plain)
