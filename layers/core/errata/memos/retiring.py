"""A correction retires the memos that answer its question otherwise, whichever of the two came first."""

from errata.corrections import finding as corrections
from errata.corrections.records import Correction
from errata.currency import predates, stands
from errata.matching.decision import Judgement, Outcome
from errata.memos.changes import discard
from errata.memos.extracting import extract, fingerprint
from errata.memos.records import KIND, Memo
from errata.neighbours import nearest_records
from errata.normalise import question_id
from errata.ports import Space
from errata.ports.index import Shelf
from errata.storage.links import follow, question_topic
from errata.storage.records import Reader
from errata.storage.transactions import Transaction, transact
from errata.telemetry import degradable

# A memo's vector is only in part its prompt's, so it lies further from a paraphrase than a cached answer's does.
_NEAR = 0.4
_CLOSE = 0.65
_PARAPHRASES = 30


def is_corrected(space: Space, reader: Reader, memo: Memo) -> bool:
    """By hash: from the store alone."""
    if not space.settings.corrections_enabled:
        return False
    reader.load([key for wording_id in memo.question_ids for key in corrections.hash_keys(space, wording_id)])
    found = (corrections.by_hash(space, reader, wording_id) for wording_id in memo.question_ids)
    return any(_overrules(exact[0], memo, "serve") for exact in found if exact)


def is_current(space: Space, reader: Reader, memo: Memo) -> bool:
    """Asked on every recall: a correction counts from the moment that it is made, whatever its job has found."""
    if not stands(reader, space.name, memo.made_from) or is_corrected(space, reader, memo):
        return False
    judged = []
    with degradable("embedder"):
        judged = _judged(space, memo)
    # A memo lives for long, and is only an example: unlike a cached answer, it outlasts what is loosely related.
    close = [each for each, how in judged if how.outcome == "related" and how.cosine >= _CLOSE]
    overruled = any(_overrules(correction, memo, how.outcome) for correction, how in judged)
    return not (overruled or predates(memo.made_from, close))


def is_corrected_in_other_words(space: Space, memo: Memo) -> bool:
    return any(_overrules(correction, memo, judgement.outcome) for correction, judgement in _judged(space, memo))


def _judged(space: Space, memo: Memo) -> list[tuple[Correction, Judgement]]:
    if not space.settings.corrections_enabled:
        return []
    return corrections.by_meaning(space, memo.prompt, space.ports.embedder.embed(memo.prompt))


def retire_by_hash(space: Space, correction: Correction) -> None:
    for wording_id in map(question_id, correction.wordings):
        for link in follow(space.ports.store, question_topic(wording_id), space.name):
            memo = Reader(space.ports.store).get(Memo, Memo.key_of(space.name, link.id)) if link.kind == KIND else None
            if memo and wording_id in memo.question_ids and _overrules(correction, memo, "serve"):
                retire(space, memo)


def retire_paraphrases(space: Space, correction: Correction) -> None:
    embed, shelf = space.ports.embedder.embed, Shelf(space.name, KIND)
    vectors = {wording: embed(wording) for wording in correction.wordings}
    near = {
        memo.id: memo
        for vector in vectors.values()
        for memo, _ in nearest_records(space, shelf, vector, Memo, Memo.key_of, min_cosine=_NEAR, entries=_PARAPHRASES)
    }
    for memo in near.values():
        prompt = embed(memo.prompt)
        candidate = corrections.as_candidate(correction, {each: float(v @ prompt) for each, v in vectors.items()})
        if _overrules(correction, memo, space.ports.matcher.judge(memo.prompt, [candidate])[0].outcome):
            retire(space, memo)


def retire(space: Space, judged: Memo) -> None:
    """Unless it has been edited since it was judged."""

    def work(tx: Transaction) -> None:
        memo = tx.get(Memo, judged.key())
        if memo and memo.status != "cancelled" and memo.says_the_same(judged):
            discard(tx, memo)

    transact(space, work)


def _overrules(correction: Correction, memo: Memo, outcome: Outcome) -> bool:
    """`outcome` is how the memo's prompt matches the correction's question."""
    work = fingerprint(memo.elements)
    if work == fingerprint(extract(correction.correct_answer)):
        return False
    # The matcher cannot vouch for a prompt that was put together from several turns.
    may_ask_the_same = outcome == "related" or not memo.question_ids
    return outcome == "serve" or (may_ask_the_same and work == fingerprint(extract(correction.wrong_answer or "")))
