"""Finds a correction by its id or by the hash of a wording."""

from collections.abc import Iterable

from errata.errors import NotFound
from errata.language import format_1
from errata.language.normalise import digest, question_id, same_answer
from errata.ports import Space
from errata.records.corrections import GENERAL, Content, Context, Correction, Pointer, pairs_of
from errata.storage.reader import Reader, decode, walk_partition


def get_correction(reader: Reader, space: str, correction_id: str) -> Correction:
    if correction := reader.get(Correction, Correction.key_of(space, correction_id)):
        return correction
    raise NotFound(f"No correction has the id {correction_id}.")


def locate(reader: Reader, space: str, content: Content) -> tuple[str, Correction | None]:
    """The correction that has this question as its own in this slot, with its id; or else the id that a new one gets.

    That is a hash of the two, unless it is held by a correction of format 1, or by one that has moved to another slot.
    """
    own_id, slot = question_id(content.original_question), content.slot
    ids = [own_id, format_1.question_id(content.original_question)] if slot == GENERAL else [digest(own_id, slot)]
    pointer_key = Pointer.key_of(space, own_id, slot)
    reader.load([pointer_key, *(Correction.key_of(space, id) for id in ids)])
    free_id = ids[0]
    while reader.get(Correction, Correction.key_of(space, free_id)):
        free_id = digest(free_id, "second")
        ids.append(free_id)
    pointer = reader.get(Pointer, pointer_key)
    for id in [pointer.correction_id, *ids] if pointer else ids:
        correction = reader.get(Correction, Correction.key_of(space, id))
        if correction and (question_id(correction.original_question), correction.slot) == (own_id, slot):
            return id, correction
    return free_id, None


def with_wording(space: Space, wording_id: str, context: Context | None = None) -> list[Correction]:
    """The corrections that hold a wording, in every slot, or in those that the `context` falls under."""
    items = walk_partition(space.store, Pointer.key_of(space.name, wording_id).partition)
    pointers = (decode(Pointer, item) for item in items)
    fitting = [each for each in pointers if context is None or pairs_of(each.context) <= pairs_of(context)]
    keys = [Correction.key_of(space.name, each.correction_id) for each in fitting]
    found = {each.id: each for each in Reader(space.store).get_all(Correction, keys)}
    return [owner for each in fitting if (owner := found.get(each.correction_id)) and owner.holds(each)]


def applying(space: Space, wording: str, context: Context) -> list[Correction]:
    """The correction that answers these very words now. Several are a tie, which guides."""
    wording_id = question_id(wording)
    holders = with_wording(space, wording_id, context)
    if not holders and (stored_under := format_1.question_id(wording)) != wording_id:  # not migrated yet
        pointer = Reader(space.store).get(Pointer, Pointer.key_of(space.name, stored_under))
        old = pointer and Reader(space.store).get(Correction, Correction.key_of(space.name, pointer.correction_id))
        holders = [old] if old and old.slot == GENERAL and old.wording_with_id(wording_id) else []
    return _best_answers(space, wording_id, holders, context)


def by_hash(space: Space, wording_id: str, context: Context) -> list[Correction]:
    """As `applying`, for those who have kept only a wording's hash."""
    return _best_answers(space, wording_id, with_wording(space, wording_id, context), context)


def _best_answers(space: Space, wording_id: str, holders: list[Correction], context: Context) -> list[Correction]:
    """A variant stands for its question, which may have a more specific answer, or a later one."""
    questions = {question_id(each.original_question) for each in holders if each.status == "live"} - {wording_id}
    siblings = [each for id in sorted(questions) for each in with_wording(space, id, context)]
    return _most_specific(each for each in siblings + holders if each.in_force(space.now()))


def _most_specific(corrections: Iterable[Correction]) -> list[Correction]:
    by_start = sorted(corrections, key=lambda each: each.valid_from or 0)
    latest = {frozenset(pairs_of(each.context)): each for each in by_start}
    most = max(map(len, latest), default=0)
    best = [each for pairs, each in latest.items() if len(pairs) == most]
    return best[:1] if all(same_answer(each.correct_answer, best[0].correct_answer) for each in best) else best
