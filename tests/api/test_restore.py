"""A restore into a deployment that has moved on since its backup."""

import gzip
import json
from pathlib import Path

import pytest

from errata.errors import Unavailable
from errata.ports.store import Delete
from errata.records.callers import AppKey
from errata.transfer import restore as restores
from errata.transfer.backup_file import Tally, as_line
from tests.support.app import App, Client, local_only
from tests.support.transfer import contents, download, restore

QUESTION = "What is a subnet mask?"
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
both_ways = pytest.mark.parametrize("replace", [False, True], ids=["adding", "replacing"])


def back_up(app):
    app.drain()
    return download(app.admin, "/api/backup")


def restored(app, file, **options):
    """The last step, once a dry run has foretold it."""
    app.drain()
    before = app.stored()
    foretold = restore(app.admin, file, dry_run=True, **options).json
    assert app.stored() == before
    done = restore(app.admin, file, **options).json
    assert (done["phase"], done["kept_entries"]) == ("done", foretold["kept_entries"])
    app.drain()
    return done


def kept(done):
    return {(entry["kind"], entry["name"], entry["reason"]) for entry in done["kept_entries"]}


def works(client):
    return client.send("POST", "/lookup", {"question": "Hello?"}).status == 200


def vote_down(app, answer, times):
    own = app.app_client()
    return [own.vote(answer, "down", user=f"user{number}") for number in range(times)][-1]


def history(app, made):
    return [version["correct_answer"] for version in app.admin.items(f"/api/corrections/{made['id']}/history")]


def in_format_1(file):
    lines, tally = [line.replace(b'{\\"format\\":2', b'{\\"format\\":1') for line in file.splitlines()[:-1]], Tally()
    for line in lines:
        tally.add(line)
    return b"\n".join([*lines, as_line(tally.trailer())])


@pytest.fixture
def other(tmp_path):
    other = App({"data_dir": tmp_path / "other"})
    yield other
    other.close()


@both_ways
def test_a_revoked_key_stays_revoked(app, replace):
    leaked, good = app.admin.post("/api/keys", {"name": "leaked"}), app.app_client()
    file = back_up(app)
    app.admin.delete(f"/api/keys/{leaked['id']}")
    for _ in range(2):
        assert kept(restored(app, file, replace=replace)) == {("key", "leaked", "revoked")}
        assert (works(Client(app, leaked["key"])), works(good)) == (False, True)


@local_only
def test_a_revocation_travels_with_a_later_backup(app, other):
    leaked = app.admin.post("/api/keys", {})
    earlier = back_up(app)
    restored(other, earlier)
    assert works(Client(other, leaked["key"]))
    app.admin.delete(f"/api/keys/{leaked['id']}")
    for file in (back_up(app), earlier):
        restored(other, file)
        assert not works(Client(other, leaked["key"]))


@local_only
@both_ways
def test_a_key_that_format_1_revoked_by_deleting_it_stays_revoked(app, other, replace):
    app.admin.correct("Is there wifi?", "Yes.")
    earlier = in_format_1(back_up(app))
    leaked, good = app.admin.post("/api/keys", {"name": "leaked"}), app.app_client()
    file = in_format_1(back_up(app))
    app.ports.store.commit([Delete(AppKey.key_of(leaked["id"]))])
    for _ in range(2):
        assert kept(restored(app, file, replace=replace)) == {("key", "leaked", "revoked")}
        assert (works(Client(app, leaked["key"])), works(good)) == (False, True)

    # Where the data only came by a restore, a missing key was never there.
    restored(other, earlier)
    assert kept(restored(other, file, replace=replace)) == set()
    assert works(Client(other, good.token))


@local_only
@both_ways
@pytest.mark.parametrize("votes", [3, 5], ids=["flagged", "deleted"])
def test_a_cached_answer_that_was_voted_out_stays_out(app, replace, votes):
    answer = app.admin.record(QUESTION, "A kind of hat.", shared=True)
    file = back_up(app)
    assert app.admin.lookup(QUESTION)["source"] == "cache"
    assert vote_down(app, answer, votes)["flagged"]
    assert [entry[:2] for entry in kept(restored(app, file, replace=replace))] == [("cached answer", QUESTION)]
    assert app.admin.lookup(QUESTION)["source"] == "none"


@local_only
@both_ways
@pytest.mark.parametrize("then_deleted", [False, True])
def test_a_correction_that_was_voted_out_stays_out_until_it_is_approved(app, replace, then_deleted):
    made = app.admin.correct(QUESTION, "A kind of hat.")
    file = back_up(app)
    assert vote_down(app, app.admin.lookup(QUESTION), 3)["flagged"]
    if then_deleted:
        app.admin.delete(f"/api/corrections/{made['id']}")
    assert kept(restored(app, file, replace=replace)) == {("correction", QUESTION, "voted_out")}
    assert (app.admin.lookup(QUESTION)["source"], app.admin.stats()["corrections"]) == ("none", 0)
    app.admin.post(f"/api/corrections/{made['id']}/approve")
    assert app.admin.lookup(QUESTION)["answer"] == "A kind of hat."


@local_only
def test_a_memo_whose_vote_was_taken_back_stays_gone(app):
    work = "<reasoning>Sum the orders.</reasoning><sql>SELECT sum(total) FROM orders</sql>"
    answer = app.admin.record("Total revenue", work, shared=True)
    app.admin.vote(answer, "up")
    file = back_up(app)
    app.admin.vote(answer, "none")
    assert ("memo", "Total revenue", "voted_out") in kept(restored(app, file))
    assert app.admin.items("/api/memos") == []


def test_nothing_newer_is_lost_and_a_deleted_correction_comes_back(make_app):
    app = make_app(moderation="review")
    own = app.app_client()
    edited = app.admin.correct("Edited?", "Before.", tags=["old"])
    deleted = app.admin.correct("Deleted?", "Back.")
    own.correct("Edited?", "Turned down.", user="early")
    app.admin.lookup("Edited?")
    file = back_up(app)
    app.admin.post(f"/api/corrections/{edited['id']}/reject")
    app.admin.delete(f"/api/corrections/{deleted['id']}")
    app.admin.correct("Edited?", "After.", tags=["new"])
    own.vote(own.lookup("Edited?"), "up", user="fan")
    own.correct("Edited?", "Proposed.", user="late")
    own.correct("Deleted?", "Proposed meanwhile.", user="late")
    app.admin.correct("Added?", "Later.")
    waiting, totals = [item["id"] for item in app.admin.items("/api/review")], app.admin.stats()["totals"]

    done = restored(app, file)
    assert kept(done) == {("correction", "Edited?", "newer")}
    assert done["kept"]["reviewed"] == 1
    assert sorted(item["correct_answer"] for item in contents(app.admin).values()) == ["After.", "Back.", "Later."]
    assert history(app, edited) == ["After.", "Before."]
    assert [item["id"] for item in app.admin.items("/api/review")] == waiting
    assert len(app.admin.items(f"/api/corrections/{edited['id']}/feedback")) == 1
    assert (app.admin.stats()["totals"], app.admin.stats()["corrections"]) == (totals, 3)
    assert app.admin.get(f"/api/corrections/{edited['id']}")["feedback_score"] == 1
    assert app.admin.post(f"/api/corrections/{deleted['id']}/approve")["correct_answer"] == "Proposed meanwhile."


@local_only
def test_a_newer_correction_from_elsewhere_becomes_the_next_version(app, other):
    app.admin.correct(QUESTION, "First.")
    made = app.admin.correct(QUESTION, "Second.")
    other.admin.correct(QUESTION, "Newest.")
    for _ in range(2):
        restored(app, back_up(other))
        assert history(app, made) == ["Newest.", "Second.", "First."]
        assert (app.admin.lookup(QUESTION)["answer"], app.admin.stats()["corrections"]) == ("Newest.", 1)


@local_only
def test_a_correction_that_comes_back_leaves_its_wordings_to_their_new_owner(app):
    made = [
        app.admin.correct("Wifi?", "Old.", question_variants=["WLAN?", "Internet?"]),
        app.admin.correct("Pets?", "Old."),
    ]
    file = back_up(app)
    for correction in made:
        app.admin.delete(f"/api/corrections/{correction['id']}")
    app.admin.correct("Extras?", "New.", question_variants=["WLAN?", "Pets?"])
    assert kept(restored(app, file)) == {("correction", "Wifi?", "newer"), ("correction", "Pets?", "newer")}
    answers = {question: app.admin.lookup(question)["answer"] for question in ("Wifi?", "Internet?", "WLAN?", "Pets?")}
    assert answers == {"Wifi?": "Old.", "Internet?": "Old.", "WLAN?": "New.", "Pets?": "New."}


@local_only
@both_ways
@pytest.mark.parametrize("path", ["/cache/entries", "/api/memos"])
def test_a_cached_answer_or_memo_that_was_deleted_stays_out(app, replace, path):
    app.admin.vote(app.admin.record(QUESTION, "A kind of hat.", shared=True), "up")
    file = back_up(app)
    app.admin.delete(f"{path}/{app.admin.items(path)[0]['id']}")
    assert {reason for _, _, reason in kept(restored(app, file, replace=replace))} == {"removed"}
    assert app.admin.items(path) == []


@local_only
@both_ways
def test_an_answer_whose_source_changed_since_is_not_served_again(app, replace):
    app.admin.post("/api/sources/invalidate", {"source": "net.md#1"})
    app.admin.record(QUESTION, "A bit mask.", shared=True, sources=["net.md#2"])
    file = back_up(app)
    app.admin.post("/api/sources/invalidate", {"source": "net.md#2"})
    restored(app, file, replace=replace)
    assert app.admin.lookup(QUESTION)["source"] == "none"


@local_only
def test_a_change_of_source_travels_with_a_later_backup(app, other):
    other.admin.post("/api/sources/invalidate", {"source": "net.md#1"})
    other.admin.record(QUESTION, "A bit mask.", shared=True, sources=["net.md#2"])
    other.drain()
    assert other.admin.lookup(QUESTION)["source"] == "cache"
    app.admin.post("/api/sources/invalidate", {"source": "net.md#2"})
    restored(other, back_up(app))
    assert other.admin.lookup(QUESTION)["source"] == "none"


def test_a_backup_of_format_1_is_migrated_before_the_restore_ends(app):
    then = json.loads((FORMAT_1 / "local.json").read_text())
    file = gzip.decompress((FORMAT_1 / "local.backup.gz").read_bytes())
    app.clock.advance(then["time"] - app.clock())
    assert restore(app.admin, file).json["kept"] == {}
    own = Client(app, then["key"])
    assert own.lookup("Is 5 mW of -F “OK”?")["answer"] == "Hold reset."
    corrections = then["lists"]["/api/corrections"]
    assert list(contents(app.admin_in("shop"))) == [correction["id"] for correction in corrections]
    assert restore(app.admin, file).json["kept_entries"] == []

    app.drain()
    assert own.lookup(QUESTION)["source"] == "none"
    app.admin_in("shop").post("/api/release")
    assert own.lookup(QUESTION)["answer"] == "A bit mask."


@pytest.mark.parametrize("step", ["_clear_counters", "_write_counters"])
def test_a_replacing_restore_that_stops_part_way_shows_until_it_is_run_again(app, monkeypatch, step):
    app.admin.correct(QUESTION, "A bit mask.")
    file = back_up(app)

    def fail(*arguments):
        raise Unavailable("The store is down.")

    with monkeypatch.context() as patch:
        patch.setattr(restores, step, fail)
        assert restore(app.admin, file, replace=True).status == 503
    app.restart()
    health = app.visitor().get("/health")
    assert (health["ok"], health["status"], health["problems"][0]["code"]) == (False, "degraded", "restore_unfinished")
    assert app.admin.send("GET", "/api/backup").status == 409

    restored(app, file, replace=True)
    assert app.visitor().get("/health")["problems"] == []
    assert app.admin.lookup(QUESTION)["answer"] == "A bit mask."


@local_only
def test_a_wording_that_another_correction_has_taken_in_the_same_context_stays_with_it(app):
    pro = {"context": {"plan": "pro"}}
    old = app.admin.correct("Wifi?", "Old.", question_variants=["WLAN?"], **pro)
    file = back_up(app)
    app.admin.delete(f"/api/corrections/{old['id']}")
    app.admin.correct("Extras?", "New.", question_variants=["WLAN?"], **pro)
    restored(app, file)
    assert [app.admin.lookup(question, **pro)["answer"] for question in ("Wifi?", "WLAN?")] == ["Old.", "New."]
