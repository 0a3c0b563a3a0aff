"""The one way in which a correction changes. Every function works inside its caller's transaction."""

from collections.abc import Mapping, Sequence

from errata import limits
from errata.errors import Conflict, Invalid
from errata.language.normalise import question_id, same_answer
from errata.records.base import new_token
from errata.records.corrections import KIND, Content, Correction, Pointer, Status, Version, distinct_questions
from errata.records.provenance import Link, source_topic, text_id
from errata.records.review import ReviewItem
from errata.storage import counts
from errata.storage.currency import retire_text
from errata.storage.reader import Reader
from errata.storage.transactions import Transaction
from errata.storage.wordings import locate


def tidied(content: Content) -> Content:
    """Without repeats, and within the limits."""
    tidy = content.content()
    tidy.question_variants = distinct_questions(content.question_variants, without=[content.original_question])
    tidy.private_wordings = [wording for wording in tidy.wordings if not content.is_public(wording)]
    tidy.tags = list(dict.fromkeys(content.tags))
    if (tidy.valid_from or 0) >= (tidy.valid_until or float("inf")):
        raise Invalid("valid_until: must be later than valid_from.")
    for name, limit in (("question_variants", limits.VARIANTS), ("tags", limits.TAGS)):
        if (count := len(getattr(tidy, name))) > limit:
            raise Invalid(f"{name}: the correction would have {count}, and the limit is {limit}.")
    return tidy


def merged(current: Correction | None, offered: Content) -> Content:
    """Correcting a question again replaces the answer, and keeps whatever else it has that is not offered."""
    if not (current and current.version):
        return tidied(offered)
    result = offered.content()
    result.original_question = current.original_question
    result.question_variants = current.question_variants + offered.question_variants
    # Offering a wording again neither publishes it nor hides it.
    result.private_wordings = current.private_wordings + distinct_questions(
        offered.private_wordings, without=current.wordings
    )
    result.tags = current.tags + offered.tags
    result.context, result.valid_from = current.context, current.valid_from
    result.correct_answer_source = offered.correct_answer_source or current.correct_answer_source
    if not same_answer(offered.correct_answer, current.wrong_answer or ""):
        result.wrong_answer = offered.wrong_answer or current.wrong_answer
        result.wrong_answer_sources = offered.wrong_answer_sources or current.wrong_answer_sources
    return tidied(result)


def with_public_question(content: Content, question: str | None) -> Content:
    """A reviewer's wording for all askers to see: one of those that it has, or a new variant."""
    if question is None:
        return content
    changes = {
        "question_variants": [*content.question_variants, question],
        "private_wordings": distinct_questions(content.private_wordings, without=[question]),
    }
    return tidied(content.model_copy(update=changes))


def check_wordings_are_free(reader: Reader, space: str, own_id: str, content: Content) -> None:
    wordings = {question_id(wording): wording for wording in content.wordings}
    pointers = reader.get_all(Pointer, [Pointer.key_of(space, wording_id, content.slot) for wording_id in wordings])
    foreign = [pointer for pointer in pointers if pointer.correction_id != own_id]
    # Whoever takes a wording also writes its pointer, so a transaction need not watch the owners as well.
    owners = reader.unwatched()
    owners.load([Correction.key_of(space, pointer.correction_id) for pointer in foreign])
    for pointer in foreign:
        owner = owners.get(Correction, Correction.key_of(space, pointer.correction_id))
        if owner and owner.holds(pointer):
            wording, shown = wordings[pointer.wording_id], owner.public_wording()
            field = "original_question" if wording == content.original_question else "question_variants"
            taken = f'"{wording[:200]}"' if content.is_public(wording) else "an asker's message"
            raise Conflict(
                f"{field}: {taken} already belongs to correction {owner.id}"
                + (f' ("{shown[:200]}").' if shown else "."),
                code="wording_taken",
            )


def save_version(
    tx: Transaction,
    current: Correction | None,
    content: Content,
    author: str,
    *,
    status: Status = "live",
    counter_examples: Sequence[str] | None = None,
    renew: bool = False,
) -> Correction:
    """Store `content` as the next version, unless it changes nothing. A new answer starts a new life and ballot."""
    space, quoted, content = tx.space, content.typed_by, tidied(content)
    if counter_examples is None:
        counter_examples = current.counter_examples if current else []
    examples = distinct_questions(counter_examples, without=content.wordings)
    if len(examples) > limits.COUNTER_EXAMPLES:
        raise Invalid(f"counter_examples: the correction already has the limit of {limits.COUNTER_EXAMPLES}.")
    continues = current is not None and current.version > 0 and current.status == status
    if current and continues and not renew and (current.content(), current.counter_examples) == (content, examples):
        return current

    stamp = {"corrected_by": author, "corrected_at": space.now(), "status": status, "counter_examples": examples}
    if current:
        saved = current.model_copy(update=dict(content) | stamp, deep=True)
    else:
        identity = {"space": space.name, "id": locate(tx, space.name, content)[0]}
        saved = Correction.model_validate(dict(content) | stamp | identity)
    saved.version += 1
    saved.typed_by = typists(current, saved, quoted, author)
    new_answer = not (current and continues and same_answer(current.correct_answer, content.correct_answer))
    if new_answer:
        saved.correction_count, saved.answered_by = saved.correction_count + 1, author
        start_afresh(tx, saved)
        count_new_answer(tx, current, saved, 1)
    redated = current is not None and (current.valid_from, current.valid_until) != (saved.valid_from, saved.valid_until)
    if new_answer or renew or redated:
        full_life = saved.starts_at + space.settings.correction_ttl_days * counts.DAY
        saved.expires_at = int(max(full_life, saved.valid_until or 0))
        tx.count(counts.keep_uses(space, KIND, saved.id, saved.expires_at))
    tx.put(Version.model_validate(saved.model_dump()))
    put_correction(tx, current, saved)
    return saved


def typists(before: Correction | None, after: Content, quoted: Mapping[str, str], author: str) -> dict[str, str]:
    """A text stays with whoever typed it first. A new one is the author's, unless it is `quoted` from an asker."""
    earlier = dict.fromkeys(_private_texts(before), "") | before.typed_by if before and before.version else {}
    return {id: typist for id in _private_texts(after) if (typist := earlier.get(id, quoted.get(id, author)))}


def _private_texts(content: Content) -> list[str]:
    examples = content.counter_examples if isinstance(content, Correction) else []
    return [question_id(text) for text in (*content.private_wordings, *examples, content.wrong_answer) if text]


def put_correction(tx: Transaction, before: Correction | None, after: Correction) -> None:
    """Write a correction whose content or status changed, with all that leads to it."""
    space = tx.space.name
    if after.holds_its_wordings:
        check_wordings_are_free(tx, space, after.id, after)
        place = {"space": space, "slot": after.slot, "context": after.context, "expires_at": after.expires_at}
        for wording_id in map(question_id, after.wordings):
            tx.put(Pointer.model_validate(place | {"wording_id": wording_id, "correction_id": after.id}))
        for source in after.cited_sources:
            tx.put(Link(space=space, topic=source_topic(source), kind=KIND, id=after.id, expires_at=after.expires_at))
    _retire_texts(tx, before, after)
    tx.put(after)
    tx.schedule(KIND, after.id)
    count_coverage(tx, before, -1)
    count_coverage(tx, after, 1)


def _retire_texts(tx: Transaction, before: Correction | None, after: Correction) -> None:
    was_live = before is not None and before.status == "live"
    if before and was_live and (not after.in_force(tx.space.now()) or before.correct_answer != after.correct_answer):
        retire_copies(tx, before)
    wrong = after.wrong_answer if after.status == "live" else None
    known = before is not None and was_live and before.wrong_answer == wrong
    if wrong and not known and not same_answer(wrong, after.correct_answer):
        retire_text(tx, text_id(wrong))


def retire_copies(tx: Transaction, correction: Correction) -> None:
    """Wherever an app or the model has copied its text, the copy lasts only while the correction serves that text."""
    retire_text(tx, text_id(correction.correct_answer), unless_served_by=correction.id)


def count_new_answer(tx: Transaction, before: Correction | None, after: Correction, amount: int) -> None:
    """A correction is new once, and each wrong answer counts once against its sources."""
    if not (before and before.version):
        tx.count(counts.on_day_of(tx.space, after.corrected_at, {"new_corrections": amount}))
    elif (before.wrong_answer, before.wrong_answer_sources) == (after.wrong_answer, after.wrong_answer_sources):
        return
    tx.count(*counts.wrong_sources(tx.space, after.wrong_answer_sources, amount))


def count_coverage(tx: Transaction, correction: Correction | None, amount: int) -> None:
    if correction and correction.status == "live":
        tx.count(*counts.coverage(tx.space, correction, amount))


def start_afresh(tx: Transaction, correction: Correction) -> None:
    """The votes and doubts so far no longer apply."""
    correction.ballot, correction.feedback_score = new_token(), 0
    for item_id, kind in list(correction.reviews.items()):
        if kind in ("disputed", "stale"):
            close_review(tx, correction, item_id)


def close_review(tx: Transaction, correction: Correction, item_id: str) -> None:
    correction.reviews.pop(item_id, None)
    tx.delete(ReviewItem.key_of(correction.space, item_id))
