"""Embeds passages, and keeps the vectors on disk so that a restart embeds only what changed."""

import logging
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from tqdm import tqdm

from errata.errors import Unavailable
from errata.normalise import digest
from errata.ports.models import Embedder, Vector

_SAVE_EVERY = 100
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
        unsaved: list[str] = []
        try:
            with tqdm(texts.items(), desc="Reading the documents", unit=" passages", delay=1) as progress:
                for key, text in progress:
                    known[key] = embedder.embed(text)
                    unsaved.append(key)
                    if len(unsaved) == _SAVE_EVERY:
                        self._save(unsaved, known)
                        unsaved = []
        except Unavailable as error:
            logger.warning("Some passages are found by keyword only, until the embedder is back: %s", error)
        finally:
            self._save(unsaved, known)

    def _load(self, dimension: int) -> dict[str, Vector]:
        rows = []
        with self._database() as database:
            rows = database.execute(
                "SELECT key, vector FROM vectors WHERE length(vector) = ?", [4 * dimension]
            ).fetchall()
        return {key: np.frombuffer(blob, dtype=np.float32) for key, blob in rows}

    def _save(self, keys: list[str], known: dict[str, Vector]) -> None:
        if keys:
            with self._database() as database:
                rows = [(key, known[key].astype(np.float32).tobytes()) for key in keys]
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
