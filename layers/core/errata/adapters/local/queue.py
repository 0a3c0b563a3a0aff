"""A queue in a SQLite table. The server drains it into the same indexer handler that SQS feeds."""

import threading
from collections.abc import Sequence

from errata.adapters.local.database import Database
from errata.ports import Clock

_FIRST_RETRY_SECONDS = 1
_LAST_RETRY_SECONDS = 30


class SqliteQueue:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self.arrived = threading.Event()

    def send(self, bodies: Sequence[str]) -> None:
        if bodies:
            # A repeat replaces the message under a new id, so deleting the one in flight does not lose it.
            with self._database.write() as connection:
                sql = "INSERT OR REPLACE INTO messages (body, visible_at) VALUES (?, 0)"
                connection.executemany(sql, [(body,) for body in bodies])
            self.arrived.set()

    def receive(self, limit: int) -> list[tuple[int, str]]:
        """Ids and bodies. A message comes back, later each time, until it is deleted."""
        now = self._clock()
        sql = "SELECT id, body, receives FROM messages WHERE visible_at <= ? ORDER BY id LIMIT ?"
        if rows := self._database.read(sql, (now, limit)):
            delays = [(now + min(_FIRST_RETRY_SECONDS * 2 ** min(n, 9), _LAST_RETRY_SECONDS), id) for id, _, n in rows]
            with self._database.write() as connection:
                connection.executemany(
                    "UPDATE messages SET visible_at = ?, receives = receives + 1 WHERE id = ?", delays
                )
        return [(id, body) for id, body, _ in rows]

    def delete(self, ids: Sequence[int]) -> None:
        with self._database.write() as connection:
            connection.executemany("DELETE FROM messages WHERE id = ?", [(id,) for id in ids])
