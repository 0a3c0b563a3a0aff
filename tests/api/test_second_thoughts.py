"""Decisions are made on what was seen, change nothing else, and can be taken back."""

import pytest

from tests.support.app import DAY, local_only

QUESTION = "How do I reset a router to factory settings?"
OTHER = "Where do penguins live?"
STATE = ("status", "correct_answer", "question_variants", "counter_examples", "feedback_score", "private_wordings")


@pytest.fixture
def app(make_app):
    return make_app(moderation="review")


def item(app, kind):
    [waiting] = app.admin.items("/api/review", kind=kind)
    return f"/api/review/{waiting['id']}"


def state(app):
    corrections = {each["id"]: [each[name] for name in STATE] for each in app.admin.items("/api/corrections")}
    stats = app.admin.stats()
    return (
        corrections,
        sorted((each["id"], each["supporters"]) for each in app.admin.items("/api/review")),
        [
            app.admin.lookup(question, preview=True)["answer"]
            for question in (QUESTION, OTHER, "Wipe it?", "Is it new?")
        ],
        (stats["corrections"], stats["totals"]["new_corrections"], stats["wrong_sources"]),
    )


@local_only
def test_every_decision_on_a_correction_can_be_undone(app):
    made = app.admin.correct(QUESTION, "Unplug it.", question_variants=["Wipe it?"], correct_answer_source="a.md")
    app.admin.correct(QUESTION, "Hold reset.", user="ann", wrong_answer="Unplug it.", wrong_answer_sources=["b.md"])
    app.admin.correct("Is it new?", "Yes.", user="ann")
    app.admin.vote(app.admin.lookup(QUESTION), "down", user="bo")
    app.admin.vote(app.admin.lookup("Wipe it?"), "down", user="bo", reason="wrong_match")
    same = {"answer_id": app.admin.lookup(OTHER)["answer_id"], "correction_id": made["id"], "user": "cy"}
    app.admin.post("/api/feedback/same", same)
    app.admin.post("/api/sources/invalidate", {"source": "a.md"})
    before = state(app)
    assert len(before[1]) == 6

    for item_id, _ in before[1]:
        for decision in ("approve", "reject"):
            assert app.admin.post(f"/api/review/{item_id}/{decision}")["can_undo"]
            assert state(app) != before
            app.admin.post(f"/api/review/{item_id}/undo")
            assert state(app) == before, decision
            assert app.admin.send("POST", f"/api/review/{item_id}/undo").status == 404


@local_only
def test_undoing_never_overwrites_a_later_change_and_is_offered_for_an_hour(app):
    made = app.admin.correct(QUESTION, "Hold reset.", user="ann")
    path = item(app, "correction")
    app.admin.post(f"{path}/approve")
    app.admin.patch(f"/api/corrections/{made['id']}", {"correct_answer": "Hold it for ten seconds."})
    assert app.admin.send("POST", f"{path}/undo").status == 409
    app.clock.advance(DAY)
    assert app.admin.send("POST", f"{path}/undo").status == 404
    assert app.admin.lookup(QUESTION)["answer"] == "Hold it for ten seconds."


def test_approving_needs_the_version_that_was_seen_and_keeps_what_was_not_proposed(app):
    kept = {"correct_answer_source": "a.md", "tags": ["router"], "wrong_answer": "Call us."}
    made = app.admin.correct(QUESTION, "Unplug it.", **kept)
    app.admin.correct(QUESTION, "Hold reset.", user="ann")
    app.admin.correct(QUESTION, "Turn it off.")
    path = item(app, "correction")
    assert [app.admin.send("POST", f"{path}/{each}", {"version": 1}).status for each in ("approve", "reject")] == [
        409
    ] * 2
    app.admin.post(f"{path}/approve", {"version": 2})
    assert (kept | {"correct_answer": "Hold reset."}).items() <= app.admin.get(f"/api/corrections/{made['id']}").items()


@pytest.mark.parametrize("moderation", ["open", "review"])
def test_a_wrong_pick_is_taken_back(make_app, moderation):
    app = make_app(moderation=moderation)
    made, asker = app.admin.correct(QUESTION, "Hold reset."), app.visitor()
    same = {"answer_id": asker.lookup(OTHER)["answer_id"], "correction_id": made["id"]}
    asker.post("/api/feedback/same", same)
    app.drain()
    if moderation == "review":
        app.visitor().post("/api/feedback/same", same | {"undo": True})
        assert item(app, "variant")
    asker.post("/api/feedback/same", same | {"undo": True})
    assert (asker.lookup(OTHER)["answer"], app.admin.items("/api/review")) == (None, [])


@pytest.mark.parametrize(("target", "answers"), [("served", ["New.", "New."]), ("asked", ["Old.", "New."])])
def test_a_fix_through_a_variant_changes_the_question_that_was_chosen(app, target, answers):
    app.admin.correct(QUESTION, "Old.", question_variants=[OTHER], private_question=True)
    asker = app.visitor()
    given = {"answer_id": asker.lookup(OTHER)["answer_id"]}
    shown = asker.post("/api/feedback/served", given)["correction"]
    assert shown == {"question": OTHER, "answer": "Old.", "same_question": False}
    asker.post("/api/feedback/correct", given | {"correct_answer": "New.", "target": target})
    assert asker.lookup(OTHER)["answer"] == "Old."
    app.admin.post(f"{item(app, 'correction')}/approve")
    assert [asker.lookup(question)["answer"] for question in (QUESTION, OTHER)] == answers


@local_only
def test_a_wording_cannot_be_both_a_variant_and_a_counter_example(app):
    made = app.admin.correct(QUESTION, "Hold reset.", question_variants=["Wipe it?"])
    refused = app.admin.send("PATCH", f"/api/corrections/{made['id']}", {"counter_examples": ["WIPE IT"]})
    assert (refused.status, "cannot be both" in refused.message) == (422, True)
