import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from errata.errors import StartupError
from errata.ports.store import Put
from errata.records.corrections import Correction
from tests.support.app import Client, local_only
from tests.support.stored_data import CACHED, MEMO, PARAPHRASE, QUESTION, SPACE, WAITING, thaw

FORMATS = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


def cut_to(new, old):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict):
        return {name: cut_to(new[name], value) for name, value in old.items()}
    return [cut_to(*pair) for pair in zip(new, old, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_what_an_earlier_release_stored_opens_whole_and_goes_on_working(app, folder):
    kept = thaw(folder, app)
    admin, own = app.admin_in(SPACE), Client(app, kept["key"])
    for path, items in kept["lists"].items():
        assert items, path
        assert cut_to(admin.items(path), items) == items
    assert cut_to(admin.stats()["totals"], kept["totals"]) == kept["totals"]
    assert own.lookup('is 5 mW of -F "ok"')["answer"] == "Hold reset."
    assert own.vote(kept["cached"], "down", user="u1")["feedback_score"] == -1

    app.sweep()
    if folder.name == "format-1":
        assert [own.lookup(question)["source"] for question in (CACHED, WAITING)] == ["none", "none"]
        assert own.post("/api/memos/recall", {"query": MEMO})["items"] == []
        admin.post("/api/release", {})
        app.drain()
    assert [own.lookup(question)["source"] for question in (PARAPHRASE, CACHED, WAITING)] == [
        "correction",
        "cache",
        "cache",
    ]
    assert [memo["id"] for memo in own.post("/api/memos/recall", {"query": MEMO})["items"]] == [
        memo["id"] for memo in kept["lists"]["/api/memos"]
    ]


def test_a_record_from_a_later_release_is_refused_not_misread(app):
    made = app.admin.correct(QUESTION, "Hold reset.")
    (item,) = app.ports.store.get_many([Correction.key_of("default", made["id"])]).values()
    app.ports.store.commit([Put(replace(item, body=item.body.replace('"format":2', '"format":999')))])
    assert "later release" in app.admin.send("PATCH", f"/api/corrections/{made['id']}", {"tags": ["x"]}).message


@local_only
def test_a_database_from_a_later_release_stops_the_start(app):
    app.admin.correct(QUESTION, "Hold reset.")
    app.restart()
    with closing(sqlite3.connect(app.settings["data_dir"] / "errata.sqlite")) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(StartupError, match="later release"):
        _ = app.ports.store
