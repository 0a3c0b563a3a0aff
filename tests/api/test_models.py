"""Errata in front of a chat model, a retriever and a remote embedder."""

import pytest

from tests.support.app import DAY
from tests.support.labelled import DATA
from tests.support.upstream import completion, failure, silence

QUESTION = "How do I pair the speaker with a phone?"
REWORDED = "How can I pair the speaker with a phone?"
OTHER = "What is the capital of Peru?"
DOCS = DATA / "speaker_docs"


def cached(app):
    app.drain()
    return [entry["question"] for entry in app.admin.items("/cache/entries")]


def test_with_no_model_the_best_passage_is_quoted_and_finding_none_is_not_cached(make_app):
    app = make_app(docs_dir=DOCS)
    quoted, nothing = app.visitor().chat(QUESTION), app.visitor().chat(OTHER)
    assert "Hold the Bluetooth button" in quoted["answer"]
    assert (quoted["sources"], nothing["sources"]) == (["pairing.md#2"], [])
    assert "found nothing" in nothing["answer"]
    assert cached(app) == [QUESTION]


def test_the_model_gets_the_system_prompt_and_the_passages_that_the_answer_cites(make_app, upstream):
    answer = make_app(**upstream.settings, docs_dir=DOCS, system_prompt="You work for Aria.").visitor().chat(QUESTION)
    system, user = upstream.requests[0].messages
    assert system["content"].startswith("You work for Aria.")
    assert "Hold the Bluetooth button" in system["content"]
    assert user == {"role": "user", "content": QUESTION}
    assert answer["sources"][0] == "pairing.md#2"
    assert all(source in system["content"] for source in answer["sources"])


def test_the_model_sees_related_corrections_as_possibly_about_another_question(make_app, upstream):
    app = make_app(**upstream.settings, matcher="verified")
    app.admin.correct("How do I turn on roaming?", "Switch it on under Network.")
    app.drain()
    answer = app.visitor().chat("How do I turn off roaming?")
    assert (answer["source"], len(answer["related"])) == ("model", 1)
    assert "may be about another question" in upstream.requests[0].prompt
    assert "Switch it on under Network." in upstream.requests[0].prompt


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        (failure(400, "Too long.", code="context_length_exceeded"), 400, "context_length_exceeded"),
        (failure(401), 502, "upstream_credentials"),
        (failure(500, retry_after=0), 502, "upstream_error"),
    ],
)
def test_an_error_is_passed_on_and_not_cached(model_app, upstream, reply, status, code):
    upstream.default = reply
    response = model_app.visitor().send("POST", "/chat", {"question": QUESTION})
    assert (response.status, response.json["error"]["code"]) == (status, code)
    assert cached(model_app) == []


def test_the_upstreams_retry_after_reaches_the_caller(model_app, upstream):
    upstream.script(failure(429, retry_after=90))
    response = model_app.visitor().send("POST", "/chat", {"question": QUESTION})
    assert (response.status, response.headers["retry-after"], len(upstream.requests)) == (429, "90", 1)


@pytest.mark.parametrize(("text", "reason"), [("", "stop"), ("Hold the bu", "length"), ("I can't.", "content_filter")])
def test_an_empty_or_cut_off_answer_is_passed_on_and_not_cached(model_app, upstream, text, reason):
    upstream.script(completion(text, finish_reason=reason))
    answer = model_app.visitor().chat(QUESTION)
    assert (answer["answer"], answer["finish_reason"]) == (text, reason)
    assert cached(model_app) == []


def test_small_talk_and_what_is_passing_or_personal_are_not_cached(model_app, upstream):
    for question in ("Hello!", "Are you open today?", "Where is my order?", "Is ann@example.org a valid address?"):
        model_app.visitor().chat(question)
    upstream.script("Ring Ann on +44 7700 900123.")
    for question in ("Who handles refunds?", "How do I reset my password?"):
        model_app.visitor().chat(question)
    assert cached(model_app) == ["How do I reset my password?"]


def test_a_silent_model_is_given_up_on_at_the_deadline(make_app, upstream):
    upstream.default = silence()
    app = make_app(**upstream.settings, model_deadline=0.3)
    response = app.visitor().send("POST", "/chat", {"question": QUESTION})
    assert (response.status, response.json["error"]["code"]) == (504, "upstream_timeout")


def test_past_the_daily_cap_memory_still_answers_and_tomorrow_the_model_does(make_app, upstream):
    app = make_app(**upstream.settings, daily_model_calls=1)
    app.clock.advance(DAY + 60 - app.clock() % DAY)
    visitor = app.visitor()
    app.admin.correct("What is the return window?", "30 days.")
    visitor.chat(QUESTION)
    app.drain()
    refused = visitor.send("POST", "/chat", {"question": OTHER})
    assert (refused.status, refused.json["error"]["code"]) == (429, "model_cap_reached")
    assert [visitor.chat(asked)["source"] for asked in (QUESTION, "What is the return window?")] == [
        "cache",
        "correction",
    ]
    assert len(upstream.requests) == 1
    app.clock.advance(DAY)
    assert visitor.chat(OTHER)["source"] == "model"


def test_each_model_and_system_prompt_has_its_own_cache_in_which_paraphrases_hit(model_app):
    client = model_app.app_client()

    def ask(question, model, system):
        messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
        return client.post("/v1/chat/completions", {"model": model, "messages": messages})["errata"]

    scopes = [("small", "Be brief."), ("small", "Be kind."), ("large", "Be brief.")]
    firsts = []
    for scope in scopes:
        firsts.append(ask(QUESTION, *scope))
        model_app.drain()
    agains = [ask(REWORDED, *scope) for scope in scopes]
    assert [answer["source"] for answer in firsts + agains] == 3 * ["model"] + 3 * ["cache"]
    assert [answer["answer"] for answer in agains] == [answer["answer"] for answer in firsts]


@pytest.mark.parametrize("dimension", [1_024, 1_536])
def test_a_remote_embedder_of_any_size_matches_through_the_index(make_app, upstream, dimension):
    app = make_app(**upstream.embedder_settings(dimension), matcher="cosine", match_threshold=0.85)
    app.admin.correct(QUESTION, "Hold the button.")
    app.drain()
    answer = app.visitor().lookup(REWORDED)
    assert (answer["source"], answer["match"]["kind"], answer["degraded"]) == ("correction", "semantic", [])
    assert answer["match"]["confidence"] == pytest.approx(8 / 9, abs=0.01)
    assert app.visitor().lookup(OTHER)["source"] == "none"
    assert [sent.body["input"] for sent in upstream.embedding_requests].count(REWORDED) == 1


def test_with_the_embedder_down_questions_are_answered_and_the_index_catches_up(make_app, upstream):
    app = make_app(**upstream.settings, **upstream.embedder_settings(1_024), match_threshold=0.85)
    working, upstream.default_embedding = upstream.default_embedding, failure(503, retry_after=0)
    app.admin.correct(QUESTION, "Hold the button.")
    app.drain()
    answer = app.visitor().chat(REWORDED, cache=False)
    assert (answer["source"], answer["degraded"]) == ("model", ["embedder"])
    assert app.visitor().chat(QUESTION)["verified"]
    upstream.default_embedding = working
    app.sweep()
    assert app.visitor().chat(REWORDED)["verified"]


def test_a_text_longer_than_a_remote_embedder_reads_is_not_matched_on_its_start(make_app, upstream):
    app = make_app(**upstream.embedder_settings(1_024))
    preamble = "I bought the speaker last spring and have enjoyed it a great deal. " * 20
    app.admin.correct(preamble + "How do I pair it?", "Hold the button.")
    app.drain()
    assert app.visitor().lookup(preamble + "How do I return it?")["source"] == "none"
