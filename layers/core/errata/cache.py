"""The model's shared answers: stored by the indexer, steered by votes, and checked whenever they are read."""

from collections.abc import Callable, Sequence
from itertools import islice

from errata import limits
from errata.errors import NotFound
from errata.language.eligibility import repeats_what_only_one_said
from errata.language.keywords import Keywords
from errata.language.normalise import question_id, same_answer
from errata.matching.neighbours import as_candidate, cosines_by_wording, nearest_corrections, nearest_records
from errata.ports import Search, Space
from errata.ports.models import Embedder, Vector
from errata.ports.search import Assessment, Candidate, Index, Shelf
from errata.records.cache import KIND, CacheEntry, Suppression, WaitingEntry, cache_source
from errata.records.corrections import Correction, distinct_questions
from errata.records.provenance import Link, SourceChange, question_topic, source_topic
from errata.records.votes import Tally
from errata.storage.currency import follow, link_to_provenance, predates, retire_text_and_sweep, stands
from errata.storage.reader import Reader, Records, listed
from errata.storage.transactions import Transaction, transact
from errata.storage.wordings import applying
from errata.telemetry import degradable

_ASSESSED = 3
_SAME_MEANING = 0.65
_BRIEF_CHARS = 300
_NEAR = 0.5
_PARAPHRASES = 30


def get_entry(space: Space, entry_id: str) -> CacheEntry:
    if entry := Reader(space.store).get(CacheEntry, CacheEntry.key_of(space.name, entry_id)):
        return entry
    raise NotFound(f"No cached answer has the id {entry_id}.")


def list_entries(
    space: Space, after: str | None, limit: int, *, flagged: bool | None = None, text: str | None = None
) -> Records[CacheEntry]:
    words = Keywords(text)

    def keep(entry: CacheEntry) -> bool:
        return flagged in (None, entry.flagged) and words.occur_in(entry.question, entry.answer, *entry.sources)

    filtered = bool(words) or flagged is not None
    return listed(space.store, CacheEntry, f"{space.name}#cache", after, limit, keep if filtered else None)


def remove(space: Space, entry_id: str, when: Callable[[CacheEntry], bool] = lambda entry: True) -> bool:
    """Remove the entry, stored or waiting, if `when` holds for it. Returns whether there was one."""

    def work(tx: Transaction) -> bool:
        keys = [CacheEntry.key_of(space.name, entry_id), WaitingEntry.key_of(space.name, entry_id)]
        tx.load(keys)
        doomed = [key for key in keys if (entry := tx.get(CacheEntry, key)) and when(entry)]
        for key in doomed:
            tx.delete(key)
            tx.schedule(KIND, entry_id)
        return bool(doomed)

    return transact(space, work)


def delete(space: Space, entry_id: str) -> None:
    """The admin's word against an answer: its text is not cached or recalled again."""

    def work(tx: Transaction) -> None:
        keys = [CacheEntry.key_of(space.name, entry_id), WaitingEntry.key_of(space.name, entry_id)]
        if not (found := tx.get_all(CacheEntry, keys)):
            raise NotFound(f"No cached answer has the id {entry_id}.")
        retire_text_and_sweep(tx, found[0].ballot)
        tx.note("cache", entry_id, "deleted")
        for key in keys:
            tx.delete(key)
        tx.schedule(KIND, entry_id)

    transact(space, work)


def clear(space: Space, scope: str | None, after: str | None) -> tuple[int, str | None]:
    """It takes effect with the first call. Returns how many entries this one removed, and where to go on."""

    def outdate(tx: Transaction) -> None:
        topic, now = source_topic(cache_source(scope)), space.now()
        tx.put(SourceChange(space=space.name, topic=topic, noted_at=now, changed_at=now))
        tx.note("cache", scope or "all", "cleared")

    def is_cleared(entry: CacheEntry) -> bool:
        return scope in (None, entry.scope, entry.scope_name)

    if after is None:
        transact(space, outdate)
    page = listed(space.store, CacheEntry, f"{space.name}#cache", after, limits.BULK_ITEMS, is_cleared)
    return sum(remove(space, entry.id) for entry in page.items), page.after


def _within_reach(space: Space, index: Index, scope: str, vector: Vector) -> list[tuple[CacheEntry, dict[str, float]]]:
    """Entries inside the distance that their score earns, flagged ones included."""
    settings = space.settings
    shelf, widest = Shelf(space.name, KIND, scope), 1 - settings.trusted_distance
    found = []
    for entry, labels in nearest_records(space, index, shelf, vector, CacheEntry, CacheEntry.key_of, min_cosine=widest):
        trusted = entry.feedback_score >= settings.trusted_threshold
        cosines = cosines_by_wording([entry.question], labels)
        if cosines and (trusted or 1 - cosines[entry.question] <= settings.cache_distance):
            found.append((entry, cosines))
    return found


def is_servable(space: Space, entry: CacheEntry, near: Sequence[Correction]) -> bool:
    """`near` are the corrections near the question."""
    if entry.held or entry.flagged or predates(entry.made_from, near):
        return False
    return stands(Reader(space.store), space, entry.rests_on)


def _may_hold_passages(question: str) -> bool:
    """As a template or a pasted text does. Two can be all but equal, and differ in the one fact that counts."""
    return len(question) > _BRIEF_CHARS or any(mark in question for mark in ("\n", ": ", "："))


def _may_answer_other_words(entry: CacheEntry, question: str) -> bool:
    if _may_hold_passages(entry.question) or _may_hold_passages(question):
        return False
    reported_too_often = len(entry.counter_examples) >= limits.COUNTER_EXAMPLES
    return not (reported_too_often or repeats_what_only_one_said(entry.question, entry.answer, question))


def renders_its_question(embedder: Embedder, entry: CacheEntry) -> bool:
    """A translation or a proofread copy means what its question does. In doubt so does an answer: that costs a call."""
    return float(embedder.embed(entry.question) @ embedder.embed(entry.answer)) >= _SAME_MEANING


def by_meaning(
    space: Space, search: Search, scope: str, question: str, vector: Vector, corrections: Sequence[Correction]
) -> list[tuple[CacheEntry, Assessment]]:
    """Assesses the near entries that this asker may be given."""
    reached = _within_reach(space, search.index, scope, vector)
    fitting = (pair for pair in reached if _may_answer_other_words(pair[0], question))
    near = list(islice((pair for pair in fitting if is_servable(space, pair[0], corrections)), _ASSESSED))
    if not near:
        return []
    # A model words its answer anew each time, so two entries that both fit are not rivals: none is given its text.
    candidates = [Candidate(e.id, "", (e.question,), cosines, tuple(e.counter_examples)) for e, cosines in near]
    entries = {entry.id: entry for entry, _ in near}
    return [(entries[assessment.id], assessment) for assessment in search.cache_matcher.assess(question, candidates)]


def store_waiting_answer(space: Space, search: Search, entry_id: str) -> None:
    def work(tx: Transaction) -> None:
        waiting = tx.get(WaitingEntry, WaitingEntry.key_of(space.name, entry_id))
        if not waiting:
            return
        tx.delete(waiting.key())
        entry_key, suppression_key = CacheEntry.key_of(space.name, entry_id), Suppression.key_of(space.name, entry_id)
        tally_key = Tally.key_of(space.name, entry_id, waiting.ballot)
        tx.load([entry_key, suppression_key, tally_key])
        stored, tally = tx.get(CacheEntry, entry_key), tx.get(Tally, tally_key)
        if (tally and tally.flagged) or tx.get(Suppression, suppression_key):
            return
        near = _corrections_near(tx, search, waiting.question)
        if near is None or predates(waiting.made_from, near) or not stands(tx.unwatched(), space, waiting.rests_on):
            return
        if (
            stored
            and question_id(stored.question) == question_id(waiting.question)
            and is_servable(space, stored, near)
            and not (waiting.is_refresh and stored.created_at < waiting.created_at and stored.feedback_score <= 0)
        ):
            return
        entry = CacheEntry.model_validate(dict(waiting) | {"feedback_score": tally.score if tally else 0})
        tx.put(entry)
        topic = question_topic(question_id(entry.question))
        tx.put(Link(space=space.name, topic=topic, kind=KIND, id=entry.id, expires_at=entry.expires_at))
        link_to_provenance(tx, KIND, entry.id, entry.made_from, entry.expires_at)

    transact(space, work, durable=False)


def _corrections_near(tx: Transaction, search: Search, question: str) -> list[Correction] | None:
    """None if one of them answers the question in every context. The others count when the entry is read."""
    space, assessed = tx.space, []
    if space.settings.corrections_enabled:
        if applying(space, question, {}):
            return None
        with degradable("search"):
            assessed = nearest_corrections(space, search, question, search.embedder.embed(question), {})
    if any(assessment.outcome == "serve" for _, assessment in assessed):
        return None
    return [correction for correction, assessment in assessed if assessment.outcome == "related"]


def apply_tally(tx: Transaction, tally: Tally, *, voted_down: bool, cacheable: bool) -> None:
    """Bring the entry in line with its answer's tally. An entry that now holds another answer is left alone."""
    space, settings = tx.space, tx.space.settings
    entry = tx.get(CacheEntry, CacheEntry.key_of(space.name, tally.target_id))
    stored = entry is not None and entry.ballot == tally.ballot
    if voted_down and tally.score <= settings.flag_threshold:
        retire_text_and_sweep(tx, tally.ballot)
    if stored or cacheable:
        tally.flagged = tally.flagged or tally.score <= settings.flag_threshold
    if entry and stored:
        if tally.score <= settings.auto_delete_threshold:
            tally.deleted = True
            tx.delete(entry.key())
            tx.schedule(KIND, entry.id)
        else:
            entry.feedback_score, entry.flagged = tally.score, tally.flagged
            tx.put(entry)
    elif voted_down and settings.suppression_ttl:
        # The indexer watches the same keys, so either it sees this or this vote sees its entry.
        waiting = tx.get(WaitingEntry, WaitingEntry.key_of(space.name, tally.target_id))
        if waiting and waiting.ballot == tally.ballot:
            tx.delete(waiting.key())
            until = int(space.now()) + settings.suppression_ttl
            tx.put(Suppression(space=space.name, id=tally.target_id, expires_at=until))


def block_pairing(tx: Transaction, entry_id: str, question: str, asker: str) -> None:
    """This question no longer gets this entry. It needs no review: the worst outcome is a model call."""
    entry = tx.get(CacheEntry, CacheEntry.key_of(tx.space.name, entry_id))
    if entry and len(entry.counter_examples) < limits.COUNTER_EXAMPLES:
        entry.counter_examples = distinct_questions([*entry.counter_examples, question], without=[entry.question])
        entry.typed_by.setdefault(question_id(question), asker)
        tx.put(entry)


def retire_by_hash(space: Space, live: Correction) -> None:
    store = space.store
    for wording in live.wordings:
        for link in follow(store, question_topic(question_id(wording)), space.name):
            if link.kind == KIND:
                remove(space, link.id)


def retire_paraphrases(space: Space, search: Search, correction: Correction) -> None:
    """Those that the correction now answers, and those that may ask the same and gave the very answer it fixes."""
    near: dict[str, tuple[CacheEntry, dict[str, float]]] = {}
    shelf = Shelf(space.name, KIND)
    for wording in correction.wordings:
        vector = search.embedder.embed(wording)
        found = nearest_records(
            space, search.index, shelf, vector, CacheEntry, CacheEntry.key_of, min_cosine=_NEAR, entries=_PARAPHRASES
        )
        for entry, labels in found:
            for cosine in cosines_by_wording([entry.question], labels).values():
                near.setdefault(entry.id, (entry, {}))[1][wording] = cosine
    for entry, cosines in near.values():
        outcome = search.matcher.assess(entry.question, [as_candidate(correction, cosines)])[0].outcome
        if outcome == "serve" or (outcome == "related" and same_answer(entry.answer, correction.wrong_answer or "")):
            remove(space, entry.id)
