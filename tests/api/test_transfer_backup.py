import gzip
import json
import random
import re

import pytest

from errata.transfer import backup
from errata.transfer import restore as restoring
from errata.transfer.backup import is_data
from tests.support.app import DAY, App, Client, local_only
from tests.support.transfer import contents, download, encoded, pieces, restore, upload

QUESTION = "How do I reset my router to factory settings?"
PARAPHRASE = "How can I reset my router to the factory settings?"


@pytest.fixture
def laptop(tmp_path, upstream):
    """With something of every kind."""
    laptop = App({"data_dir": tmp_path / "laptop"} | upstream.settings)
    laptop.admin.correct(QUESTION, "Unplug it.")
    laptop.made = laptop.admin.correct(QUESTION, "Hold reset.", tags=["router"], correct_answer_source="reset.md")
    laptop.key = laptop.app_client("shop").token
    laptop.admin_in("shop").correct("Is there a warranty?", "Two years.")
    upstream.script("Paris.")
    visitor = laptop.visitor()
    asked = visitor.chat("What is the capital of France?")
    laptop.drain()
    visitor.vote(asked, "up")
    visitor.vote(visitor.chat(QUESTION), "down")
    laptop.drain()
    yield laptop
    laptop.close()


def items(app):
    """But for the restore's own lines in the audit log."""
    found = app.ports.store.get_many([key for key in app.stored() if is_data(key)])
    found = {key: item for key, item in found.items() if '"cause":"restore"' not in item.body}
    return {key: (item.body, item.expires_at, item.listing) for key, item in found.items()}


def test_a_laptops_data_moves_whole_to_either_back_end(laptop, app):
    file = download(laptop.admin, "/api/backup")
    done = restore(app.admin, file).json
    assert (done["phase"], done["counts"]["added"]) == ("done", len(items(laptop)))
    assert items(app) == items(laptop)
    for name in ("corrections", "tags", "totals", "most_reused"):
        assert app.admin.stats()[name] == laptop.admin.stats()[name]

    again = restore(app.admin, file).json["counts"]
    assert (again["added"], again["replaced"], again["unchanged"]) == (0, 0, len(items(laptop)))
    assert app.admin.stats()["corrections"] == 1

    app.drain()
    assert (app.admin.stats()["index"], app.admin.stats()["index_backlog"]) == ("ready", 0)
    assert app.admin.items("/api/corrections") == laptop.admin.items("/api/corrections")
    assert app.visitor().lookup(PARAPHRASE)["answer"] == "Hold reset."
    assert Client(app, laptop.key).lookup("Is there a warranty?")["answer"] == "Two years."
    assert app.admin.post(f"/api/corrections/{laptop.made['id']}/revert")["correct_answer"] == "Unplug it."


def test_large_entries_go_in_pieces_both_ways_and_uploads_and_index_state_stay_behind(app, tmp_path, monkeypatch):
    monkeypatch.setattr(backup, "_PIECE_BYTES", 1)
    monkeypatch.setattr(backup, "_STEP_BYTES", 600_000)
    monkeypatch.setattr(restoring, "_SECONDS", 0)
    generator = random.Random(1)
    for number in range(2):
        variants = [encoded(generator.randbytes(5_900)) for _ in range(40)]
        app.admin.correct(f"Large {number}?", "語" * 50_000, question_variants=variants)
    app.admin.post("/api/reindex")
    upload(app.admin, "question,answer\n")

    parts = pieces(app.admin, "/api/backup")
    keys = [json.loads(line).get("key", [""])[0] for line in b"".join(parts).splitlines()]
    assert len(parts) > 2
    assert not [key for key in keys if key.startswith(("outbox", "index-state", "upload"))]
    other = App({"data_dir": tmp_path / "other"})
    try:
        assert restore(other.admin, b"".join(parts)).status == 200
        assert items(other) == items(app)
    finally:
        other.close()


def test_replacing_leaves_the_backup_and_what_was_retired(laptop, app):
    app.admin.correct("How long does shipping take?", "A week.")
    old_key = app.app_client("gone")
    app.drain()
    file, before = download(laptop.admin, "/api/backup"), app.stored()
    foretold = restore(app.admin, file, replace=True, dry_run=True).json["counts"]
    assert app.stored() == before

    assert restore(app.admin, file, replace=True).json["counts"] == foretold
    assert items(app).items() >= items(laptop).items()
    assert all(re.search("#retired#|#audit$", key.partition) for key in items(app).keys() - items(laptop).keys())
    app.drain()
    assert app.admin.stats()["corrections"] == 1
    assert app.admin.lookup("How long does the shipping take?")["answer"] is None
    assert old_key.send("POST", "/lookup", {"question": "Hello?"}).status == 401


@local_only
def test_what_has_expired_since_the_backup_stays_expired(laptop, app):
    app.clock.advance(400 * DAY)
    counts = restore(app.admin, download(laptop.admin, "/api/backup")).json["counts"]
    assert counts["expired"] > 0
    assert (contents(app.admin), len(app.admin.items("/api/keys"))) == ({}, 1)


@local_only
def test_a_bad_backup_is_refused_before_anything_is_written(laptop, app):
    file = download(laptop.admin, "/api/backup")
    lines = file.splitlines(keepends=True)
    app.admin.correct("Still here?", "Yes.")
    before = app.stored()
    for bad, cause in [
        (b"", "not an Errata backup"),
        (download(laptop.admin, "/api/export"), "not an Errata backup"),
        (gzip.compress(file), "unpack it"),
        (b"".join(lines[:-1]), "cut off"),
        (file[:-20], "cut off"),
        (b"".join(lines[:3] + lines[4:]), "checksum"),
        (file.replace(b"Hold reset", b"Hold Reset"), "checksum"),
        (b"".join([*lines[:3], b"\xff{\n", *lines[3:]]), "damaged on line 4"),
        (file + file, "after its trailer"),
        (file.replace(b'"errata_backup":1', b'"errata_backup":2'), "later release"),
        (file.replace(b'{\\"format\\":2', b'{\\"format\\":3'), "later release"),
    ]:
        refusal = restore(app.admin, bad, replace=True)
        assert (refusal.status, refusal.json["error"]["code"]) == (422, "invalid_backup")
        assert cause in refusal.message
    assert app.stored() == before
    assert restore(app.admin, b"\xef\xbb\xbf" + file.replace(b"\n", b"\r\n")).status == 200


@local_only
def test_a_dry_runs_cursor_cannot_go_on_as_a_real_restore(laptop, app):
    file = download(laptop.admin, "/api/backup")
    body = {"data": encoded(file), "size": len(file)}
    checked = app.admin.post("/api/restore", body | {"dry_run": True})
    assert app.admin.send("POST", "/api/restore", body | {"cursor": checked["cursor"]}).status == 400
