"""The laptop's index. It is only a copy: at any sign of damage it is thrown away, and the indexer fills a new one."""

import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from errata.adapters.local.database import Database, is_of_the_machine, result_code
from errata.adapters.local.parts import SCHEMA, Parts
from errata.errors import StartupError, Unavailable
from errata.language.normalise import digest
from errata.ports import Clock
from errata.ports.models import Vector
from errata.ports.search import EntryRef, Hit, IndexEntry, Shelf
from errata.telemetry import log

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def folder_name(embedder_id: str) -> str:
    return digest(embedder_id)[:16]


class LocalIndex:
    def __init__(self, folder: Path, dimension: int, clock: Clock, on_loss: Callable[[], None] = lambda: None) -> None:
        """`on_loss` is called when the index was thrown away. Searches then fail until `ensure` reports the new one."""
        self._folder, self._dimension, self._clock, self._on_loss = folder, dimension, clock, on_loss
        self._file, self._log_file = folder / "parts.sqlite", folder / "parts.sqlite-wal"
        self._last_part_file = folder / "last-part"
        self._changing = threading.RLock()
        self._lost = False
        try:
            self._open()
        except (StartupError, Unavailable) as error:
            if is_of_the_machine(error.__cause__):
                raise
            self._start_anew()
        else:
            self._verify()

    def ensure(self) -> str:
        with self._writing() as parts:
            self._lost = False
            return parts.generation

    def replace(self, entries: Sequence[IndexEntry]) -> set[EntryRef]:
        with self._writing() as parts:
            failed = parts.replace(entries)
            with suppress(OSError):
                self._last_part_file.write_text(str(self._last_part()))
            return failed

    def nearest(self, shelf: Shelf, vector: Vector, k: int) -> list[Hit]:
        with self._reading() as parts:
            return parts.nearest(shelf, vector, k)

    def search(self, shelf: Shelf, vector: Vector | None, keywords: str, k: int) -> tuple[list[Hit], list[Hit]]:
        with self._reading() as parts:
            return parts.search(shelf, vector, keywords, k)

    def purge_expired(self) -> None:
        with self._writing() as parts:
            parts.purge_expired()

    def discard(self, embedder_id: str) -> None:
        shutil.rmtree(self._folder.with_name(folder_name(embedder_id)), ignore_errors=True)

    def load(self) -> None:
        """Ahead of the first question."""
        self._parts.load()

    def close(self) -> None:
        with self._changing:
            self._parts.save()
            self._database.close()

    @contextmanager
    def _reading(self) -> Iterator[Parts]:
        self._verify_if_touched()
        if self._lost:
            raise Unavailable("The index was damaged, and is being made anew.")
        with self._noticing_damage() as parts:
            yield parts

    @contextmanager
    def _writing(self) -> Iterator[Parts]:
        with self._changing:
            self._verify_if_touched()
            try:
                with self._noticing_damage() as parts:
                    yield parts
            finally:
                self._seen = self._stat()

    @contextmanager
    def _noticing_damage(self) -> Iterator[Parts]:
        parts = self._parts
        try:
            yield parts
        except Unavailable as error:
            with self._changing:
                if result_code(error.__cause__) in _DAMAGE and parts is self._parts:
                    self._discard()
            raise

    def _verify_if_touched(self) -> None:
        """While our own write is under way the files change anyway, and that writer has looked already."""
        if self._stat() != self._seen and self._changing.acquire(blocking=False):
            try:
                if self._stat() != self._seen:
                    self._verify()
            finally:
                self._changing.release()

    def _verify(self) -> None:
        if self._is_whole():
            self._seen = self._stat()
        else:
            self._discard()

    def _is_whole(self) -> bool:
        # SQLite drops a damaged end of its log without a word, which leaves a file that is whole, but old.
        written = self._last_part_file.read_bytes() if self._last_part_file.exists() else b""
        whole = self._database.is_whole("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
        return whole and not (written.isdigit() and int(written) > self._last_part())

    def _last_part(self) -> int:
        return int(self._database.read("SELECT total(seq) FROM sqlite_sequence")[0][0])

    def _stat(self) -> list[tuple[int, int]]:
        try:
            return [(stat.st_size, stat.st_mtime_ns) for stat in (self._file.stat(), self._log_file.stat())]
        except FileNotFoundError:
            return []

    def _discard(self) -> None:
        self._database.close()
        self._start_anew()

    def _start_anew(self) -> None:
        log.warning("The search index is damaged, and will be rebuilt.")
        self._lost = True
        shutil.rmtree(self._folder, ignore_errors=True)
        self._open()
        self._on_loss()

    def _open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._database = Database(self._file, SCHEMA)
        self._parts = Parts(self._database, self._folder, self._dimension, self._clock)
        self._seen = self._stat()
