"""What callers offer: corrections, variants and counter-examples. Each takes effect at once or waits for review."""

from typing import Literal, NamedTuple

from errata import limits
from errata.corrections.versions import (
    check_wordings_are_free,
    close_review,
    merged,
    save_version,
    tidied,
    typists,
    with_public_question,
)
from errata.errors import Forbidden, NotFound
from errata.language.normalise import normalise, question_id, same_answer
from errata.ports import Space
from errata.ports.store import MAX_WRITES
from errata.records.callers import Caller, is_of_the_team
from errata.records.corrections import GENERAL, Content, Correction, Pointer, distinct_questions, pairs_of
from errata.records.review import ReviewItem, ReviewKind
from errata.storage.counts import count_feedback
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import get_correction, locate, with_wording

Lesson = Literal["variant", "counter_example"]


class Submitted(NamedTuple):
    id: str
    status: Literal["live", "pending"]


def submit(
    space: Space, caller: Caller, offered: Content, public_question: str | None = None, takes_from: str | None = None
) -> Submitted:
    """`takes_from` is a correction that has the question as a variant, wrongly."""
    if not space.settings.corrections_enabled:
        raise Forbidden("Corrections are turned off (ERRATA_CORRECTIONS_ENABLED).", code="disabled")
    if public_question and not caller.reviews:
        raise Forbidden("public_question: only a reviewer may publish a wording.")

    offered = _in_place_of_todays(space, offered)

    def work(tx: Transaction) -> Submitted:
        correction_id, current = locate(tx, space.name, offered)
        content = merged(current, offered)
        affected = get_correction(tx, space.name, takes_from) if takes_from else current
        if not (caller.needs_review(space.settings) or _overrules_a_reviewer(tx, caller, affected, offered)):
            take_variant(tx, takes_from, offered, caller.id)
            publish(tx, current, offered, caller.id, public_question)
        elif not (current and current.status == "live" and current.content() == content):
            check_wordings_are_free(tx.unwatched(), space.name, takes_from or correction_id, content)
            proposal = tidied(offered).quoting(typists(None, offered, offered.typed_by, caller.id))
            _propose(tx, correction_id, current, proposal, caller.id, takes_from)
            return Submitted(correction_id, "pending")
        return Submitted(correction_id, "live")

    return transact(space.changed_by(caller.actor), work)


def _in_place_of_todays(space: Space, offered: Content) -> Content:
    """A fix with no dates of its own replaces the answer that is served today, and ends when that one would."""
    if offered.valid_from is not None:
        return offered
    own_id = question_id(offered.original_question)
    same = [
        each
        for each in with_wording(space, own_id, offered.context)
        if each.in_force(space.now())
        and (question_id(each.original_question), pairs_of(each.context)) == (own_id, pairs_of(offered.context))
    ]
    if not (served := max(same, key=lambda each: each.valid_from or 0, default=None)):
        return offered
    dates = {"valid_from": served.valid_from, "valid_until": offered.valid_until or served.valid_until}
    return offered.model_copy(update=dates)


def _overrules_a_reviewer(tx: Transaction, caller: Caller, current: Correction | None, offered: Content) -> bool:
    """The local page needs no token, so it may answer a question first but not undo what the admin decided."""
    if caller.reviews or tx.space.settings.moderation == "open":
        return False
    if not current:  # a context or a date of its own would put it in front of the question's other answers
        return offered.slot != GENERAL
    by_the_team = is_of_the_team(current.corrected_by) or is_of_the_team(current.answered_by)
    return by_the_team or current.status in ("rejected", "flagged")


def _lesson_waits(tx: Transaction, caller: Caller, current: Correction, question: str) -> bool:
    """The local page may take back what it taught itself, but not a reviewer's variant or counter-example."""
    is_settled = not distinct_questions([question], without=[*current.wordings, *current.counter_examples])
    undoes = is_settled and current.typed_by.get(question_id(question)) != caller.id
    return caller.needs_review(tx.space.settings) or (undoes and _overrules_a_reviewer(tx, caller, current, current))


def publish(
    tx: Transaction, current: Correction | None, offered: Content, author: str, public_question: str | None = None
) -> Correction:
    """Put an answer in service, and close the proposals that it fulfils."""
    content = with_public_question(merged(current, offered), public_question)
    saved = save_version(tx, current, content.quoting(offered.typed_by), author)
    for item in open_items(tx, saved, "correction"):
        # The largest correction leaves no room to close them all, and the rest do no harm by waiting.
        if item.content and _fulfils(saved, item.content) and len(tx.keys) < MAX_WRITES:
            close_review(tx, saved, item.id)
            tx.put(saved)
    return saved


def take_variant(tx: Transaction, owner_id: str | None, offered: Content, author: str) -> None:
    """Free a wording, so that it can have a correction of its own."""
    question = offered.original_question
    owner = tx.get(Correction, Correction.key_of(tx.space.name, owner_id)) if owner_id else None
    if owner and owner.has_variant(question):
        learn(tx, owner, "counter_example", question, author, asker=offered.typed_by.get(question_id(question)))
        tx.delete(Pointer.key_of(owner.space, question_id(question), owner.slot))


def same_question(space: Space, caller: Caller, correction_id: str, question: str, asker: str | None) -> Submitted:
    submitted = transact(
        space.changed_by(caller.actor), lambda tx: teach(tx, caller, correction_id, "variant", question, asker)
    )
    count_feedback(space, caller.id)
    return submitted


def take_back_variant(space: Space, caller: Caller, correction_id: str, question: str, asker: str | None) -> Submitted:
    """Undo `same_question`. Once a reviewer has accepted the variant, taking it back is a proposal too."""

    def work(tx: Transaction) -> Submitted:
        current = get_correction(tx, space.name, correction_id)
        item_id = ReviewItem.id_of("variant", current.id, normalise(question))
        if item := tx.get(ReviewItem, ReviewItem.key_of(space.name, item_id)):
            item.supporters = [person for person in item.supporters if person != caller.id]
            if item.supporters:
                tx.put(item)
            else:
                close_review(tx, current, item.id)
            tx.put(current)
        elif current.has_variant(question):
            if _lesson_waits(tx, caller, current, question):
                return teach(tx, caller, current.id, "counter_example", question, asker)
            save_version(tx, current, _without_variant(current, question), caller.id, status=current.status)
        return Submitted(current.id, "live")

    return transact(space.changed_by(caller.actor), work)


def teach(
    tx: Transaction, caller: Caller, correction_id: str, lesson: Lesson, question: str, asker: str | None = None
) -> Submitted:
    """`question`, which `asker` typed, is or is not another wording of this correction."""
    current = get_correction(tx, tx.space.name, correction_id)
    if current.status != "live":
        raise NotFound(f"Correction {correction_id} is not in service.")
    known = current.wordings if lesson == "variant" else current.counter_examples
    if normalise(question) in map(normalise, known):
        return Submitted(current.id, "live")
    if not _lesson_waits(tx, caller, current, question):
        learn(tx, current, lesson, question, caller.id, asker=asker)
        return Submitted(current.id, "live")
    if lesson == "variant":
        check_wordings_are_free(tx.unwatched(), tx.space.name, current.id, _with_variant(current, question))
    item = open_item(tx, current, lesson, normalise(question))
    item.text, item.asker = item.text or question, item.asker or asker
    item.support(caller.id)
    tx.put(item)
    tx.put(current)
    return Submitted(current.id, "pending")


def learn(
    tx: Transaction,
    current: Correction,
    lesson: Lesson,
    question: str,
    author: str,
    public_question: str | None = None,
    asker: str | None = None,
) -> Correction:
    quoted = {question_id(question): asker or author}
    if lesson == "variant":
        content = with_public_question(_with_variant(current, question), public_question)
        return save_version(tx, current, content.quoting(quoted), author, status=current.status)
    content, examples = _without_variant(current, question), [*current.counter_examples, question]
    return save_version(tx, current, content.quoting(quoted), author, status=current.status, counter_examples=examples)


def open_item(tx: Transaction, correction: Correction, kind: ReviewKind, detail: str = "") -> ReviewItem:
    """The item that is in the queue, or a new one. The caller puts both it and the correction.

    A correction lists only so many. Further ones wait in the queue alone, so a flood keeps no real proposal out.
    """
    item_id = ReviewItem.id_of(kind, correction.id, detail)
    if kind in ("disputed", "stale") or len(correction.reviews) < limits.PROPOSALS:
        correction.reviews[item_id] = kind
    if item := tx.get(ReviewItem, ReviewItem.key_of(correction.space, item_id)):
        return item
    return ReviewItem(
        space=correction.space,
        id=item_id,
        kind=kind,
        target_id=correction.id,
        created_at=tx.space.now(),
        expires_at=tx.space.in_days(tx.space.settings.correction_ttl_days),
    )


def open_items(tx: Transaction, correction: Correction, kind: ReviewKind) -> list[ReviewItem]:
    # Every change to an item also writes its correction, which the transaction watches.
    keys = [ReviewItem.key_of(correction.space, id) for id, other in correction.reviews.items() if other == kind]
    return tx.unwatched().get_all(ReviewItem, keys)


def show_proposal(correction: Correction, item: ReviewItem) -> Correction:
    """Until it first goes live, a correction shows the proposal that a plain approval would publish."""
    if correction.version or not item.content:
        return correction
    shown = {"status": "pending", "corrected_by": item.supporters[0], "corrected_at": item.created_at}
    return correction.model_copy(update=dict(item.content) | shown)


def _propose(
    tx: Transaction,
    correction_id: str,
    current: Correction | None,
    offered: Content,
    author: str,
    takes_from: str | None,
) -> None:
    space = tx.space
    current = current or Correction(
        **dict(offered),
        space=space.name,
        id=correction_id,
        status="pending",
        corrected_by=author,
        corrected_at=space.now(),
    )
    # The id covers all that would go live, so nobody can alter a proposal after the admin has read it.
    detail = offered.model_dump_json(
        exclude={"original_question", "wrong_answer", "wrong_answer_sources", "private_wordings", "typed_by"}
    )
    own_id = ReviewItem.id_of("correction", current.id, detail)
    waiting, agreeing = {}, []
    for other in open_items(tx, current, "correction"):
        if other.supporters == [author] and other.id != own_id:
            close_review(tx, current, other.id)
            continue
        if other.content and same_answer(other.content.correct_answer, offered.correct_answer):
            agreeing += other.supporters
            other.support(author)
            tx.put(other)
        waiting[other.id] = other
    item = waiting.get(own_id) or open_item(tx, current, "correction", detail)
    if not item.content:
        item.content, item.takes_from = offered, takes_from
    item.support(author, *agreeing)
    tx.put(item)
    if not current.version:
        current.expires_at = space.in_days(space.settings.correction_ttl_days)
    tx.put(show_proposal(current, next(iter(waiting.values()), item)))


def _with_variant(correction: Correction, question: str) -> Content:
    """The variant is what an asker typed."""
    return merged(
        correction,
        correction.content().model_copy(update={"question_variants": [question], "private_wordings": [question]}),
    )


def _without_variant(correction: Correction, question: str) -> Content:
    variants = distinct_questions(correction.question_variants, without=[question])
    return correction.content().model_copy(update={"question_variants": variants})


def _fulfils(correction: Correction, proposed: Content) -> bool:
    return (
        same_answer(correction.correct_answer, proposed.correct_answer)
        and set(map(normalise, proposed.wordings)) <= set(map(normalise, correction.wordings))
        and proposed.valid_until in (None, correction.valid_until)
        and set(proposed.tags) <= set(correction.tags)
        and proposed.correct_answer_source in (None, correction.correct_answer_source)
    )
