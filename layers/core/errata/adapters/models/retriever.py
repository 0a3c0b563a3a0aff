"""Finds the passages of a docs folder for a question, by keyword and by meaning."""

import logging
import math
import os
import re
import sqlite3
import threading
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from errata.adapters.models.documents import MARKDOWN, Found, list_documents, read_document, split_document
from errata.errors import StartupError, Unavailable
from errata.language.normalise import digest
from errata.language.words import FUNCTION_WORDS, words
from errata.ports.models import Embedder, Passage, Vector

_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_SCHEMA = "CREATE VIRTUAL TABLE passages USING fts5 (text, content='', tokenize='porter unicode61 remove_diacritics 2')"
_WORDS_SEARCHED = 200
_BATCH = 32  # what an interrupted start loses
_THREADS = 8
logger = logging.getLogger(__name__)
TOP_PASSAGES = 4
# A passage scores its cosine plus this much for holding all of the question's words.
KEYWORD_WEIGHT = 0.3
RELEVANCE_FLOOR = 0.40
# With no vector to go by, a passage must hold about half of the question's words.
KEYWORD_ONLY_WEIGHT = 0.95
BEHIND_THE_BEST = 0.2


class PassageKeywords:
    def __init__(self, passages: Sequence[str]) -> None:
        self._size = len(passages)
        self._lock = threading.Lock()
        self._index = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._index.close)
        self._index.execute(_SCHEMA)
        self._index.executemany("INSERT INTO passages (rowid, text) VALUES (?, ?)", enumerate(map(_spaced, passages)))
        self._index.commit()

    def coverage(self, question: str) -> Vector:
        """For each passage, how much of the question it holds, from 0 to 1. BM25 alone has no scale for a floor."""
        covered = np.zeros(self._size, dtype=np.float32)
        total = 0.0
        wanted = dict.fromkeys(word for word in words(_spaced(question)) if word not in FUNCTION_WORDS)
        for word in list(wanted)[:_WORDS_SEARCHED]:
            with self._lock:
                found = self._index.execute("SELECT rowid, rank FROM passages(?)", [f'"{word}"']).fetchall()
            rarity = math.log(1 + (self._size + 1) / (len(found) + 1))
            total += rarity
            if found:
                rows, ranks = np.array(found).T
                # Half for having the word, and half for its BM25 beside the best.
                covered[rows.astype(int)] += rarity * (1 + ranks / ranks.min()) / 2
        return covered / np.float32(total or 1)


def _spaced(text: str) -> str:
    """Scripts that have no spaces are searched by pairs of characters."""

    def pairs(run: re.Match[str]) -> str:
        return "".join(f" {run[0][at : at + 2]} " for at in range(max(1, len(run[0]) - 1)))

    return _UNSPACED_SCRIPT.sub(pairs, text)


class PassageVectors:
    def __init__(self, data_dir: Path | None) -> None:
        self._path = data_dir / "docs-vectors.sqlite3" if data_dir else None
        self._known: dict[str, Vector] | None = None

    def for_texts(self, texts: Collection[str], embedder: Embedder) -> dict[str, Vector]:
        """Forgets every other text. While the embedder is down, new texts are left out."""
        wanted = {digest(embedder.name, str(embedder.dimension), text): text for text in texts}
        if self._known is None:
            self._known = self._load(embedder.dimension)
        known = self._known
        self._embed({key: text for key, text in wanted.items() if key not in known}, embedder, known)
        if unused := known.keys() - wanted.keys():
            with self._database() as database:
                database.executemany("DELETE FROM vectors WHERE key = ?", [(key,) for key in unused])
        self._known = {key: known[key] for key in wanted if key in known}
        return {wanted[key]: vector for key, vector in self._known.items()}

    def _embed(self, texts: dict[str, str], embedder: Embedder, known: dict[str, Vector]) -> None:
        keys = list(texts)
        with (
            ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS)) as threads,
            tqdm(total=len(keys), desc="Reading the documents", unit=" passages", delay=1) as progress,
        ):
            for start in range(0, len(keys), _BATCH):
                batch = {key: threads.submit(embedder.embed, texts[key]) for key in keys[start : start + _BATCH]}
                vectors = {}
                for key, vector in batch.items():
                    with suppress(Unavailable):
                        vectors[key] = vector.result()
                if not vectors:
                    cause = vector.exception()
                    logger.warning("Some passages are found by keyword only, until the embedder is back: %s", cause)
                    return
                known.update(vectors)
                self._save(vectors)
                progress.update(len(batch))

    def _load(self, dimension: int) -> dict[str, Vector]:
        rows = []
        with self._database() as database:
            rows = database.execute(
                "SELECT key, vector FROM vectors WHERE length(vector) = ?", [4 * dimension]
            ).fetchall()
        return {key: np.frombuffer(blob, dtype=np.float32) for key, blob in rows}

    def _save(self, vectors: dict[str, Vector]) -> None:
        with self._database() as database:
            rows = [(key, vector.astype(np.float32).tobytes()) for key, vector in vectors.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """The file only saves time, so trouble with it costs a warning and nothing else."""
        with closing(self._connect()) as database:
            try:
                with database:
                    yield database
            except sqlite3.Error as error:
                logger.warning("Could not use %s (%s); it is safe to delete.", self._path, error)

    def _connect(self) -> sqlite3.Connection:
        schema = "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB NOT NULL)"
        if self._path:
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with closing(sqlite3.connect(self._path)) as database:
                    database.execute(schema)
                return sqlite3.connect(self._path)
            except (OSError, sqlite3.Error) as error:
                logger.warning("Could not use %s (%s); it is safe to delete.", self._path, error)
                self._path = None
        database = sqlite3.connect(":memory:")
        database.execute(schema)
        return database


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
