"""Corrections that seem to ask the same thing, for the same askers, and answer it differently."""

from errata.corrections.edits import forget_uses, remove
from errata.corrections.versions import save_version
from errata.errors import Conflict, Invalid, NotFound
from errata.language.normalise import digest, question_id, same_answer
from errata.matching.neighbours import as_candidate, cosines_by_wording, nearest_records
from errata.ports import Search, Space
from errata.ports.search import Shelf
from errata.ports.store import Key, Listing
from errata.records.base import Record, in_time_order
from errata.records.corrections import KIND, Correction, Pointer, distinct_questions, pairs_of
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import get_correction

_NEAR = 0.6
_CHECKED = 3
_LIKELY = 0.5  # less than serving takes, since a person decides


class Contradiction(Record):
    id: str  # of the two corrections and their answers, so a new answer raises the doubt anew
    correction_ids: list[str]
    created_at: float
    dismissed: bool = False

    @staticmethod
    def key_of(space: str, id: str) -> Key:
        return Key(f"{space}#contradiction#{id}")

    @staticmethod
    def id_of(first: Correction, second: Correction) -> str:
        return digest(*sorted(digest(each.id, *each.correct_answer.split()) for each in (first, second)))[:32]

    def key(self) -> Key:
        return self.key_of(self.space, self.id)

    def listing(self) -> Listing | None:
        return (
            None if self.dismissed else Listing(f"{self.space}#contradictions", in_time_order(self.created_at, self.id))
        )


def note_rivals(space: Space, search: Search, correction: Correction) -> list[Correction]:
    """Find those that contradict it, and list them for review. Returns those that nobody has dismissed."""
    rivals = _rivals(space, search, correction)

    def work(tx: Transaction) -> list[Correction]:
        standing = []
        for rival in rivals:
            found = Contradiction(
                space=space.name,
                id=Contradiction.id_of(correction, rival),
                correction_ids=[correction.id, rival.id],
                created_at=space.now(),
                expires_at=correction.expires_at,
            )
            if not (known := tx.get(Contradiction, found.key())):
                tx.put(found)
            if not (known and known.dismissed):
                standing.append(rival)
        return standing

    return transact(space, work, durable=False)


def list_contradictions(space: Space, after: str | None, limit: int) -> Records[Contradiction]:
    """Newest first, without those that an edit has ended."""
    name = f"{space.name}#contradictions"
    return listed(space.store, Contradiction, name, after, limit, lambda each: bool(sides(space, each)))


def sides(space: Space, contradiction: Contradiction) -> list[Correction]:
    """The two corrections, or none if they no longer contradict each other."""
    keys = [Correction.key_of(space.name, id) for id in contradiction.correction_ids]
    match Reader(space.store).get_all(Correction, keys):
        case [first, second] if Contradiction.id_of(first, second) == contradiction.id and _clash(space, first, second):
            return [first, second]
    return []


def dismiss(space: Space, contradiction_id: str) -> None:
    def work(tx: Transaction) -> None:
        if not (found := tx.get(Contradiction, Contradiction.key_of(space.name, contradiction_id))):
            raise NotFound(f"No contradiction has the id {contradiction_id}.")
        tx.put(found.model_copy(update={"dismissed": True}))
        tx.note("correction", found.correction_ids[0], "told apart")

    transact(space, work)


def merge(space: Space, kept_id: str, other_id: str) -> Correction:
    """The kept one takes the other's wordings, tags and counter-examples, and the other is deleted."""
    if kept_id == other_id:
        raise Invalid("other_id: a correction cannot be merged with itself.")

    def work(tx: Transaction) -> Correction:
        kept, other = get_correction(tx, space.name, kept_id), get_correction(tx, space.name, other_id)
        if (kept.status, other.status) != ("live", "live") or pairs_of(kept.context) != pairs_of(other.context):
            raise Conflict("Only two corrections that are in service, and have the same context, can be merged.")
        content = kept.content()
        content.question_variants = kept.question_variants + other.wordings
        content.private_wordings = kept.private_wordings + distinct_questions(
            other.private_wordings, without=kept.wordings
        )
        content.tags, content.typed_by = kept.tags + other.tags, other.typed_by
        remove(tx, other)
        for wording in other.wordings if other.slot == kept.slot else []:
            tx.delete(Pointer.key_of(space.name, question_id(wording), other.slot))
        return save_version(
            tx, kept, content, space.actor.id, counter_examples=kept.counter_examples + other.counter_examples
        )

    merged = transact(space, work)
    forget_uses(space, [other_id])
    return merged


def _rivals(space: Space, search: Search, correction: Correction) -> list[Correction]:
    question, shelf = correction.original_question, Shelf(space.name, KIND)
    vector = search.embedder.embed(question)
    near = nearest_records(space, search.index, shelf, vector, Correction, Correction.key_of, min_cosine=_NEAR)
    clashing = [
        (other, as_candidate(other, cosines))
        for other, labels in near
        if _clash(space, correction, other) and (cosines := cosines_by_wording(other.wordings, labels))
    ]
    # One by one: side by side, the matcher would doubt each for the other's sake.
    assessed = [(other, search.matcher.assess(question, [candidate])[0]) for other, candidate in clashing[:_CHECKED]]
    likely = _LIKELY if space.settings.matcher == "verified" else search.matcher.threshold
    return [other for other, assessment in assessed if assessment.confidence >= likely]


def _clash(space: Space, first: Correction, second: Correction) -> bool:
    """A fix that is scheduled to take over from another answer to the very same question is no contradiction."""
    both = (first, second)
    start = max(space.now(), *(each.valid_from or 0 for each in both))
    return (
        all(each.in_force(start) for each in both)
        and pairs_of(first.context) == pairs_of(second.context)
        and not same_answer(first.correct_answer, second.correct_answer)
        and len(distinct_questions(each.original_question for each in both)) == len(both)
    )
