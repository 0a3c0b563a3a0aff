"""What memory has for a question. Reads only, and never fails: a part that is down finds nothing."""

from errata import format_1
from errata.answering.found import Found as Found
from errata.answering.shapes import Match
from errata.cache.records import CacheEntry, entry_id_of
from errata.corrections import finding as corrections
from errata.normalise import question_id
from errata.ports import Space
from errata.storage.records import Reader
from errata.telemetry import degradable


def look_up(space: Space, question: str, scope: str | None) -> Found:
    """With no `scope`, the cache is left out."""
    found, entry = Found(), None
    with degradable("store"):
        reader, wording_id = Reader(space.ports.store), question_id(question)
        entry_keys = [CacheEntry.key_of(space.name, entry_id_of(space.name, scope, question))] if scope else []
        reader.load(corrections.hash_keys(space, wording_id) + entry_keys)
        if space.settings.corrections_enabled and (
            exact := corrections.by_hash(space, reader, wording_id, format_1.question_id(question))
        ):
            found.correction, found.match = exact[0], Match(kind="exact", confidence=1.0, question=exact[1])
        entry = next(
            (it for it in reader.get_all(CacheEntry, entry_keys) if question_id(it.question) == wording_id), None
        )
    if found.correction:
        return found
    from errata.answering.searching import search  # a hash hit needs none of it

    return search(space, question, scope, entry)
