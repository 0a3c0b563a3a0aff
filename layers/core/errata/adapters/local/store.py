"""The store on SQLite."""

import sqlite3
from collections.abc import Callable, Sequence
from typing import Any

from errata.adapters.local.database import Database
from errata.errors import Unavailable
from errata.ports import Clock
from errata.ports.store import ABSENT, MAX_WRITES, Delete, Item, Key, Listing, Page, Put, Stale, Write

_COLUMNS = "partition, sort, body, revision, expires_at, list_name, list_order"
UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"
_KEYS_A_QUERY = 200
_ROOM_BYTES = 500_000  # more than the largest usual write
_PROBE = Key("probe")
_PAST_ANY_TEXT = "\U0010ffff"


class SqliteStore:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        found = {}
        for start in range(0, len(keys), _KEYS_A_QUERY):
            batch = keys[start : start + _KEYS_A_QUERY]
            rows = self._database.read(
                f"SELECT {_COLUMNS} FROM (VALUES {','.join(['(?,?)'] * len(batch))}) CROSS JOIN items "
                f"ON partition = column1 AND sort = column2 WHERE {UNEXPIRED}",
                [*(part for key in batch for part in key), self._clock()],
            )
            found.update({item.key: item for item in map(_item, rows)})
        return found

    def commit(self, writes: Sequence[Write], *, durable: bool = True) -> None:
        if len(writes) > MAX_WRITES or len({write.key for write in writes}) < len(writes):
            raise ValueError(f"a commit takes at most {MAX_WRITES} writes, one a key")
        with self._database.write(durable=durable) as connection:
            for write in writes:
                if write.expect is not None and write.expect != self._revision(connection, write.key):
                    raise Stale
                if isinstance(write, Put):
                    item = write.item
                    connection.execute(
                        f"INSERT OR REPLACE INTO items ({_COLUMNS}) VALUES (?,?,?,?,?,?,?)",
                        (*item.key, item.body, item.revision, item.expires_at, *(item.listing or (None, None))),
                    )
                elif isinstance(write, Delete):
                    connection.execute("DELETE FROM items WHERE partition = ? AND sort = ?", write.key)

    def query(
        self, partition: str, *, prefix: str = "", after: str | None = None, limit: int = 100, reverse: bool = False
    ) -> Page:
        low, high = prefix, prefix + _PAST_ANY_TEXT
        if after is not None:
            low, high = (low, min(high, after)) if reverse else (max(low, after), high)
        where = "partition = ? AND sort BETWEEN ? AND ? AND sort IS NOT ?"
        order = "sort DESC" if reverse else "sort"
        return self._page(where, [partition, low, high, after], order, limit, lambda row: row[1])

    def count(self, partition: str) -> int:
        sql = f"SELECT count(*) FROM items WHERE partition = ? AND {UNEXPIRED}"
        return int(self._database.read(sql, (partition, self._clock()))[0][0])

    def listed(self, name: str, *, after: str | None = None, limit: int = 100) -> Page:
        where = "list_name = ? AND list_order < ?"
        return self._page(where, [name, after or _PAST_ANY_TEXT], "list_order DESC", limit, lambda row: row[6])

    def scan(self, *, after: str | None = None, limit: int = 100) -> Page:
        # By key, not by rowid: an item that is rewritten during the walk keeps its place.
        start = (after or "\n").split("\n", 1)
        return self._page("(partition, sort) > (?, ?)", start, "partition, sort", limit, lambda r: f"{r[0]}\n{r[1]}")

    def has_room(self) -> bool:
        if self._database.free_bytes() < _ROOM_BYTES:
            return False
        if self._database.refused_a_write:
            # A quota or a limit on file size does not show as a lack of free bytes, so only a write can tell.
            try:
                self.commit([Put(Item(_PROBE, " " * _ROOM_BYTES, "probe", expires_at=0))])
                self.commit([Delete(_PROBE)])
            except Unavailable:
                return False
            self._database.refused_a_write = False
        return True

    def purge_expired(self) -> None:
        removed = 1
        while removed:  # in steps, so that requests get the write lock in between
            with self._database.write() as connection:
                sql = "DELETE FROM items WHERE rowid IN (SELECT rowid FROM items WHERE expires_at <= ? LIMIT 500)"
                removed = connection.execute(sql, (self._clock(),)).rowcount
        expired = self._database.read("SELECT board, name FROM counters WHERE expires_at <= ?", (self._clock(),))
        with self._database.write() as connection:
            sql = "DELETE FROM counters WHERE board = ? AND name = ? AND expires_at <= ?"
            connection.executemany(sql, [(*key, self._clock()) for key in expired])

    def _revision(self, connection: sqlite3.Connection, key: Key) -> str:
        sql = f"SELECT revision FROM items WHERE partition = ? AND sort = ? AND {UNEXPIRED}"
        row = connection.execute(sql, (*key, self._clock())).fetchone()
        return row[0] if row else ABSENT

    def _page(self, where: str, values: Sequence[Any], order: str, limit: int, place: Callable[[Any], str]) -> Page:
        sql = f"SELECT {_COLUMNS} FROM items WHERE {where} AND {UNEXPIRED} ORDER BY {order} LIMIT ?"
        rows = self._database.read(sql, [*values, self._clock(), limit + 1])
        return Page([_item(row) for row in rows[:limit]], place(rows[limit - 1]) if len(rows) > limit else None)


def _item(row: Any) -> Item:
    partition, sort, body, revision, expires_at, list_name, list_order = row
    return Item(Key(partition, sort), body, revision, expires_at, Listing(list_name, list_order) if list_name else None)
