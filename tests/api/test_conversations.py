"""Memory is consulted on every turn, and a follow-up is never taken for a whole question."""

import pytest

from tests.support.app import local_only

FOLLOW_UP = "And how much does it cost?"
PRO_PRICE = "How much does the Pro plan cost?"
GREETING = ("Hello", "Hi! How can I help you today?")
CONTACTS = "How do I export my contacts?"


def conversation(*turns):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]


ABOUT_PRO = conversation("Tell me about the Pro plan", "It has five seats.", FOLLOW_UP)
ABOUT_DELIVERY = conversation("Do you offer express delivery?", "Yes, overnight.", FOLLOW_UP)


@local_only
@pytest.mark.parametrize("earlier", [GREETING, ("Tell me about Pro", "Five seats.")], ids=["greeting", "other subject"])
def test_a_question_that_stands_alone_is_served_on_any_turn_with_no_model_call(model_app, upstream, earlier):
    stored = ["How do I log in?", "How long is the warranty?", "Is there wifi?", "Wie lange dauert der Versand?"]
    for question in (*stored, "How do I turn on roaming?"):
        model_app.admin.correct(question, f"On: {question}")
    model_app.drain()
    answers = [
        model_app.visitor().chat(conversation(*earlier, text)) for text in (*stored, "How can I enable roaming?")
    ]
    assert [answer["match"]["kind"] for answer in answers] == ["exact"] * 4 + ["semantic"]
    assert upstream.requests == []


def test_a_follow_up_is_guided_by_what_the_conversation_is_about(model_app, upstream):
    model_app.admin.correct(PRO_PRICE, "$12 a month.")
    model_app.admin.correct("How much does express delivery cost?", "$5.")
    model_app.drain()
    for messages, fix in ((ABOUT_PRO, "$12 a month."), (ABOUT_DELIVERY, "$5.")):
        answer = model_app.visitor().chat(messages)
        assert (answer["source"], answer["question"], answer["related"][0]["answer"]) == ("model", None, fix)
        assert fix in upstream.requests[-1].prompt
        assert upstream.requests[-1].messages[-3:] == messages
    assert len(upstream.requests) == 2


@local_only
def test_a_follow_up_that_names_its_subject_is_not_served_another_question_about_it(app):
    app.admin.correct("Do you offer express delivery?", "Yes.")
    app.drain()
    answer = app.visitor().lookup(conversation("How long does delivery take?", "Days.", "What about express delivery?"))
    assert (answer["verified"], answer["related"][0]["answer"]) == (False, "Yes.")


@local_only
def test_a_follow_up_is_not_served_what_was_stored_or_cached_for_the_same_words(model_app):
    model_app.visitor().chat("Does that work on Windows?")
    model_app.admin.correct(FOLLOW_UP, "From memory.")
    model_app.drain()
    for question, source in ((FOLLOW_UP, "correction"), ("Does that work on Windows?", "cache")):
        assert model_app.visitor().lookup(conversation(*GREETING, question))["source"] == source
        assert model_app.visitor().lookup(conversation("What is Pro?", "A plan.", question))["source"] == "none"


def test_a_question_after_a_greeting_is_cached_and_then_found_on_any_turn(model_app):
    first = model_app.visitor().chat(conversation(*GREETING, CONTACTS))
    model_app.drain()
    for messages in (CONTACTS, conversation("What is Pro?", "A plan.", CONTACTS)):
        again = model_app.visitor().chat(messages)
        assert (again["source"], again["answer"]) == ("cache", first["answer"])


@local_only
def test_an_answer_that_may_have_drawn_on_earlier_turns_is_private(model_app):
    openings = [("I use a Mac.", "Noted."), ("Hello", "Hello, Pat!"), ("Hi", "Hi. I will answer in rhyme.")]
    for messages in (ABOUT_PRO, *(conversation(*earlier, CONTACTS) for earlier in openings)):
        assert not model_app.visitor().chat(messages)["shared"]
    model_app.drain()
    assert model_app.admin.items("/cache/entries") == []


@local_only
def test_a_follow_up_cannot_be_corrected_as_bare_text(model_app):
    visitor = model_app.visitor()
    body = {"answer_id": visitor.chat(ABOUT_PRO)["answer_id"], "correct_answer": "$12."}
    assert visitor.send("POST", "/api/feedback/correct", body).status == 422
    assert model_app.admin.items("/api/corrections") == []


@local_only
def test_hashes_answer_on_a_later_turn_while_the_embedder_is_down(app):
    app.admin.correct(PRO_PRICE, "$12 a month.")
    vars(app.ports)["leaning"] = None
    answer = app.visitor().lookup(conversation("What is Pro?", "A plan.", PRO_PRICE))
    assert (answer["verified"], answer["degraded"]) == (True, ["embedder"])
