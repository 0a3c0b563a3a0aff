"""Erases an end user: what they typed, what they were told, and their name.

Every record that holds an asker's words says whose they are. So each is judged alone, by `without_user`, and a restore
can put an older backup through the same rule.
"""

import json
import re
import time
from collections.abc import Callable, Collection, Mapping
from functools import partial

from errata.corrections.versions import close_review
from errata.errors import NotFound
from errata.language.normalise import question_id
from errata.language.personal_data import has_personal_data
from errata.memos import life
from errata.ports import Space
from errata.ports.store import Item, Key, Store
from errata.records.answers import AnswerRecord
from errata.records.audit import AuditEntry
from errata.records.base import Record
from errata.records.cache import KIND as CACHE
from errata.records.cache import CacheEntry
from errata.records.callers import AppKey, Person
from errata.records.corrections import KIND as CORRECTION
from errata.records.corrections import Content, Correction, Version
from errata.records.erasures import ERASED, ERASURE_JOB, ERASURES, Erasure, erasure_id
from errata.records.memos import Memo
from errata.records.provenance import SourceChange
from errata.records.review import ReviewItem
from errata.records.verdicts import JUDGE_PREFIX
from errata.records.webhooks import Webhook
from errata.storage.counts import forget_person
from errata.storage.kinds import record_of
from errata.storage.reader import Reader, decode, walk_partition
from errata.storage.transactions import Transaction, transact

# An end user's id, as a whole JSON string or at the end of a private memo's owner.
_USER_ID = re.compile(r'["/](user:(?:[^"\\]|\\.){1,1200}+)"')
_PAGE_ITEMS = 500
_WALKS = 2  # the second finds what a job or a request in flight wrote behind the first
_REQUEST_SECONDS, _JOB_SECONDS = 15, 5
_LISTED = 100
_NO_QUESTION = "(erased question {})"  # no two live corrections may have one wording


def erase(space: Space, user: str) -> Erasure:
    """The queue finishes what the request has no time for."""
    id = erasure_id(f"user:{user}")

    def begin(tx: Transaction) -> None:
        earlier = tx.get(Erasure, Erasure.key_of(space.name, id))
        if not earlier or earlier.finished_at:
            tx.put(Erasure(space=space.name, id=id, actor=space.actor))
            tx.note("user", id, "erased")
            tx.schedule(ERASURE_JOB, id)

    transact(space, begin)
    forget_person(space, id)
    return _walk(space, id, _REQUEST_SECONDS)


def go_on(space: Space, id: str) -> None:
    if not _walk(space, id, _JOB_SECONDS).finished_at:
        transact(space, lambda tx: tx.schedule(ERASURE_JOB, id))


def progress(space: Space, id: str) -> Erasure:
    if erasure := Reader(space.store).get(Erasure, Erasure.key_of(space.name, id)):
        return erasure
    raise NotFound(f"No erasure has the id {id}.")


def all_erasures(store: Store) -> list[Erasure]:
    return [decode(Erasure, item) for item in walk_partition(store, ERASURES)]


def users_named(item: Item, erased: Callable[[str, str], bool]) -> set[str]:
    """The erased users that an item names. `erased` takes a space and an erasure's id."""
    ids = {json.loads(f'"{id}"') for id in _USER_ID.findall(item.body)}
    return {id for id in ids if erased(json.loads(item.body)["space"], erasure_id(id))}


def without_user(record: Record | None, users: Collection[str]) -> Record | None:
    """What stays of a record that names one of these users. Of a kind with no rule here, nothing does."""
    record = record and record.model_copy(deep=True)
    match record:
        case AnswerRecord() if record.asker not in users:
            if record.made_from.asker in users:
                record.matched_question, record.made_from.asker = None, None
        case CacheEntry() if record.made_from.asker not in users:
            _drop_counter_examples(record, users)
        case Memo() if record.prompt_public or not _is_theirs(record, users):
            record.created_by = _name(record.created_by, users)
            record.made_from.asker = record.made_from.asker and _name(record.made_from.asker, users)
            record.owner = None if _owner(record) in users else record.owner
        case Correction() | Version() if record.version or record.corrected_by not in users:
            _drop_counter_examples(record, users)
            _drop_private_texts(record, users, keep_a_question=isinstance(record, Correction))
            record.corrected_by = _name(record.corrected_by, users)
            if isinstance(record, Correction):
                record.answered_by = _name(record.answered_by, users)
        case ReviewItem():
            return _review_item_without(record, users)
        case AuditEntry():
            record.actor = _name(record.actor, users)
        case AppKey() | Person() | Webhook() | SourceChange():  # an admin's text that only looks like an id
            pass
        case _:
            return None
    return record


def _name(caller_id: str, users: Collection[str]) -> str:
    return ERASED if caller_id in users else caller_id


def _owner(memo: Memo) -> str:
    return (memo.owner or "").partition("/")[2]


def _is_theirs(memo: Memo, users: Collection[str]) -> bool:
    """Format 1 did not record the asker; there it is whoever voted the answer up."""
    return (memo.made_from.asker or memo.created_by) in users or _owner(memo) in users


def _typed(typed_by: Mapping[str, str], text: str | None, users: Collection[str]) -> bool:
    return text is not None and typed_by.get(question_id(text)) in (*users, ERASED)


def _drop_counter_examples(record: CacheEntry | Correction | Version, users: Collection[str]) -> None:
    record.counter_examples = [text for text in record.counter_examples if not _typed(record.typed_by, text, users)]
    if isinstance(record, CacheEntry):
        record.typed_by = {id: typist for id, typist in record.typed_by.items() if typist not in users}


def _drop_private_texts(content: Content, users: Collection[str], *, keep_a_question: bool) -> None:
    """A correction whose only question is theirs keeps it, so that the fix still arrives, unless it identifies them."""
    theirs = [text for text in content.private_wordings if _typed(content.typed_by, text, users)]
    if _typed(content.typed_by, content.wrong_answer, users):
        content.wrong_answer = None
    content.typed_by = {id: typist for id, typist in content.typed_by.items() if typist not in (*users, ERASED)}
    content.private_wordings = [text for text in content.private_wordings if text not in theirs]
    if not (wordings := [text for text in content.wordings if text not in theirs]):
        question = content.original_question
        if users and (not keep_a_question or _identifies(question, users)):
            question = _NO_QUESTION.format(question_id(question)[:8])
        wordings, content.private_wordings = [question], [question]
        content.typed_by[question_id(question)] = ERASED
    content.original_question, *content.question_variants = wordings


def _identifies(text: str, users: Collection[str]) -> bool:
    names = (re.escape(user.removeprefix("user:")) for user in users)
    return has_personal_data(text) or any(re.search(rf"(?<!\w){name}(?!\w)", text, re.IGNORECASE) for name in names)


def _review_item_without(item: ReviewItem, users: Collection[str]) -> ReviewItem | None:
    others = [person for person in item.supporters if person not in users]
    if item.kind in ("disputed", "memo"):  # their vote still counts
        item.supporters, item.text = [_name(person, users) for person in item.supporters], None
        return item
    if item.asker in users:  # unless another end user typed the same
        item.asker, others = None, [person for person in others if person.startswith(("user:", "visitor:"))]
    if item.content:
        _drop_private_texts(item.content, users, keep_a_question=True)
    item.supporters = others
    return item if others else None


def _walk(space: Space, id: str, seconds: float) -> Erasure:
    give_up = time.monotonic() + seconds
    while not (state := progress(space, id)).finished_at and time.monotonic() < give_up:
        page = space.store.scan(after=state.after, limit=_PAGE_ITEMS)
        for item in page.items:
            if _concerns(item, state):
                transact(space.changed_by(state.actor), partial(_clean, key=item.key, erasure=state))
        transact(space, partial(_advance, seen=state, after=page.after))
    if state.finished_at:
        space.store.purge_expired()
    return state


def _users_in(item: Item, erasure: Erasure) -> set[str]:
    return users_named(item, lambda space, id: (space, id) == (erasure.space, erasure.id))


def _concerns(item: Item, erasure: Erasure) -> bool:
    if item.key.partition.startswith(JUDGE_PREFIX):
        # A case that waits for the judge does not name its asker, and dropping it costs only one more call.
        hearing = json.loads(item.body)
        return bool(hearing.get("case")) and hearing["space"] == erasure.space
    # A question that an earlier erasure had to leave goes once the correction has another.
    left_over = f':"{ERASED}"' in item.body and item.key.partition.startswith(f"{erasure.space}#{CORRECTION}#")
    return left_over or bool(_users_in(item, erasure))


def _clean(tx: Transaction, key: Key, erasure: Erasure) -> None:
    if not ((item := tx.item(key)) and _concerns(item, erasure)):
        return
    record = record_of(item)
    stays = without_user(record, _users_in(item, erasure))
    if stays and stays == record:
        return
    if stays:
        tx.put(stays)
    else:
        tx.delete(key)
    match record:
        case Correction():
            tx.schedule(CORRECTION, record.id)
        case CacheEntry():
            tx.schedule(CACHE, record.id)
        case Memo() if not stays:
            life.erase(tx, record)
        case ReviewItem() if not stays:
            if correction := tx.get(Correction, Correction.key_of(record.space, record.target_id)):
                close_review(tx, correction, record.id)
                tx.put(correction)
    _count(tx, tx.get(Erasure, erasure.key()) or erasure, stays)


def _count(tx: Transaction, erasure: Erasure, stays: Record | None) -> None:
    erasure.removed += stays is None
    erasure.anonymised += stays is not None
    if isinstance(stays, Correction) and ERASED in stays.typed_by.values():
        erasure.to_reword = [*erasure.to_reword, stays.id][:_LISTED]
    tx.put(erasure)


def _advance(tx: Transaction, seen: Erasure, after: str | None) -> None:
    """Unless the queue, which may walk beside the request, has come further."""
    state = tx.get(Erasure, seen.key())
    if state and (state.after, state.walks) == (seen.after, seen.walks):
        state.after, state.walks = after, state.walks + (after is None)
        state.finished_at = tx.space.now() if state.walks == _WALKS else None
        tx.put(state)
