"""What people ask: the wordings that each correction answered or guided, and the gaps that none answers.

A wording is kept as long as an answer is, and only reviewers see it.
"""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from errata.errors import NotFound
from errata.language.eligibility import is_small_talk
from errata.language.normalise import question_id
from errata.matching.conflicts import conflict
from errata.matching.neighbours import nearest_corrections
from errata.ports import Search, Space
from errata.ports.models import Embedder, Vector
from errata.ports.store import Counter, CounterKey, Key, Put
from errata.records.answers import AnswerRecord, Ask
from errata.records.base import Record
from errata.storage import counts
from errata.storage.reader import Reader, encode
from errata.storage.wordings import applying
from errata.telemetry import degradable

_GAPS = "gaps"
_DOWN_VOTE_WEIGHT = 3  # in askings
_WORDINGS_GROUPED = 1_000
_ALIKE = 0.62  # the cosine to a group's leader: about that of a loose rewording, and well above a shared topic's


class Wording(Record):
    """As it was last typed."""

    id: str
    question: str
    asker: str
    context: dict[str, str] = {}
    embedder: str = ""
    vector: str = ""  # half-precision, in Base64, so that grouping need not embed

    @staticmethod
    def key_of(space: str, wording_id: str) -> Key:
        return Key(f"{space}#asked#{wording_id}")

    def key(self) -> Key:
        return self.key_of(self.space, self.id)


@dataclass(frozen=True)
class Demand:
    wording: Wording
    last_asked: int | None
    count: int = 0  # what it is ranked by: its askings and its down-votes
    served: int = 0
    unserved: int = 0
    up: int = 0
    down: int = 0


def keep_wording(space: Space, search: Search, answer: AnswerRecord, ask: Ask) -> None:
    """Also for an app's own answer, which is not counted again after its lookup but may be voted on."""
    if not (answer.question and _boards(space, answer)):
        return
    wording = Wording(
        space=space.name,
        id=question_id(answer.question),
        question=answer.question,
        asker=ask.asker,
        context=dict(ask.context),
        expires_at=space.in_days(space.settings.answer_ttl_days),
    )
    if not answer.correction_id:
        with degradable("embedder"):
            packed = search.embedder.embed(wording.question).astype(np.float16).tobytes()
            wording.embedder, wording.vector = search.embedder.name, base64.b64encode(packed).decode()
    with degradable("statistics"):
        # Outside the answer's transaction, which every asker of a common question would contend for.
        space.store.commit([Put(encode(wording))], durable=False)


def ask_counts(space: Space, answer: AnswerRecord) -> list[Counter]:
    values = {"count": 1, "served" if answer.correction_id else "unserved": 1}
    expires_at = space.in_days(space.settings.answer_ttl_days)
    return [Counter(key, values, int(space.now()), expires_at, ranked=True) for key in _boards(space, answer)]


def vote_counts(space: Space, answer: AnswerRecord, *, up: int = 0, down: int = 0) -> list[Counter]:
    """Each is 1 for a new vote and -1 for one taken back."""
    values = {"count": _DOWN_VOTE_WEIGHT * down, "up": up, "down": down}
    expires_at = space.in_days(space.settings.answer_ttl_days)
    return [Counter(key, values, expires_at=expires_at, ranked=True) for key in _boards(space, answer)]


def hits(space: Space, correction_id: str, limit: int) -> list[Demand]:
    return _most_pressing(space, f"hits-{correction_id}", limit)


def gaps(space: Space, search: Search, limit: int) -> list[list[Demand]]:
    """Groups of like wordings, the most pressing first, each led by its most pressing one."""
    groups = _grouped(_most_pressing(space, _GAPS, _WORDINGS_GROUPED), search.embedder)
    still_open = (_unanswered(space, search, group) for group in sorted(groups, key=_pressure, reverse=True))
    # A group sinks by those of its wordings that have been answered since.
    return sorted(islice(filter(None, still_open), limit), key=_pressure, reverse=True)


def _pressure(group: Sequence[Demand]) -> int:
    return sum(each.count for each in group)


def close_gaps(space: Space, wording_ids: Sequence[str]) -> None:
    """Until they are asked again with no correction to serve."""
    space.counters.drop([CounterKey(counts.board(space, _GAPS), id) for id in dict.fromkeys(wording_ids)])


def get_wordings(space: Space, wording_ids: Sequence[str]) -> list[Wording]:
    keys = [Wording.key_of(space.name, id) for id in dict.fromkeys(wording_ids)]
    if len(found := Reader(space.store).get_all(Wording, keys)) < len(keys):
        raise NotFound("One of those questions is no longer kept. Load the list again.")
    return found


def _boards(space: Space, answer: AnswerRecord) -> list[CounterKey]:
    if not (answer.question and space.settings.corrections_enabled):
        return []
    if answer.correction_id:
        names = [f"hits-{answer.correction_id}"]
    else:
        names = [] if is_small_talk(answer.question) else [_GAPS, *(f"hits-{id}" for id in answer.guided_by)]
    return [CounterKey(counts.board(space, name), question_id(answer.question)) for name in names]


def _most_pressing(space: Space, board: str, limit: int) -> list[Demand]:
    top = {counter.key.name: counter for counter in space.counters.top(counts.board(space, board), limit)}
    wordings = Reader(space.store).get_all(Wording, [Wording.key_of(space.name, id) for id in top])
    return [Demand(each, top[each.id].stamp, **top[each.id].values) for each in wordings]


def _grouped(ranked: Sequence[Demand], embedder: Embedder) -> list[list[Demand]]:
    groups: list[list[Demand]] = []
    leaders = np.zeros((len(ranked), embedder.dimension), np.float32)
    for each in ranked:
        vector = _vector(each.wording, embedder)
        cosines = leaders[: len(groups)] @ vector
        nearest = int(cosines.argmax()) if groups else None
        if (
            nearest is not None
            and cosines[nearest] >= _ALIKE
            and not conflict(groups[nearest][0].wording.question, each.wording.question)
        ):
            groups[nearest].append(each)
        else:
            leaders[len(groups)] = vector
            groups.append([each])
    return groups


def _vector(wording: Wording, embedder: Embedder) -> Vector:
    vector = np.frombuffer(base64.b64decode(wording.vector), np.float16).astype(np.float32)
    usable = (wording.embedder, len(vector)) == (embedder.name, embedder.dimension)
    return vector if usable else embedder.embed(wording.question)


def _unanswered(space: Space, search: Search, group: Sequence[Demand]) -> list[Demand]:
    """A correction may have come since they were asked."""
    left = [each for each in group if not applying(space, each.wording.question, each.wording.context)]
    with degradable("search"):
        while left and _is_served(space, search, left[0].wording):
            del left[0]
    return left


def _is_served(space: Space, search: Search, wording: Wording) -> bool:
    assessed = nearest_corrections(space, search, wording.question, _vector(wording, search.embedder), wording.context)
    return any(assessment.outcome == "serve" for _, assessment in assessed)
