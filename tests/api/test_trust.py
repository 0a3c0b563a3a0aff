"""Who may change things, on a laptop's defaults."""

import pytest

from tests.support.app import Client, local_only

QUESTION = "Is there wifi on board?"


@pytest.fixture
def app(make_app):
    return make_app(moderation="local")


def test_an_apps_end_users_wait_for_review_and_their_votes_withdraw_nothing(app):
    own = app.app_client()
    app.admin.correct(QUESTION, "Yes.")
    assert own.correct(QUESTION, "No.", user="a")["status"] == "pending"
    for user in "abcde":
        own.vote(own.lookup(QUESTION), "down", user=user)
    assert own.lookup(QUESTION)["answer"] == "Yes."
    assert {item["kind"] for item in app.admin.items("/api/review")} == {"correction", "disputed"}


@local_only
def test_the_local_page_answers_first_but_overrules_no_reviewer(app):
    page = app.visitor()
    assert page.correct("Is there a bar?", "Yes.")["status"] == "live"
    app.admin.correct(QUESTION, "Yes.")
    for fields in ({}, {"context": {"plan": "pro"}}, {"valid_from": "2020-01-01"}):
        assert page.correct(QUESTION, "No.", **fields)["status"] == "pending"
    body = {"original_question": "Is there a pool?", "correct_answer": "Yes."}
    for proxied in ({"x-forwarded-for": "203.0.113.9"}, {"x-forwarded-proto": "https"}, {"host": "help.example.com"}):
        assert page.send("POST", "/api/feedback/correct", body, headers=proxied).json["status"] == "pending"


@local_only
def test_the_local_page_takes_back_its_own_lessons_but_not_a_reviewers(app):
    page, variant, other, own = app.visitor(), "Can I get online?", "Is there a socket?", "Any internet?"
    made = app.admin.correct(QUESTION, "Yes.", question_variants=[variant])
    app.admin.patch(f"/api/corrections/{made['id']}", {"counter_examples": [other]})

    def same(question, **fields):
        body = {"answer_id": page.lookup(question)["answer_id"], "correction_id": made["id"], **fields}
        return page.post("/api/feedback/same", body)["status"]

    assert page.vote(page.lookup(variant), "down", reason="wrong_match")["counter_example_status"] == "pending"
    assert [same(variant, undo=True), same(other)] == ["pending", "pending"]
    assert [same(own), same(own, undo=True)] == ["live", "live"]
    assert [page.lookup(question)["verified"] for question in (variant, other, own)] == [True, False, False]


@pytest.mark.parametrize("moderation", ["open", "local", "review"])
@local_only
def test_one_client_without_a_cookie_is_one_voter(make_app, moderation):
    app = make_app(moderation=moderation)
    answer = app.admin.record(QUESTION, "Yes.", shared=True)
    app.drain()
    assert [Client(app).vote(answer, "down")["feedback_score"] for _ in range(6)] == [-1] * 6
    assert app.admin.lookup(QUESTION)["source"] == "cache"


@local_only
def test_a_refusal_past_the_rate_limit_writes_nothing(make_app, monkeypatch):
    app, writes = make_app(rate_limit_per_minute=2), []
    app.clock.advance(60 - app.clock() % 60)
    visitor = app.visitor()
    visitor.lookup(QUESTION)
    visitor.lookup(QUESTION)
    monkeypatch.setattr(app.ports.counters, "add", writes.append)
    assert ({visitor.send("POST", "/lookup", {"question": QUESTION}).status for _ in range(5)}, writes) == ({429}, [])
