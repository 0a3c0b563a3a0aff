"""Retrieves passages from a folder of Markdown and text files, by meaning and by keyword."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from errata.adapters.models.documents import MARKDOWN, Found, list_documents, read_document, split_document
from errata.adapters.models.passage_keywords import PassageKeywords
from errata.adapters.models.passage_vectors import PassageVectors
from errata.errors import StartupError, Unavailable
from errata.language.normalise import digest
from errata.ports.models import Embedder, Passage, Vector

TOP_PASSAGES = 4
# A passage scores its cosine plus this much for holding all of the question's words.
KEYWORD_WEIGHT = 0.3
RELEVANCE_FLOOR = 0.40
# With no vector to go by, a passage must hold about half of the question's words.
KEYWORD_ONLY_WEIGHT = 0.95
BEHIND_THE_BEST = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    passage: Passage
    searched_text: str


@dataclass(frozen=True)
class _Document:
    found: Found
    fingerprint: str | None  # None when it could not be read
    entries: list[_Entry]


@dataclass(frozen=True)
class _Snapshot:
    """Never changed once built, so questions need no lock."""

    documents: Mapping[str, _Document]
    passages: list[Passage]
    keywords: PassageKeywords
    vectors: Vector
    embedded: "np.typing.NDArray[np.bool_]"


class DocsRetriever:
    def __init__(self, folder: Path, embedder: Callable[[], Embedder], data_dir: Path | None = None) -> None:
        if not folder.is_dir():
            problem = "is not a folder" if folder.exists() else "does not exist"
            raise StartupError(f"The documents folder {folder} {problem}.")
        self._folder = folder
        self._embedder = embedder
        self._vectors = PassageVectors(data_dir)
        self._refreshing = threading.Lock()
        self._snapshot: _Snapshot | None = None

    def retrieve(self, question: str) -> list[Passage]:
        snapshot = self._snapshot or self._refreshed()
        if not snapshot.passages:
            return []
        coverage = snapshot.keywords.coverage(question)
        scores = KEYWORD_ONLY_WEIGHT * coverage
        if (vector := self._meaning_of(question)) is not None:
            scores = np.where(snapshot.embedded, snapshot.vectors @ vector + KEYWORD_WEIGHT * coverage, scores)
        floor = max(RELEVANCE_FLOOR, float(scores.max()) - BEHIND_THE_BEST)
        best = np.argsort(-scores, kind="stable")[:TOP_PASSAGES]
        return [snapshot.passages[row] for row in best if scores[row] >= floor]

    def refresh(self) -> None:
        """Read and embed what changed. Meanwhile, questions are answered from the folder as it was."""
        self._refreshed()

    def fingerprints(self) -> dict[str, str]:
        """A digest of each file's text, as of the last refresh."""
        documents = (self._snapshot or self._refreshed()).documents
        return {name: document.fingerprint for name, document in documents.items() if document.fingerprint}

    def _meaning_of(self, question: str) -> "Vector | None":
        embedder = self._embedder()
        # An emoji or a long tail leaves a vector usable; a script that the embedder cannot read does not.
        if not embedder.reads_whole("".join(char for char in question[:200] if char.isalnum() or char.isspace())):
            return None
        try:
            return embedder.embed(question)
        except Unavailable:
            return None

    def _refreshed(self) -> _Snapshot:
        with self._refreshing:
            old = self._snapshot
            before = old.documents if old else {}
            documents = {
                name: before[name] if name in before and before[name].found == found else _read(name, found)
                for name, found in list_documents(self._folder).items()
            }
            if old and old.embedded.all() and documents == before:
                return old
            self._snapshot = self._build(documents)
            return self._snapshot

    def _build(self, documents: Mapping[str, _Document]) -> _Snapshot:
        entries = [entry for document in documents.values() for entry in document.entries]
        if not entries:
            logger.warning("There is no Markdown or text to read in %s.", self._folder)
        embedder = self._embedder()
        vectors = self._vectors.for_texts([entry.searched_text for entry in entries], embedder)
        missing = np.zeros(embedder.dimension, dtype=np.float32)
        return _Snapshot(
            documents,
            [entry.passage for entry in entries],
            PassageKeywords([entry.searched_text for entry in entries]),
            np.array([vectors.get(entry.searched_text, missing) for entry in entries]),
            np.array([entry.searched_text in vectors for entry in entries], dtype=bool),
        )


def _read(name: str, found: Found) -> _Document:
    try:
        text = read_document(found.path)
    except (OSError, ValueError) as error:
        logger.warning("Skipped the document %s: %s", name, error)
        return _Document(found, None, [])
    entries = []
    for number, section in enumerate(split_document(text, markdown=name.lower().endswith(MARKDOWN)), start=1):
        # Without headings, the file's name is all that says what it is about.
        searched = section.searched_text if section.headings else f"{Path(name).stem}\n{section.body}"
        entries.append(_Entry(Passage(f"{name}#{number}", section.text), searched))
    return _Document(found, digest(text), entries)
