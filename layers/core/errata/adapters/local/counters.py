"""Counters on SQLite."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any

from errata.adapters.local.database import Database
from errata.adapters.local.store import UNEXPIRED
from errata.ports import Clock
from errata.ports.counters import Counter, CounterKey

_SELECT = "SELECT board, name, amounts, stamp, expires_at, rank FROM counters"
_ONE = f"{_SELECT} WHERE board = ? AND name = ? AND {UNEXPIRED}"


class SqliteCounters:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def add(self, increments: Sequence[Counter]) -> list[Counter]:
        results = []
        with self._database.write() as connection:
            for increment in increments:
                row = connection.execute(_ONE, (*increment.key, self._clock())).fetchone()
                results.append(_sum(_counter(row), increment) if row else increment)
                _write(connection, results[-1])
        return results

    def get_many(self, keys: Sequence[CounterKey]) -> dict[CounterKey, Counter]:
        return {key: _counter(row) for key in keys for row in self._database.read(_ONE, (*key, self._clock()))}

    def top(self, board: str, limit: int) -> list[Counter]:
        sql = f"{_SELECT} WHERE board = ? AND rank IS NOT NULL AND {UNEXPIRED} ORDER BY rank DESC LIMIT ?"
        return [_counter(row) for row in self._database.read(sql, (board, self._clock(), limit))]

    def drop(self, keys: Sequence[CounterKey]) -> None:
        with self._database.write() as connection:
            connection.executemany("DELETE FROM counters WHERE board = ? AND name = ?", keys)

    def put(self, counters: Sequence[Counter]) -> None:
        with self._database.write(durable=True) as connection:
            for counter in counters:
                _write(connection, counter)

    def scan(self, *, after: str | None = None, limit: int = 100) -> tuple[list[Counter], str | None]:
        sql = f"{_SELECT} WHERE (board, name) > (?, ?) AND {UNEXPIRED} ORDER BY board, name LIMIT ?"
        rows = self._database.read(sql, (*(after or "\n").split("\n", 1), self._clock(), limit + 1))
        return [_counter(row) for row in rows[:limit]], "\n".join(rows[limit - 1][:2]) if len(rows) > limit else None


def _sum(old: Counter, increment: Counter) -> Counter:
    values = dict(old.values) | {name: old.values.get(name, 0) + amount for name, amount in increment.values.items()}
    stamp, expires_at = increment.stamp or old.stamp, increment.expires_at or old.expires_at
    return Counter(old.key, values, stamp, expires_at, old.ranked or increment.ranked)


def _write(connection: sqlite3.Connection, counter: Counter) -> None:
    rank = counter.values.get("count", 0) if counter.ranked else None
    connection.execute(
        "INSERT OR REPLACE INTO counters (board, name, amounts, stamp, expires_at, rank) VALUES (?,?,?,?,?,?)",
        (*counter.key, json.dumps(dict(counter.values)), counter.stamp, counter.expires_at, rank),
    )


def _counter(row: Any) -> Counter:
    board, name, amounts, stamp, expires_at, rank = row
    return Counter(CounterKey(board, name), json.loads(amounts), stamp, expires_at, rank is not None)
