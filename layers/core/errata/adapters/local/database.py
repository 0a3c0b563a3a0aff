"""A SQLite file shared by threads: one writer at a time, and readers that never wait."""

import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from errata.errors import StartupError, Unavailable

_OF_THE_DISK = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_OF_THE_MACHINE = (*_OF_THE_DISK, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_PERM)
# SQLite's message about a damaged schema quotes it, and may then not be text.
_FAILURES = (sqlite3.Error, UnicodeDecodeError)


class Database:
    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        """`migrations` are SQL scripts, applied in order and never edited: the file remembers how many it has had."""
        self._path = path
        self._write_lock = threading.Lock()
        self._idle_readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        self._durable: bool | None = None
        self._migrations = migrations
        self._closed = False
        self.refused_a_write = False
        try:
            with ExitStack() as on_failure:
                self._writer = on_failure.enter_context(closing(_connect(self._path)))
                self._migrate()
                on_failure.pop_all()
        except _FAILURES as error:
            raise StartupError(f"Cannot open {path}: {error}.") from error

    def read(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self._translated():
            try:
                reader = self._idle_readers.get_nowait()
            except Empty:
                reader = _connect(self._path)
            try:
                return reader.execute(sql, parameters).fetchall()
            finally:
                if self._closed:
                    reader.close()
                else:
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

    def empty_log(self) -> None:
        """The write-ahead log holds earlier states of pages, and so deleted text. A long reader only puts this off."""
        with self._write_lock, self._translated(), closing(_connect(self._path, patience=0.1)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._path.parent).free

    def is_whole(self, own_check: str) -> bool:
        """Reads the file through a new connection, which has none of it cached. `own_check` is SQL that may fail."""
        schema = "SELECT type, name, tbl_name, sql FROM sqlite_schema ORDER BY name"
        try:
            with closing(_connect(self._path)) as file, closing(_connect(":memory:")) as new:
                new.executescript(";".join(self._migrations))
                file.execute(own_check)
                checked = file.execute("PRAGMA integrity_check(1)").fetchall()
                return checked == [("ok",)] and file.execute(schema).fetchall() == new.execute(schema).fetchall()
        except _FAILURES as error:
            if is_of_the_machine(error):
                raise Unavailable(f"{self._path.name}: {error}.") from error
            return False

    def close(self) -> None:
        with self._write_lock:
            self._closed = True
            while not self._idle_readers.empty():
                self._idle_readers.get().close()
            self._writer.close()

    def _migrate(self) -> None:
        migrations = self._migrations
        (applied,) = self._writer.execute("PRAGMA user_version").fetchone()
        if applied > len(migrations):
            raise StartupError(f"{self._path} was written by a later release of Errata; upgrade this one.")
        self._writer.execute("PRAGMA journal_mode = WAL")
        self._writer.execute("PRAGMA secure_delete = ON")
        for version, script in enumerate(migrations[applied:], applied + 1):
            self._writer.executescript(f"BEGIN; {script}; PRAGMA user_version = {version}; COMMIT;")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            self.refused_a_write |= result_code(error) in _OF_THE_DISK
            raise Unavailable(f"{self._path.name}: {error}.") from error


def result_code(error: BaseException | None) -> int:
    """SQLite's primary code, or 0 for an error that is Python's own."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_of_the_machine(error: BaseException | None) -> bool:
    """Then it says nothing about what the file holds."""
    return result_code(error) in _OF_THE_MACHINE


def _connect(path: Path | str, patience: float = 10) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
    connection.create_function("crc32", 1, zlib.crc32, deterministic=True)
    return connection
