"""Embeds passages, and keeps the vectors on disk so that a restart embeds only what changed."""

import logging
import os
import sqlite3
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
from tqdm import tqdm

from errata.errors import Unavailable
from errata.language.normalise import digest
from errata.ports.models import Embedder, Vector

_BATCH = 32  # what an interrupted start loses
_THREADS = 8
logger = logging.getLogger(__name__)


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
