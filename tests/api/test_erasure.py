"""Erasing an end user. Everything that Pat types or is told holds the word "zebra"."""

import json
import logging

import pytest

from errata.workflows import erasure
from tests.support.app import local_only
from tests.support.transfer import download, restore

PAT = "pat@example.org"
WORK = "<reasoning>Count each zebra.</reasoning><sql>SELECT count(*) FROM zebra</sql>"
RESET = "How do I reset a router to factory settings?"


@pytest.fixture
def app(make_app, upstream):
    return make_app(moderation="review", **upstream.settings)


def approve_all(app):
    for item in app.admin.items("/api/review"):
        if item["kind"] != "disputed":
            app.admin.post(f"/api/review/{item['id']}/approve")
    app.drain()


def live_a_week(app, upstream):
    own = app.app_client()
    reset = app.admin.correct(RESET, "Hold reset.")
    app.admin.correct("Is there wifi?", "Yes.")
    # A shared answer, which Sam then gets from the cache, votes up into a memo, and votes down.
    upstream.script("A zebra is striped.")
    own.chat("What is a zebra?", user=PAT, shared=True)
    own.vote(own.record("Size of the zebra herd", WORK, user=PAT), "up", user=PAT, comment="Good zebra")
    shared = own.record("What is a subnet mask?", "A bit mask.", user="sam", shared=True)
    app.drain()
    own.vote(own.lookup("What is a zebra?", user="sam"), "up", user="sam")
    own.vote(own.lookup("What is a zebra?", user="kim"), "down", user="kim")
    own.vote(shared, "down", user=PAT, comment="Not for a zebra")
    own.vote(own.lookup("Is there wifi?", user=PAT), "down", user=PAT, comment="My zebra had none")
    # A variant, a counter-example, and corrections from their own messages.
    asked = own.lookup("My zebra wants a blank router", user=PAT)
    own.post("/api/feedback/same", {"answer_id": asked["answer_id"], "correction_id": reset["id"], "user": PAT})
    told = own.record("Can my zebra pause the plan?", "No zebra can.", user=PAT)
    fix = {
        "answer_id": told["answer_id"],
        "correct_answer": "Under Billing.",
        "public_question": "Can I pause my plan?",
    }
    app.admin.post("/api/feedback/correct", fix)
    own.correct("Are pets allowed?", "Small ones.", user=PAT, wrong_answer="Only a zebra.")
    approve_all(app)
    # A reviewer answers one of their gaps, and merges that correction into another.
    own.lookup("Does a zebra need a ticket?", user=PAT)
    gaps = [wording for gap in app.admin.get("/api/gaps")["items"] for wording in gap["wordings"]]
    answer = {"correct_answer": "Hold reset.", "public_question": "Do animals need tickets?"}
    answered = app.admin.post(
        "/api/gaps/correct", answer | {"wording_ids": [it["id"] for it in gaps if "ticket" in it["question"]]}
    )
    app.admin.post(f"/api/corrections/{reset['id']}/merge", {"other_id": answered["id"]})
    # The app does not name them when it reports a wrong match.
    own.vote(own.lookup("Does a zebra need a ticket?", user=PAT), "down", reason="wrong_match")
    assert own.lookup("My zebra wants a blank router", user="sam")["verified"]
    own.correct("Who feeds the zebra?", "The zebra keeper.", user=PAT)
    own.correct("Is there wifi?", "Ask the zebra.", user=PAT)
    own.record("Where is my zebra?", "Your zebra is on its way.", user=PAT, shared=True)  # still waits for the indexer
    return own


def traces(app):
    """Sam and Kim typed two of these questions themselves, so their own records are no trace of Pat."""
    items = [json.loads(line) for line in download(app.admin, "/api/backup").splitlines()]
    bodies = [json.loads(item["body"]) for item in items if "body" in item]
    others = [body | {"question": ""} if body.get("asker") in ("user:sam", "user:kim") else body for body in bodies]
    return [body for body in others if "zebra" in json.dumps(body).lower() or PAT in json.dumps(body)]


def test_nothing_of_them_stays_and_published_corrections_do(app, upstream):
    own = live_a_week(app, upstream)
    app.app_client("shop").record("Another person of that name", "Hello.", user=PAT)
    assert len(traces(app)) > 20
    done = app.admin.delete(f"/api/users/{PAT}")
    assert (done["finished"], done["to_reword"]) == (True, [])
    app.drain()
    assert {body["space"] for body in traces(app)} == {"shop"}

    answers = {RESET: "Hold reset.", "Can I pause my plan?": "Under Billing.", "Are pets allowed?": "Small ones."}
    assert {question: own.lookup(question)["answer"] for question in answers} == answers
    assert own.lookup("What is a subnet mask?")["answer"] == "A bit mask."
    assert own.lookup("My zebra wants a blank router")["answer"] is None
    assert own.post("/api/memos/recall", {"query": "Size of the zebra herd", "user": PAT})["items"] == []
    assert [item["kind"] for item in app.admin.items("/api/review")] == ["disputed"]
    corrections = {each["original_question"]: each for each in app.admin.items("/api/corrections")}
    assert (len(corrections), corrections["Are pets allowed?"]["corrected_by"]) == (4, "erased")
    assert app.admin.items("/api/audit", actor="erased")
    assert [line["actor"] for line in app.admin.items("/api/audit", thing="user")] == ["admin"]

    paused = corrections["Can I pause my plan?"]["id"]
    assert app.admin.correct("Can I pause my plan?", "Under Account.")["id"] == paused
    assert app.admin.post(f"/api/corrections/{paused}/revert")["original_question"] == "Can I pause my plan?"


@pytest.mark.parametrize("replace", [False, True], ids=["adding", "replacing"])
def test_an_older_backup_does_not_bring_them_back(app, upstream, replace):
    own = live_a_week(app, upstream)
    file = download(app.admin, "/api/backup")
    app.admin.delete(f"/api/users/{PAT}")
    app.admin.delete(f"/api/corrections/{own.lookup('Can I pause my plan?')['correction_id']}")
    done = restore(app.admin, file, replace=replace)
    assert done.json["kept"]["erased"] > 10
    assert b"zebra" not in done.body
    app.drain()
    assert traces(app) == []
    assert own.lookup("Can I pause my plan?")["answer"] == "Under Billing."


@local_only
def test_what_they_say_after_coming_back_is_restored(app):
    app.admin.delete(f"/api/users/{PAT}")
    answer = app.app_client().record("Back again?", "Welcome.", user=PAT)
    restore(app.admin, download(app.admin, "/api/backup"), replace=True)
    assert app.admin.vote(answer, "down")["feedback_score"] == -1


@local_only
def test_a_correction_with_no_question_but_theirs_is_reported(app):
    own = app.app_client()
    for question in ("Can I pause my plan?", "I'm Pat, where is my parcel?"):
        told = own.record(question, "No idea.", user="pat")
        app.admin.post("/api/feedback/correct", {"answer_id": told["answer_id"], "correct_answer": "See your account."})
    listed = app.admin.delete("/api/users/pat")["to_reword"]
    assert len(listed) == 2
    assert own.lookup("Can I pause my plan?")["verified"]
    assert b"parcel" not in download(app.admin, "/api/backup")

    for id, question in zip(listed, ("First?", "Second?"), strict=True):
        app.admin.patch(f"/api/corrections/{id}", {"public_question": question})
    assert app.admin.delete("/api/users/pat")["to_reword"] == []
    assert {each["original_question"] for each in app.admin.items("/api/corrections")} == {"First?", "Second?"}


@local_only
def test_the_queue_finishes_a_long_erasure_and_no_backup_is_made_meanwhile(app, upstream, monkeypatch):
    live_a_week(app, upstream)
    monkeypatch.setattr(erasure, "_REQUEST_SECONDS", 0)
    monkeypatch.setattr(erasure, "_PAGE_ITEMS", 7)
    begun = app.admin.delete(f"/api/users/{PAT}")
    assert (begun["finished"], app.admin.send("GET", "/api/backup").status) == (False, 409)
    app.restart()
    app.drain()
    assert app.admin.get(f"/api/erasures/{begun['id']}")["finished"]
    assert traces(app) == []


@local_only
def test_the_text_leaves_the_laptops_files_and_never_reaches_its_log(app, caplog):
    own = app.app_client()
    own.vote(own.record("Size of the zebra herd", WORK, user=PAT), "up", user=PAT)
    approve_all(app)

    def files():
        found = [path for path in app.settings["data_dir"].rglob("*") if path.is_file()]
        return {
            path.name.split(".")[0] for path in found if any(w in path.read_bytes() for w in (b"zebra", PAT.encode()))
        }

    assert files() == {"errata", "parts"}
    with caplog.at_level(logging.INFO, "errata"):
        app.admin.delete(f"/api/users/{PAT}")
    assert [record.path for record in caplog.records if hasattr(record, "path")] == ["/api/users/…"]
    app.drain()
    app.sweep()
    assert files() == set()


@local_only
@pytest.mark.parametrize("name", ['a/b?c#"d"\\', "auth0|42", "Zoë 🦓", "pat"])
def test_any_name_is_erased_and_no_longer_name_with_it(app, name):
    own = app.app_client()
    theirs, others = (own.record("Hello?", "Hi.", user=user) for user in (name, f"{name}2"))
    assert app.admin.post("/api/erasures", {"user": name})["removed"] == 1
    votes = [
        app.admin.send("POST", "/api/feedback", {"answer_id": it["answer_id"], "vote": "down"})
        for it in (theirs, others)
    ]
    assert [vote.status for vote in votes] == [404, 200]


@local_only
def test_what_came_through_the_openai_routes_is_erased(app, upstream):
    own, turns = app.app_client(), [{"role": "user", "content": "Where is my zebra?"}]
    upstream.default = "Your zebra is on its way."
    own.post("/v1/chat/completions", {"model": "any", "messages": turns, "user": PAT, "shared": True})
    first = own.post("/v1/responses", {"model": "any", "input": "Feed my zebra", "safety_identifier": PAT})
    own.post("/v1/responses", {"model": "any", "input": "And then?", "previous_response_id": first["id"], "user": PAT})
    app.drain()
    assert traces(app)
    app.admin.delete(f"/api/users/{PAT}")
    assert traces(app) == []
