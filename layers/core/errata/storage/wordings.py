"""Finds a correction by its id or by the hash of a wording."""

from errata.errors import NotFound
from errata.language import format_1
from errata.language.normalise import digest, question_id
from errata.ports import Space
from errata.ports.store import Key
from errata.records.corrections import Correction, Pointer
from errata.storage.reader import Reader


def get_correction(reader: Reader, space: str, correction_id: str) -> Correction:
    if correction := reader.get(Correction, Correction.key_of(space, correction_id)):
        return correction
    raise NotFound(f"No correction has the id {correction_id}.")


def locate(reader: Reader, space: str, question: str) -> tuple[str, Correction | None]:
    """The correction that has this as its own question, with its id; or else the id that a new one gets.

    That is the question's hash, but for a correction of format 1, which may hold the hash of another question today.
    """
    own_id = question_id(question)
    ids = [own_id, format_1.question_id(question)]
    reader.load([Pointer.key_of(space, own_id), *(Correction.key_of(space, id) for id in ids)])
    free_id = digest(own_id, "second") if reader.get(Correction, Correction.key_of(space, own_id)) else own_id
    pointer = reader.get(Pointer, Pointer.key_of(space, own_id))
    for id in [*ids, free_id, *([pointer.correction_id] if pointer else [])]:
        correction = reader.get(Correction, Correction.key_of(space, id))
        if correction and question_id(correction.original_question) == own_id:
            return id, correction
    return free_id, None


def hash_keys(space: Space, wording_id: str) -> list[Key]:
    """What `by_hash` reads first, for a caller that has more to fetch in the same round trip."""
    return [Correction.key_of(space.name, wording_id), Pointer.key_of(space.name, wording_id)]


def by_hash(
    space: Space, reader: Reader, wording_id: str, stored_under: str | None = None
) -> tuple[Correction, str] | None:
    """The correction, and its wording that has this hash. `stored_under` is the hash that format 1 gave it."""
    ids = list(dict.fromkeys([wording_id, stored_under or wording_id]))
    reader.load([key for id in ids for key in hash_keys(space, id)])
    for pointer in reader.get_all(Pointer, [Pointer.key_of(space.name, id) for id in ids]):
        correction = reader.get(Correction, Correction.key_of(space.name, pointer.correction_id))
        if correction and correction.status == "live" and (wording := correction.wording_with_id(wording_id)):
            return correction, wording
    return None
