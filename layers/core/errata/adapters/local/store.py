"""errata.sqlite: the store, its counters and the queue."""

import json
import sqlite3
import threading
from collections.abc import Callable, Sequence
from typing import Any

from errata.adapters.local.database import Database
from errata.errors import Unavailable
from errata.ports import Clock
from errata.ports.store import (
    ABSENT,
    MAX_WRITES,
    Counter,
    CounterKey,
    Delete,
    Item,
    Key,
    Listing,
    Page,
    Put,
    Stale,
    Write,
)

SCHEMA = [
    """
    CREATE TABLE items (
        partition TEXT NOT NULL, sort TEXT NOT NULL, revision TEXT NOT NULL, expires_at INTEGER,
        list_name TEXT, list_order TEXT, body TEXT NOT NULL, UNIQUE (partition, sort)
    );
    CREATE INDEX items_listed ON items (list_name, list_order) WHERE list_name IS NOT NULL;
    CREATE INDEX items_expiring ON items (expires_at) WHERE expires_at IS NOT NULL;

    CREATE TABLE counters (
        board TEXT NOT NULL, name TEXT NOT NULL, amounts TEXT NOT NULL, rank INTEGER, stamp INTEGER,
        expires_at INTEGER, PRIMARY KEY (board, name)
    ) WITHOUT ROWID;
    CREATE INDEX counters_ranked ON counters (board, rank) WHERE rank IS NOT NULL;

    CREATE TABLE messages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL UNIQUE, visible_at REAL NOT NULL,
        receives INTEGER NOT NULL DEFAULT 0
    )
    """
]

_COLUMNS = "partition, sort, body, revision, expires_at, list_name, list_order"
UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"
_KEYS_A_QUERY = 200
_ROOM_BYTES = 500_000  # more than the largest usual write
_PROBE = Key("probe")
_PAST_ANY_TEXT = "\U0010ffff"
_COUNTERS = "SELECT board, name, amounts, stamp, expires_at, rank FROM counters"
_ONE_COUNTER = f"{_COUNTERS} WHERE board = ? AND name = ? AND {UNEXPIRED}"
_FIRST_RETRY_SECONDS = 1
_LAST_RETRY_SECONDS = 30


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
        self._database.empty_log()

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


class SqliteCounters:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def add(self, increments: Sequence[Counter]) -> list[Counter]:
        results = []
        with self._database.write() as connection:
            for increment in increments:
                row = connection.execute(_ONE_COUNTER, (*increment.key, self._clock())).fetchone()
                results.append(_sum(_counter(row), increment) if row else increment)
                _write_counter(connection, results[-1])
        return results

    def get_many(self, keys: Sequence[CounterKey]) -> dict[CounterKey, Counter]:
        return {key: _counter(row) for key in keys for row in self._database.read(_ONE_COUNTER, (*key, self._clock()))}

    def top(self, board: str, limit: int) -> list[Counter]:
        sql = f"{_COUNTERS} WHERE board = ? AND rank IS NOT NULL AND {UNEXPIRED} ORDER BY rank DESC LIMIT ?"
        return [_counter(row) for row in self._database.read(sql, (board, self._clock(), limit))]

    def drop(self, keys: Sequence[CounterKey]) -> None:
        with self._database.write() as connection:
            connection.executemany("DELETE FROM counters WHERE board = ? AND name = ?", keys)

    def put(self, counters: Sequence[Counter]) -> None:
        with self._database.write(durable=True) as connection:
            for counter in counters:
                _write_counter(connection, counter)

    def scan(self, *, after: str | None = None, limit: int = 100) -> tuple[list[Counter], str | None]:
        sql = f"{_COUNTERS} WHERE (board, name) > (?, ?) AND {UNEXPIRED} ORDER BY board, name LIMIT ?"
        rows = self._database.read(sql, (*(after or "\n").split("\n", 1), self._clock(), limit + 1))
        return [_counter(row) for row in rows[:limit]], "\n".join(rows[limit - 1][:2]) if len(rows) > limit else None


def _sum(old: Counter, increment: Counter) -> Counter:
    values = dict(old.values) | {name: old.values.get(name, 0) + amount for name, amount in increment.values.items()}
    stamp, expires_at = increment.stamp or old.stamp, increment.expires_at or old.expires_at
    return Counter(old.key, values, stamp, expires_at, old.ranked or increment.ranked)


def _write_counter(connection: sqlite3.Connection, counter: Counter) -> None:
    rank = counter.values.get("count", 0) if counter.ranked else None
    connection.execute(
        "INSERT OR REPLACE INTO counters (board, name, amounts, stamp, expires_at, rank) VALUES (?,?,?,?,?,?)",
        (*counter.key, json.dumps(dict(counter.values)), counter.stamp, counter.expires_at, rank),
    )


def _counter(row: Any) -> Counter:
    board, name, amounts, stamp, expires_at, rank = row
    return Counter(CounterKey(board, name), json.loads(amounts), stamp, expires_at, rank is not None)


class SqliteQueue:
    """The server drains it into the same indexer handler that SQS feeds."""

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
