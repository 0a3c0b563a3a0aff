"""A SQLite file shared by threads: one writer at a time, and readers that never wait."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from errata.errors import StartupError, Unavailable


class Database:
    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        """`migrations` are SQL scripts, applied in order and never edited: the file remembers how many it has had."""
        self._path = path
        self._write_lock = threading.Lock()
        self._idle_readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self._durable: bool | None = None
        try:
            self._writer = self._connect()
            self._migrate(migrations)
        except sqlite3.Error as error:
            raise StartupError(f"Cannot open {path}: {error}.") from error

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._translated():
            try:
                reader = self._idle_readers.get_nowait()
            except Empty:
                reader = self._connect()
            try:
                return reader.execute(sql, parameters).fetchall()
            finally:
                self._idle_readers.put(reader)

    @contextmanager
    def write(self, *, durable: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. Any commit survives a killed process; a `durable` one is also flushed to the disk."""
        with self._write_lock, self._translated():
            if durable != self._durable:
                self._writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._durable = durable
            self._writer.execute("BEGIN IMMEDIATE")
            with self._writer:
                yield self._writer

    def close(self) -> None:
        with self._write_lock:
            while not self._idle_readers.empty():
                self._idle_readers.get().close()
            self._writer.close()

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, timeout=10, isolation_level=None, check_same_thread=False)

    def _migrate(self, migrations: Sequence[str]) -> None:
        (applied,) = self._writer.execute("PRAGMA user_version").fetchone()
        if applied > len(migrations):
            raise StartupError(f"{self._path} was written by a later release of Errata; upgrade this one.")
        self._writer.execute("PRAGMA journal_mode = WAL")
        for version, script in enumerate(migrations[applied:], applied + 1):
            self._writer.executescript(f"BEGIN; {script}; PRAGMA user_version = {version}; COMMIT;")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise Unavailable(f"{self._path.name}: {error}.") from error
