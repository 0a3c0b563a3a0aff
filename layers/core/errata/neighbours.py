"""k-NN proposes, and the store has the last word on what exists."""

from collections.abc import Callable, Iterable, Mapping

from errata.normalise import digest
from errata.ports import Space
from errata.ports.index import Part, Shelf
from errata.ports.models import Vector
from errata.ports.store import Key
from errata.storage.records import R, Reader

# More than one correction's 51 wordings, so that a rival answer is always seen.
_PARTS = 60
_ENTRIES = 8


def wording_parts(space: Space, wordings: Iterable[str]) -> list[Part]:
    return [Part(_label(wording), space.ports.embedder.embed(wording)) for wording in wordings]


def cosines_by_wording(wordings: Iterable[str], cosines_by_label: Mapping[str, float]) -> dict[str, float]:
    """Leaves out vectors of wordings that the entry no longer has."""
    return {wording: cosines_by_label[label] for wording in wordings if (label := _label(wording)) in cosines_by_label}


def nearest_records(
    space: Space,
    shelf: Shelf,
    vector: Vector,
    kind: type[R],
    key_of: Callable[[str, str], Key],
    *,
    min_cosine: float = -1.0,
    entries: int = _ENTRIES,
) -> list[tuple[R, dict[str, float]]]:
    """The nearest entries that still exist, nearest first, each with its cosines by label."""
    cosines: dict[Key, dict[str, float]] = {}
    for hit in space.ports.index.nearest(shelf, vector, _PARTS):
        if hit.score >= min_cosine:
            cosines.setdefault(key_of(space.name, hit.id), {})[hit.label] = hit.score
    records = Reader(space.ports.store).get_all(kind, list(cosines)[:entries])
    return [(record, cosines[record.key()]) for record in records]


def _label(wording: str) -> str:
    return digest(wording)[:16]
