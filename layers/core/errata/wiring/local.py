"""Builds the laptop's adapters, over one data folder that one process holds at a time."""

import json

from filelock import FileLock, Timeout

from errata.adapters.local.database import Database
from errata.adapters.local.index import LocalIndex, folder_name
from errata.adapters.local.secrets import FileSecrets
from errata.adapters.local.store import SCHEMA, SqliteCounters, SqliteQueue, SqliteStore
from errata.errors import StartupError
from errata.ports import Clock
from errata.ports.search import EntryRef
from errata.ports.store import Put
from errata.records.callers import DEFAULT_SPACE
from errata.settings import Settings
from errata.storage.outbox import Job
from errata.storage.reader import encode
from errata.telemetry import degradable
from errata.wiring.folders import data_dir
from errata.workflows.rebuild import REBUILD


class Laptop:
    def __init__(self, settings: Settings, clock: Clock, embedder_id: str, dimension: int) -> None:
        self._clock = clock
        self.folder = data_dir(settings)
        self._lock = FileLock(self.folder / "lock", thread_local=False)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self.secrets = FileSecrets(self.folder, settings.admin_token)
        except Timeout:
            raise StartupError(f"Another Errata is using {self.folder}; stop it, or pass --data.") from None
        except OSError as error:
            raise StartupError(f"Cannot use {self.folder} for data: {error.strerror}.") from error
        self._database = Database(self.folder / "errata.sqlite", SCHEMA)
        self.store = SqliteStore(self._database, clock)
        self.counters = SqliteCounters(self._database, clock)
        self.queue = SqliteQueue(self._database, clock)
        self.index = LocalIndex(self.folder / "index" / folder_name(embedder_id), dimension, clock, self._rebuild)

    def _rebuild(self) -> None:
        """At once. Failing that, the next sweep finds the index new."""
        ref = EntryRef(DEFAULT_SPACE, REBUILD, "all")
        with degradable("queue"):
            self.store.commit([Put(encode(Job.of(ref, self._clock())))])
            self.queue.send([json.dumps(ref._asdict())])

    def close(self) -> None:
        self.index.close()
        self._database.close()
        self._lock.release()
