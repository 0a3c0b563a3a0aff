"""What the admin does to a correction directly."""

from collections.abc import Mapping, Sequence
from typing import Any

from errata.corrections.versions import close_review, count_coverage, retire_copies, save_version, with_public_question
from errata.errors import Conflict, Invalid, NotFound
from errata.language.keywords import Keywords, has_tag
from errata.language.normalise import question_id
from errata.ports import Space
from errata.records.corrections import KIND, Content, Correction, Status, Version, distinct_questions
from errata.storage.counts import uses_key
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import get_correction, with_wording
from errata.telemetry import degradable

_ENDING_SECONDS = 14 * 86_400


def edit(
    space: Space,
    correction_id: str,
    changes: Mapping[str, Any],
    *,
    version: int | None = None,
    renew: bool = False,
    keep_status: bool = False,
    public_question: str | None = None,
) -> Correction:
    """Replace the given fields. With `version`, only if nobody has changed the correction since."""

    def work(tx: Transaction) -> Correction:
        current = get_correction(tx, space.name, correction_id)
        if version is not None and version != current.version:
            raise Conflict(f"version: the correction is now at version {current.version}, not {version}.")
        content = with_public_question(Content.model_validate({**dict(current.content()), **changes}), public_question)
        if question_id(content.original_question) != question_id(current.original_question):
            raise Invalid("original_question: it gives the id, so only its spelling can change; add a variant instead.")
        # An admin who writes a new answer has reviewed it.
        reviewed = content.correct_answer != current.correct_answer and not keep_status
        status: Status = "live" if reviewed else current.status
        if status == "pending":
            raise Conflict("This correction is only proposed: approve it, or give it another correct_answer.")
        examples = changes.get("counter_examples")
        if both := next((each for each in examples or [] if content.wording_with_id(question_id(each))), None):
            raise Invalid(f'counter_examples: "{both[:200]}" is also a way to ask this question; it cannot be both.')
        return save_version(tx, current, content, space.actor.id, status=status, counter_examples=examples, renew=renew)

    return transact(space, work)


def retag(space: Space, correction_id: str, tags: Sequence[str], *, add: bool) -> Correction:
    current = get_correction(Reader(space.store), space.name, correction_id)
    changed = [*current.tags, *tags] if add else [tag for tag in current.tags if tag not in tags]
    return edit(space, correction_id, {"tags": changed}, version=current.version)


def revert(space: Space, correction_id: str, version: int | None) -> Correction:
    """Put an old version (by default the previous one) back in service, as a new version."""

    def work(tx: Transaction) -> Correction:
        current = get_correction(tx, space.name, correction_id)
        return restore_version(tx, current, current.version - 1 if version is None else version)

    return transact(space, work)


def restore_version(tx: Transaction, current: Correction, version: int, status: Status = "live") -> Correction:
    old = tx.get(Version, Version.key_of(current.space, current.id, version))
    if not old or version > current.version:
        raise NotFound(f"version: the correction has no {version if version > 0 else 'earlier version'}.")
    # Going back to an old answer publishes no wording, and hides none.
    old.private_wordings = current.private_wordings + distinct_questions(old.private_wordings, without=current.wordings)
    if question_id(old.original_question) != question_id(current.original_question):  # one of them was erased
        old.original_question = current.original_question
    return save_version(tx, current, old, tx.space.actor.id, status=status, counter_examples=old.counter_examples)


def delete(space: Space, correction_id: str) -> None:
    transact(space, lambda tx: remove(tx, get_correction(tx, space.name, correction_id)))
    forget_uses(space, [correction_id])


def remove(tx: Transaction, current: Correction) -> None:
    """The indexer then removes its vectors and its history."""
    for item_id in list(current.reviews):
        close_review(tx, current, item_id)
    if current.status == "live":
        retire_copies(tx, current)
    tx.delete(current.key())
    tx.schedule(KIND, current.id)
    count_coverage(tx, current, -1)


def forget_uses(space: Space, correction_ids: list[str]) -> None:
    with degradable("statistics"):
        space.counters.drop([uses_key(space, KIND, id) for id in correction_ids])


def history(space: Space, correction_id: str, after: str | None, limit: int) -> Records[Version]:
    """Newest first."""
    current = get_correction(Reader(space.store), space.name, correction_id)
    # Versions past the current one are left over from a deleted correction of the same question.
    after = after or Version.key_of(space.name, correction_id, current.version + 1).sort
    page = space.store.query(current.key().partition, prefix="version#", after=after, limit=limit, reverse=True)
    return Records.of(Version, page)


def siblings(space: Space, correction_id: str) -> list[Correction]:
    """All answers to its question, the most general first."""
    own = get_correction(Reader(space.store), space.name, correction_id)
    found = {each.id: each for each in [own, *with_wording(space, question_id(own.original_question))]}
    return sorted(found.values(), key=lambda each: (len(each.context), sorted(each.context.items()), each.starts_at))


def search(
    space: Space,
    after: str | None,
    limit: int,
    *,
    status: str | None = None,
    tag: str | None = None,
    text: str | None = None,
) -> Records[Correction]:
    """Most recently changed first. "pending" includes live corrections with a proposal that waits."""
    words = Keywords(text)

    def keep(each: Correction) -> bool:
        labels = [*each.tags, *each.cited_sources, *each.context.values()]
        return (
            (not status or _has_status(each, status, space.now()))
            and has_tag(each.tags, tag)
            and words.occur_in(*each.wordings, each.correct_answer, *labels)
        )

    filtered = status or tag or words
    return listed(space.store, Correction, f"{space.name}#corrections", after, limit, keep if filtered else None)


def _has_status(correction: Correction, status: str, now: float) -> bool:
    if status in ("scheduled", "ended"):
        return correction.status == "live" and correction.timing(now) == status
    if status == "ending":
        ends = filter(None, [correction.valid_until, correction.expires_at])
        return correction.in_force(now) and any(end < now + _ENDING_SECONDS for end in ends)
    waiting = set(correction.reviews.values())
    if status == "pending":
        return bool(waiting - {"disputed", "stale"})
    return correction.status == status or status in waiting
