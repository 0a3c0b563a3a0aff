"""The audit log, and the figures for Prometheus."""

import csv
import io
import json
from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families

from errata.errors import Unavailable
from errata.ports.store import Put
from errata.records.audit import AuditEntry
from errata.storage.kinds import kind_of
from tests.support.app import local_only
from tests.support.transfer import download, import_file, restore


def story(app, **filters):
    """Oldest first."""
    lines = reversed(app.admin.items("/api/audit", limit=3, **filters))
    return [(line["actor"], line["action"], line["thing"], *line["fields"]) for line in lines]


def test_every_change_is_logged_with_its_actor(make_app, receiver):
    app = make_app(moderation="review", webhook_allowed_networks="127.0.0.1")
    dana, own = app.person("reviewer", name="Dana"), app.app_client()
    path = f"/api/corrections/{own.correct('Is there wifi?', 'Yes.', user='pat')['id']}"
    dana.post(f"{path}/approve")
    dana.patch(path, {"correct_answer": "No.", "tags": ["rooms"]})
    own.vote(own.lookup("Is there wifi?"), "up", user="pat")
    own.correct("Is there wifi?", "Sometimes.", user="sam")
    dana.post(f"{path}/reject")
    dana.delete(path)
    import_file(dana, "question,answer\nPets?,No.\n")
    memo = own.vote(own.record("Revenue", "<sql>SELECT sum(total) FROM orders</sql>", shared=True), "up", user="pat")
    dana.post(f"/api/review/{dana.items('/api/review')[0]['id']}/approve")
    app.drain()
    dana.delete(f"/api/memos/{memo['memo_id']}")
    app.admin.delete(f"/api/webhooks/{app.admin.post('/api/webhooks', {'url': receiver.url})['id']}")
    for things in ("/api/keys", "/api/people"):
        app.admin.delete(f"{things}/{app.admin.items(things)[0]['id']}")
    assert story(app) == [
        ("admin", "created", "person"),
        ("admin", "created", "key"),
        ("user:pat", "proposed", "correction"),
        ("person:Dana", "published", "correction", "status"),
        ("person:Dana", "changed", "correction", "correct_answer", "tags"),
        ("user:sam", "proposed", "correction"),
        ("person:Dana", "dismissed", "correction"),
        ("person:Dana", "deleted", "correction"),
        ("person:Dana", "created", "correction"),
        ("user:pat", "proposed", "memo"),
        ("person:Dana", "published", "memo", "awaits_review"),
        ("person:Dana", "deleted", "memo"),
        ("admin", "created", "webhook"),
        ("admin", "deleted", "webhook"),
        ("admin", "revoked", "key"),
        ("admin", "removed", "person", "removed"),
    ]


@local_only
def test_a_change_whose_line_cannot_be_written_is_not_made(app, monkeypatch):
    commit = app.ports.store.commit

    def without_the_log(writes, **options):
        if any(isinstance(write, Put) and kind_of(write.key) is AuditEntry for write in writes):
            raise Unavailable("The store is down.")
        commit(writes, **options)

    monkeypatch.setattr(app.ports.store, "commit", without_the_log)
    before = app.stored()
    bodies = {
        "/api/feedback/correct": {"original_question": "Wifi?", "correct_answer": "Yes."},
        "/api/keys": {},
        "/api/people": {"name": "Dana", "role": "admin"},
    }
    assert {app.admin.send("POST", path, body).status for path, body in bodies.items()} == {503}
    assert app.stored() == before


def test_the_log_is_filtered_and_exported(app):
    dana = app.person("reviewer", ["shop", "default"], name="=Dana")
    first = app.admin.correct("Wifi?", "Yes.")
    app.clock.advance(3_600)
    between = datetime.fromtimestamp(app.clock() - 60, UTC).isoformat()
    dana.correct("=1+1?", "Zwei, natürlich.")
    app.admin_in("shop").correct("Pets?", "No.")
    danas = [("person:=Dana", "created", "correction")]
    assert story(app, actor="=Dana") == story(app, since=between, space="default") == danas
    assert story(app, thing=first["id"]) == story(app, space="shop") == [("admin", "created", "correction")]
    assert [thing for _, _, thing in story(app, until=between)] == ["person", "correction"]
    assert len(story(app, thing="correction", action="created")) == 3
    assert story(app, since="2999-01-01") == story(app, until="1980-01-01") == []
    assert len(story(app, until=datetime.fromtimestamp(app.clock(), UTC).date())) == 4

    rows = list(csv.DictReader(io.StringIO(download(app.admin, "/api/audit/export", limit=3).decode("utf-8-sig"))))
    assert [row["name"] for row in rows] == ["Pets?", "'=1+1?", "Wifi?", "'=Dana (reviewer)"]
    lines = download(app.admin, "/api/audit/export", format="jsonl", actor="admin").splitlines()
    assert list(map(json.loads, lines)) == app.admin.items("/api/audit", actor="admin")


@local_only
def test_a_restore_is_logged_and_erases_no_line(app):
    app.admin.correct("Wifi?", "Yes.")
    file = download(app.admin, "/api/backup")
    app.admin.correct("Pets?", "No.")
    restore(app.person("admin", None, name="Lee"), file, replace=True)
    assert len(story(app, actor="admin")) == 3
    lines = app.admin.items("/api/audit", actor="Lee")
    assert sorted((line["name"], line["action"], line["cause"]) for line in lines) == [
        ("Pets?", "deleted", "restore"),
        ("Wifi?", "created", "restore"),
        ("Wifi?", "deleted", "restore"),
    ]


def test_prometheus_reads_each_spaces_figures_with_a_viewers_token(make_app):
    app = make_app(moderation="review")
    own = app.app_client("shop")
    app.admin_in("shop").correct("Wifi?", "Yes.")
    own.vote(own.lookup("Wifi?"), "down", user="pat")
    own.lookup("Pets?")
    assert app.visitor().send("GET", "/metrics").status == 401
    text = app.person("viewer", ["*"]).send("GET", "/metrics").body.decode()
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    assert {(each.name, *sorted(each.labels.values())): each.value for each in samples if each.value} == {
        ("errata_questions_total", "correction", "shop"): 1,
        ("errata_questions_total", "none", "shop"): 1,
        ("errata_votes_total", "down", "shop"): 1,
        ("errata_new_corrections_total", "shop"): 1,
        ("errata_live_corrections", "shop"): 1,
        ("errata_review_waiting", "shop"): 1,
        ("errata_index_ready",): 1,
        ("errata_index_backlog",): 1,
    }
