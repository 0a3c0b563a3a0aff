"""The tables of the laptop's two files. Append to a list to change one; released scripts stay as they are."""

DATA = [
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

INDEX = [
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
