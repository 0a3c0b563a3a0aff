import pytest

from tests.support.app import DAY

QUESTION = "How do I reset my router to factory settings?"
PARAPHRASE = "How can I reset my router to the factory settings?"


@pytest.fixture
def reviewed(make_app):
    return make_app(moderation="review")


def path(correction, action=""):
    return f"/api/corrections/{correction['id']}{action}"


def queue(app):
    return [(item["kind"], item["supporters"]) for item in app.admin.items("/api/review")]


def decide(app, action):
    (item,) = app.admin.items("/api/review")
    app.admin.post(f"/api/review/{item['id']}/{action}")


def test_a_proposal_is_never_served_until_it_is_approved(reviewed):
    app = reviewed
    made = app.visitor().correct(QUESTION, "Hold reset.", question_variants=["Router wipe"])
    app.drain()
    assert made["status"] == "pending"
    for question in (QUESTION, PARAPHRASE, "Router wipe"):
        assert (app.admin.lookup(question)["source"], app.admin.lookup(question)["related"]) == ("none", [])
    assert [item["correct_answer"] for item in app.admin.items("/api/corrections", status="pending")] == ["Hold reset."]

    approved = app.admin.post(path(made, "/approve"))
    app.drain()
    assert (approved["status"], approved["version"], queue(app)) == ("live", 1, [])
    assert all(app.admin.lookup(question)["verified"] for question in (QUESTION, PARAPHRASE, "Router wipe"))
    assert app.admin.post(path(made, "/approve"))["version"] == 1


def test_only_the_admins_own_corrections_skip_review(reviewed):
    assert reviewed.admin.correct("One?", "A.")["status"] == "live"
    assert reviewed.admin.correct("Two?", "A.", user="u1")["status"] == "pending"
    assert reviewed.app_client().correct("Three?", "A.")["status"] == "pending"
    assert reviewed.visitor().correct("Four?", "A.", user="admin")["status"] == "pending"


def test_a_rejected_proposal_is_not_served_and_can_be_made_anew(reviewed):
    made = reviewed.visitor().correct(QUESTION, "Spam.", question_variants=["Spam variant"])
    assert reviewed.admin.post(path(made, "/reject"))["status"] == "rejected"
    assert (reviewed.admin.lookup(QUESTION)["source"], queue(reviewed)) == ("none", [])
    reviewed.visitor().correct(QUESTION, "Hold reset.")
    approved = reviewed.admin.post(path(made, "/approve"))
    assert (approved["correct_answer"], approved["question_variants"]) == ("Hold reset.", [])


def test_a_pending_edit_leaves_the_live_version_in_service(reviewed):
    app = reviewed
    made = app.admin.correct(QUESTION, "First.")
    app.visitor().correct(QUESTION, "Spam.")
    assert app.admin.lookup(QUESTION)["answer"] == "First."
    (item,) = app.admin.items("/api/review")
    assert (item["content"]["correct_answer"], item["correction"]["correct_answer"]) == ("Spam.", "First.")

    assert app.admin.post(path(made, "/reject"))["status"] == "live"
    assert app.admin.send("POST", path(made, "/reject")).status == 409
    app.visitor().correct(QUESTION, "Second.")
    assert app.admin.post(path(made, "/approve"))["version"] == 2
    assert app.admin.lookup(QUESTION)["answer"] == "Second."


def test_people_who_propose_the_same_are_counted_and_rivals_are_kept(reviewed):
    app, first = reviewed, reviewed.visitor()
    first.correct(QUESTION, "A typo.")
    made = first.correct(QUESTION, "Hold reset.")
    first.correct(QUESTION, "Hold reset.")
    app.visitor().correct(QUESTION.lower(), "Hold reset.")
    app.visitor().correct(QUESTION, "Call us.")
    items = app.admin.get(path(made))["review_items"]
    assert [(item["content"]["correct_answer"], item["supporters"]) for item in items] == [
        ("Hold reset.", 2),
        ("Call us.", 1),
    ]

    assert app.admin.post(path(made, "/reject"))["correct_answer"] == "Call us."
    assert app.admin.send("POST", path(made, "/approve"), {"item_id": items[0]["id"]}).status == 404
    assert app.admin.post(path(made, "/approve"), {"item_id": items[1]["id"]})["correct_answer"] == "Call us."


def test_junk_proposals_keep_no_real_one_out(reviewed):
    for number in range(20):
        made = reviewed.visitor().correct(QUESTION, f"Answer {number}.")
    assert reviewed.visitor().correct(QUESTION, "The real one.")["status"] == "pending"
    reviewed.admin.delete(path(made))
    (left,) = reviewed.admin.items("/api/review")
    reviewed.admin.post(f"/api/review/{left['id']}/approve")
    assert reviewed.admin.lookup(QUESTION)["answer"] == "The real one."


def test_a_proposal_outlives_the_correction_that_it_would_replace(reviewed):
    reviewed.admin.correct(QUESTION, "First.")
    reviewed.clock.advance(364 * DAY)
    reviewed.visitor().correct(QUESTION, "Second.")
    reviewed.clock.advance(2 * DAY)
    decide(reviewed, "approve")
    assert (reviewed.admin.lookup(QUESTION)["answer"], queue(reviewed)) == ("Second.", [])


def test_approving_a_variant_that_was_taken_meanwhile_is_a_conflict(reviewed):
    made = reviewed.visitor().correct(QUESTION, "A.", question_variants=["Router wipe"])
    reviewed.admin.correct("Router wipe", "B.")
    assert reviewed.admin.send("POST", path(made, "/approve")).status == 409
    assert queue(reviewed) == [("correction", 1)]


def test_under_review_down_votes_dispute_but_never_withdraw(reviewed):
    app = reviewed
    made = app.admin.correct(QUESTION, "A.")
    served = app.admin.lookup(QUESTION)
    for host in range(6):
        outcome = app.visitor(f"203.0.113.{host}").vote(served, "down", comment="Outdated")
    assert (outcome["feedback_score"], outcome["flagged"], outcome["deleted"]) == (-6, False, False)
    assert app.admin.lookup(QUESTION)["verified"]
    assert queue(app) == [("disputed", 6)]
    assert {vote["comment"] for vote in app.admin.items(path(made, "/feedback"))} == {"Outdated"}
    decide(app, "reject")
    assert not app.admin.lookup(QUESTION)["verified"]
    assert app.admin.post(path(made, "/approve"))["status"] == "live"


def test_under_open_moderation_votes_flag_a_correction_but_never_destroy_it(app):
    made = app.admin.correct(QUESTION, "A.")
    app.drain()
    served = app.admin.lookup(QUESTION)
    assert [app.visitor().vote(served, "down")["flagged"] for _ in range(6)] == [False] * 2 + [True] * 4
    assert [app.admin.lookup(question)["source"] for question in (QUESTION, PARAPHRASE)] == ["none"] * 2
    assert app.admin.get(path(made))["status"] == "flagged"

    decide(app, "approve")
    app.drain()
    app.visitor().vote(served, "down")
    assert app.admin.get(path(made))["feedback_score"] == 0
    assert app.admin.lookup(PARAPHRASE)["verified"]


def test_a_withdrawn_down_vote_ends_the_dispute(reviewed):
    reviewed.admin.correct(QUESTION, "A.")
    visitor = reviewed.visitor()
    served = visitor.lookup(QUESTION)
    visitor.vote(served, "down")
    assert queue(reviewed) == [("disputed", 1)]
    assert visitor.vote(served, "none")["feedback_score"] == 0
    assert queue(reviewed) == []


def test_late_votes_on_a_replaced_answer_do_not_touch_the_new_one(app):
    made = app.admin.correct(QUESTION, "First.")
    old = app.admin.lookup(QUESTION)
    app.visitor().vote(old, "down")
    app.admin.correct(QUESTION, "Second.")
    for _ in range(3):
        app.visitor().vote(old, "down")
    stored = app.admin.get(path(made))
    assert (stored["status"], stored["feedback_score"], queue(app)) == ("live", 0, [])


@pytest.mark.parametrize("moderation", ["open", "review"])
def test_a_wrong_match_blocks_the_pairing_and_leaves_the_score(make_app, moderation):
    app = make_app(moderation=moderation)
    made = app.admin.correct(QUESTION, "A.")
    app.drain()
    visitor = app.visitor()
    served = visitor.lookup(PARAPHRASE)
    for _ in range(2):
        outcome = visitor.vote(served, "down", reason="wrong_match")
    assert outcome["feedback_score"] == 0
    if moderation == "review":
        assert (outcome["counter_example_status"], queue(app)) == ("pending", [("counter_example", 1)])
        assert app.admin.lookup(PARAPHRASE)["verified"]
        decide(app, "approve")
    assert not app.admin.lookup(PARAPHRASE)["verified"]
    assert not app.admin.lookup("how can i reset my router to the factory settings please")["verified"]
    assert app.admin.lookup(QUESTION)["verified"]
    stored = app.admin.get(path(made))
    assert (stored["feedback_score"], stored["counter_examples"]) == (0, [PARAPHRASE])
    assert len(app.admin.items(path(made, "/feedback"))) == 1


def test_a_wrong_match_on_a_variant_takes_the_variant_away(app):
    app.admin.correct(QUESTION, "A.", question_variants=["Router wipe"])
    app.visitor().vote(app.admin.lookup("router wipe"), "down", reason="wrong_match")
    assert not app.admin.lookup("Router wipe")["verified"]


@pytest.mark.parametrize("moderation", ["open", "review"])
def test_picking_a_related_question_makes_a_variant(make_app, moderation):
    app = make_app(moderation=moderation, match_threshold=0.999)
    made = app.admin.correct(QUESTION, "A.")
    app.drain()
    visitor = app.visitor()
    unsure = visitor.lookup(PARAPHRASE)
    assert (unsure["source"], [related["correction_id"] for related in unsure["related"]]) == ("none", [made["id"]])
    taught = visitor.post("/api/feedback/same", {"answer_id": unsure["answer_id"], "correction_id": made["id"]})
    assert (taught["variant"], taught["status"]) == (PARAPHRASE, "live" if moderation == "open" else "pending")
    if moderation == "review":
        assert not app.admin.lookup(PARAPHRASE)["verified"]
        decide(app, "approve")
    assert app.admin.lookup(PARAPHRASE)["match"]["kind"] == "exact"
