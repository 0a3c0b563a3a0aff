"""Where an answer came from decides who may see it, and what one asker typed reaches no other."""

import json

import pytest

from tests.support.app import Client, local_only
from tests.support.memos import PROMPT, QUERY, SQL, WORK

PAT = "I'm Pat (pat@example.org), how do I pause my plan?"
PAUSE = "Open Billing and choose Pause."


def completion(client, question, **fields):
    body = {"model": "test-model", "messages": [{"role": "user", "content": question}], **fields}
    return client.post("/v1/chat/completions", body)["choices"][0]["message"]["content"]


def recalled(client, **fields):
    return [memo["sql"] for memo in client.post("/api/memos/recall", {"query": QUERY, **fields})["items"]]


@local_only
@pytest.mark.parametrize("naming", [{"user": "a"}, {"safety_identifier": "a"}, {"metadata": {"account": "a"}}])
def test_what_the_upstream_told_a_named_user_goes_to_nobody_else(model_app, upstream, naming):
    own = model_app.app_client()
    upstream.script("412 Euro.", "7 Euro.", "Please sign in.")
    completion(own, "Wie hoch ist mein Kontostand?", **naming)
    model_app.drain()
    assert completion(own, "Wie hoch ist mein Kontostand?", user="b") == "7 Euro."
    assert model_app.visitor().chat("Wie hoch ist mein Kontostand?")["answer"] == "Please sign in."


def test_a_recorded_answer_is_private_but_can_be_voted_on_and_corrected(app):
    own = app.app_client()
    answer = own.record("order status", "Shipped to Elm Street.", user="a")
    app.drain()
    assert (answer["shared"], own.lookup("order status", user="b")["source"]) == (False, "none")
    assert app.admin.items("/cache/entries") == []
    assert own.vote(answer, "down", user="a")["feedback_score"] == -1
    app.admin.post("/api/feedback/correct", {"answer_id": answer["answer_id"], "correct_answer": "See Orders."})
    fixed = own.lookup("order status", user="b")
    assert fixed["answer"] == "See Orders."
    assert "Elm" not in json.dumps(fixed)


@local_only
def test_a_key_can_share_by_default_and_a_request_can_take_that_back(app):
    own = Client(app, app.admin.post("/api/keys", {"name": "faq", "shared": True})["key"])
    own.record("What is a subnet mask?", "A bit mask.", user="a")
    own.record("What is a gateway?", "A router.", user="a", shared=False)
    app.drain()
    assert [own.lookup(f"What is a {what}?")["source"] for what in ("subnet mask", "gateway")] == ["cache", "none"]
    assert app.visitor().send("POST", "/chat", {"question": "Q?", "shared": True}).status == 403


@pytest.mark.parametrize("repeated", [{}, {"original_question": PAT}], ids=["by id", "and repeated"])
def test_a_customers_message_matches_but_is_shown_only_once_a_reviewer_gives_a_wording(model_app, upstream, repeated):
    app = model_app
    said = app.visitor().chat(PAT)
    made = app.admin.post("/api/feedback/correct", {"answer_id": said["answer_id"], "correct_answer": PAUSE} | repeated)
    app.drain()
    upstream.requests.clear()
    other = app.visitor().chat("How do I pause my plan?")
    seen = json.dumps(other) + "".join(request.prompt for request in upstream.requests)
    assert PAUSE in seen
    assert "pat@" not in seen.lower()

    app.admin.patch(f"/api/corrections/{made['id']}", {"public_question": "How do I pause my plan?"})
    assert app.visitor().chat("how do I pause my plan")["match"]["question"] == "How do I pause my plan?"


@local_only
def test_a_cached_answer_shows_no_other_askers_words_and_keeps_their_name_to_their_wording(make_app, upstream):
    app = make_app(**upstream.settings, matcher="cosine", cache_distance=0.5, trusted_distance=0.5)
    upstream.script("A mask splits an address in two.", "Marguerite, hold the reset button.", "Hold it.")
    app.visitor().chat("What is a subnet mask?")
    app.visitor().chat("Marguerite here. How can a router be reset to factory settings?")
    app.drain()
    hit = app.visitor().chat("What does subnet mask mean?")
    assert (hit["source"], hit["match"]["question"]) == ("cache", None)
    assert app.visitor().chat("How can a router be reset to factory settings?")["answer"] == "Hold it."


@pytest.mark.parametrize(
    ("asking", "recalling"), [({"cache": False}, {"user": "a"}), ({"scope": "finance"}, {"scope": "finance"})]
)
def test_a_memo_keeps_to_its_answers_audience_until_a_reviewer_widens_it(model_app, upstream, asking, recalling):
    own = model_app.app_client()
    upstream.script(WORK)
    memo_id = own.vote(own.chat(PROMPT, user="a", **asking), "up", user="a")["memo_id"]
    model_app.drain()
    assert (recalled(own, **recalling), recalled(own, user="b"), recalled(own)) == ([SQL], [], [])

    model_app.admin.patch(f"/api/memos/{memo_id}", {"shared": True, "every_scope": True})
    model_app.drain()
    (memo,) = own.post("/api/memos/recall", {"query": QUERY, "user": "b"})["items"]
    assert (memo["sql"], memo["prompt"]) == (SQL, None)
    assert PROMPT not in memo["message"]


@local_only
def test_a_memo_made_under_another_system_prompt_does_not_reach_a_visitor(model_app, upstream):
    own = model_app.app_client()
    upstream.script(WORK)
    messages = [{"role": "system", "content": "You advise the board."}, {"role": "user", "content": PROMPT}]
    own.vote(own.chat(messages), "up")
    model_app.drain()
    upstream.script(f"<recall>{QUERY}</recall>", "No idea.")
    assert model_app.visitor().chat("Which region earned most?")["memos"] == []


@local_only
def test_an_answer_written_from_a_private_memo_is_private(model_app, upstream):
    own = model_app.app_client()
    own.vote(own.record(PROMPT, WORK, user="a"), "up", user="a")
    model_app.drain()
    upstream.script(f"<recall>{QUERY}</recall>", "The north, by our figures.")
    answer = own.chat("Which region earned most?", user="a")
    model_app.drain()
    assert (len(answer["memos"]), answer["shared"], model_app.admin.items("/cache/entries")) == (1, False, [])


@local_only
def test_a_refusal_quotes_no_askers_message(make_app):
    app, question = make_app(moderation="local"), "How do I pause my plan?"
    said, made = app.visitor().lookup(PAT), app.admin.correct(question, PAUSE)
    app.admin.post("/api/feedback/same", {"answer_id": said["answer_id"], "correction_id": made["id"]})
    app.admin.vote(app.admin.lookup(question), "down")
    app.admin.post(f"/api/corrections/{made['id']}/reject", {})
    app.admin.post("/api/feedback/correct", {"answer_id": said["answer_id"], "correct_answer": "Call us."})
    proposal = {"original_question": question, "correct_answer": "You cannot."}
    refusal = app.visitor("203.0.113.9").send("POST", "/api/feedback/correct", proposal)
    assert (refusal.status, "Pat" in refusal.message) == (409, False)


@local_only
def test_a_visitor_cannot_vote_on_anothers_private_answer_by_asking_the_same(model_app):
    asker, other = model_app.visitor(), model_app.visitor()
    asker.chat("Which tariff suits best?", cache=False)
    path = f"/cache/entries/{other.lookup('Which tariff suits best?')['cache_entry_id']}/feedback"
    assert [each.send("POST", path, {"vote": "up"}).status for each in (other, asker)] == [404, 200]
