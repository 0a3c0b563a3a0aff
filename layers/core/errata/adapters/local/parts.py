"""What the laptop's index holds: parts, vectors and keywords in SQLite, searched through graphs in memory."""

import json
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from errata.adapters.local.database import Database
from errata.adapters.local.graph import Graph
from errata.adapters.local.store import UNEXPIRED
from errata.language.normalise import digest
from errata.ports import Clock
from errata.ports.models import Vector
from errata.ports.search import EntryRef, Hit, IndexEntry, Shelf

SCHEMA = [
    """
    CREATE TABLE generation (token TEXT NOT NULL);
    INSERT INTO generation VALUES (lower(hex(randomblob(16))));

    CREATE TABLE versions (
        space TEXT NOT NULL, kind TEXT NOT NULL, entry TEXT NOT NULL, version INTEGER NOT NULL, expires_at INTEGER,
        PRIMARY KEY (space, kind, entry)
    ) WITHOUT ROWID;

    CREATE TABLE parts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, kind TEXT NOT NULL, entry TEXT NOT NULL,
        scope TEXT NOT NULL, label TEXT NOT NULL, expires_at INTEGER, embedded INTEGER NOT NULL
    );
    CREATE INDEX parts_of_entry ON parts (space, kind, entry);
    CREATE INDEX parts_in_scope ON parts (space, kind, scope);
    CREATE INDEX parts_expiring ON parts (expires_at);

    CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE VIRTUAL TABLE keywords USING fts5 (terms)
    """,
    # No query uses these. SQLite's integrity check compares each row with its indexes, and so finds any changed byte.
    """
    CREATE INDEX generation_sealed ON generation (token);
    CREATE INDEX versions_sealed ON versions (crc32(CAST(json_array(space, kind, entry, version, expires_at) AS BLOB)));
    CREATE INDEX parts_sealed ON parts (
        id, crc32(CAST(json_array(space, kind, entry, scope, label, expires_at, embedded) AS BLOB))
    );
    CREATE INDEX vectors_sealed ON vectors (id, crc32(vector))
    """,
]

_IN_LIST = "IN (SELECT value FROM json_each(?))"
_ON_SHELF = f"+space = ? AND +kind = ? AND (? IS NULL OR +scope = ?) AND {UNEXPIRED}"
# A scope this small is searched exactly, rather than sifted out of the graph of all scopes.
_SMALL_SCOPE = 300
_CHANGES_A_SNAPSHOT = 5_000
_TOMBSTONE_SECONDS = 86_400
GraphName = tuple[str, str]


class Parts:
    def __init__(self, database: Database, folder: Path, dimension: int, clock: Clock) -> None:
        self._folder, self._dimension, self._clock = folder, dimension, clock
        self._database = database
        self.generation = str(database.read("SELECT max(token) FROM generation")[0][0])
        self._graphs: dict[GraphName, Graph] = {}
        self._changing = threading.RLock()
        self._holds_removed_words = True

    def replace(self, entries: Sequence[IndexEntry]) -> set[EntryRef]:
        failed = {entry.ref for entry in entries if not all(self._fits(part.vector) for part in entry.parts)}
        changes: list[tuple[Graph, list[int], dict[int, Vector]]] = []
        with self._changing:
            graphs = {entry.ref[:2]: self._graph(entry.ref[:2]) for entry in entries}
            with self._database.write(durable=True) as connection:
                for entry in entries:
                    if entry.ref not in failed and self._take_version(connection, entry):
                        sql = "SELECT id FROM parts WHERE space = ? AND kind = ? AND entry = ?"
                        old = [id for (id,) in connection.execute(sql, entry.ref)]
                        self._holds_removed_words |= _delete_parts(connection, old) and not entry.parts
                        changes.append((graphs[entry.ref[:2]], old, _insert_parts(connection, entry)))
            for graph, removed, added in changes:
                graph.change(removed, added)
        return failed

    def nearest(self, shelf: Shelf, vector: Vector, k: int) -> list[Hit]:
        if shelf.scope is not None:
            sql = "SELECT id FROM parts WHERE space = ? AND kind = ? AND scope = ? LIMIT ?"
            ids = [id for (id,) in self._database.read(sql, (*shelf, _SMALL_SCOPE + 1))]
            if len(ids) <= _SMALL_SCOPE:
                return self._hits(shelf, {id: float(v @ vector) for id, v in self._vectors(ids).items()})[:k]
        graph, wanted = self._graph(shelf[:2]), k
        while len(hits := self._hits(shelf, graph.nearest(vector, wanted))) < k and wanted < len(graph):
            wanted *= 4
        return hits[:k]

    def search(self, shelf: Shelf, vector: Vector | None, keywords: str, k: int) -> tuple[list[Hit], list[Hit]]:
        near = [] if vector is None else self.nearest(shelf, vector, k)
        terms = " OR ".join('"' + term.replace('"', '""') + '"' for term in dict.fromkeys(keywords.split()))
        if not terms:
            return near, []
        rows = self._database.read(
            "SELECT entry, label, -bm25(keywords) AS score FROM keywords CROSS JOIN parts ON id = keywords.rowid "
            f"WHERE keywords MATCH ? AND {_ON_SHELF} ORDER BY score DESC LIMIT ?",
            (terms, *shelf, shelf.scope, self._clock(), k),
        )
        return near, [Hit(*row) for row in rows]

    def purge_expired(self) -> None:
        with self._changing:
            expired: dict[GraphName, list[int]] = defaultdict(list)
            with self._database.write() as connection:
                sql = "SELECT space, kind, id FROM parts WHERE expires_at <= ?"
                for space, kind, id in connection.execute(sql, (self._clock(),)).fetchall():
                    expired[space, kind].append(id)
                _delete_parts(connection, [id for ids in expired.values() for id in ids])
                connection.execute("DELETE FROM versions WHERE expires_at <= ?", (self._clock(),))
                if self._holds_removed_words:  # FTS5 keeps a deleted row's words until its segments are merged
                    connection.execute("INSERT INTO keywords (keywords) VALUES ('optimize')")
            self._holds_removed_words = False
            self._database.empty_log()
            for name in expired.keys() & self._graphs.keys():
                self._graphs[name].change(expired[name], {})
            self._save_graphs(_CHANGES_A_SNAPSHOT)

    def load(self) -> None:
        """Ahead of the first question."""
        for name in self._database.read("SELECT DISTINCT space, kind FROM parts"):
            self._graph(name)

    def save(self) -> None:
        with self._changing:
            self._save_graphs(1)

    def _save_graphs(self, changes: int) -> None:
        for graph in self._graphs.values():
            if graph.unsaved >= changes:
                graph.save()

    def _graph(self, name: GraphName) -> Graph:
        if name not in self._graphs:
            with self._changing:
                if name not in self._graphs:
                    graph = Graph(self._dimension, self._folder / f"{digest(self.generation, *name)[:32]}.usearch")
                    rows = self._database.read("SELECT id FROM parts WHERE space = ? AND kind = ? AND embedded", name)
                    graph.restore([id for (id,) in rows], self._vectors)
                    self._graphs[name] = graph
        return self._graphs[name]

    def _vectors(self, ids: Sequence[int]) -> dict[int, Vector]:
        rows = self._database.read(f"SELECT id, vector FROM vectors WHERE id {_IN_LIST}", (json.dumps(ids),))
        return {id: np.frombuffer(blob, dtype=np.float32) for id, blob in rows}

    def _hits(self, shelf: Shelf, cosines: Mapping[int, float]) -> list[Hit]:
        if not cosines:
            return []
        sql = f"SELECT id, entry, label FROM parts WHERE id {_IN_LIST} AND {_ON_SHELF}"
        rows = self._database.read(sql, (json.dumps(list(cosines)), *shelf, shelf.scope, self._clock()))
        return sorted((Hit(entry, label, cosines[id]) for id, entry, label in rows), key=lambda hit: -hit.score)

    def _fits(self, vector: Vector | None) -> bool:
        return vector is None or (vector.shape == (self._dimension,) and bool(vector.any()))

    def _take_version(self, connection: sqlite3.Connection, entry: IndexEntry) -> bool:
        expires_at = entry.expires_at if entry.parts else int(self._clock()) + _TOMBSTONE_SECONDS
        sql = (
            "INSERT INTO versions VALUES (?,?,?,?,?) ON CONFLICT DO UPDATE "
            "SET version = excluded.version, expires_at = excluded.expires_at WHERE version <= excluded.version"
        )
        return connection.execute(sql, (*entry.ref, entry.version, expires_at)).rowcount > 0


def _insert_parts(connection: sqlite3.Connection, entry: IndexEntry) -> dict[int, Vector]:
    added = {}
    for part in entry.parts:
        sql = "INSERT INTO parts (space, kind, entry, scope, label, expires_at, embedded) VALUES (?,?,?,?,?,?,?)"
        row = (*entry.ref, entry.scope, part.label, entry.expires_at, part.vector is not None)
        id = connection.execute(sql, row).lastrowid or 0
        if part.vector is not None:
            added[id] = np.asarray(part.vector, dtype=np.float32)
            connection.execute("INSERT INTO vectors VALUES (?, ?)", (id, added[id].tobytes()))
        if part.keywords:
            connection.execute("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", (id, part.keywords))
    return added


def _delete_parts(connection: sqlite3.Connection, ids: Iterable[int]) -> bool:
    """Returns whether any had keywords."""
    rows = [(id,) for id in ids]
    for table in ("parts", "vectors"):
        connection.executemany(f"DELETE FROM {table} WHERE rowid = ?", rows)
    return connection.executemany("DELETE FROM keywords WHERE rowid = ?", rows).rowcount > 0
