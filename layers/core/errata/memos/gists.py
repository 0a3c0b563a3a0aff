"""A memo's gist: a second vector, from an embedder made for memos, which ranks what the index proposes.

It is kept in the memo's record, so the index holds one embedder's vectors only, and needs no rebuilding for it.
"""

import base64
from collections.abc import Sequence

import numpy as np

from errata.memos.parts import code_as_words
from errata.ports import Space
from errata.ports.models import GistEmbedder, Vector
from errata.records.memos import Gist, Memo
from errata.storage.transactions import Transaction, transact

_CHARS = 400  # of each part, so that a long one does not crowd out the others
_QUERY_CHARS = 300


def gist_text(prompt: str, reasoning: str, code: str) -> str:
    return "\n".join(part[:_CHARS] for part in (prompt, reasoning, code_as_words(code)) if part)


def gist_of(embedder: GistEmbedder, memo: Memo) -> Gist:
    code = memo.text_of("sql") or memo.text_of("python", "chart")
    vector = embedder.embed(gist_text(memo.prompt, memo.text_of("reasoning", "text"), code))
    codes = (vector * (127 / abs(vector).max())).round().astype("int8")
    return Gist(embedder=embedder.name, vector=base64.b64encode(codes.tobytes()).decode())


def refresh(space: Space, embedder: GistEmbedder, seen: Memo) -> None:
    if _is_current(embedder, seen.gist):
        return
    gist = gist_of(embedder, seen)

    def work(tx: Transaction) -> None:
        if (memo := tx.get(Memo, seen.key())) and memo.says_the_same(seen):
            memo.gist = gist
            tx.put(memo)

    transact(space, work, durable=False)


def cosines(embedder: GistEmbedder, query: str, memos: Sequence[Memo]) -> dict[str, float]:
    """By memo id, for those that have a gist."""
    gists = {memo.id: memo.gist for memo in memos if memo.gist and _is_current(embedder, memo.gist)}
    if not gists:
        return {}
    asked = embedder.embed(query[:_QUERY_CHARS])
    return {id: float(asked @ _unpacked(gist)) for id, gist in gists.items()}


def _is_current(embedder: GistEmbedder, gist: Gist | None) -> bool:
    return gist is not None and gist.embedder == embedder.name


def _unpacked(gist: Gist) -> Vector:
    vector = np.frombuffer(base64.b64decode(gist.vector), np.int8).astype(np.float32)
    unit: Vector = vector / np.linalg.norm(vector)
    return unit
