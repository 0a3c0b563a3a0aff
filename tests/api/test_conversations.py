"""A question on a later turn is matched only in a form that stands alone."""

import pytest

from tests.support.upstream import completion, failure, silence

FOLLOW_UP = "And how much does it cost?"
PRO_PRICE = "How much does the Pro plan cost?"


def conversation(*turns):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(turns)]


ABOUT_PRO = conversation("Tell me about the Pro plan", "It has five seats.", FOLLOW_UP)
ABOUT_DELIVERY = conversation("Do you offer express delivery?", "Yes, overnight.", FOLLOW_UP)


def test_a_question_that_stands_alone_matches_on_any_turn_with_no_model_call(model_app, upstream):
    model_app.admin.correct("How do I turn on roaming?", "Under Network.")
    answer = model_app.visitor().chat(conversation("Tell me about Pro", "Five seats.", "How do I turn on roaming?"))
    assert (answer["answer"], upstream.requests) == ("Under Network.", [])


def test_a_follow_up_is_matched_as_the_model_restates_it(model_app, upstream):
    model_app.admin.correct(PRO_PRICE, "$12 a month.")
    upstream.script(PRO_PRICE, "How much does express delivery cost?", "$5.")
    pro, delivery = model_app.visitor().chat(ABOUT_PRO), model_app.visitor().chat(ABOUT_DELIVERY)
    assert (pro["answer"], pro["match"]["question"], delivery["answer"]) == ("$12 a month.", PRO_PRICE, "$5.")
    assert [request.is_rewrite for request in upstream.requests] == [True, True, False]
    assert upstream.requests[-1].messages[-3:] == ABOUT_DELIVERY


def test_the_same_follow_up_in_two_conversations_never_shares_an_answer(model_app, upstream):
    upstream.default = lambda request: FOLLOW_UP if request.is_rewrite else f"Of: {request.messages[-3]['content']}"
    answers = []
    for messages in (ABOUT_PRO, ABOUT_DELIVERY):
        answers.append(model_app.visitor().chat(messages)["answer"])
        model_app.drain()
    assert answers == ["Of: Tell me about the Pro plan", "Of: Do you offer express delivery?"]
    assert model_app.admin.items("/cache/entries") == []


@pytest.mark.parametrize(
    "rewrite",
    [FOLLOW_UP, "It costs $9.", completion(PRO_PRICE, finish_reason="length"), failure(400)],
    ids=["echoed", "answered", "cut off", "failed"],
)
def test_without_a_usable_rewrite_a_follow_up_skips_memory(model_app, upstream, rewrite):
    for question in (FOLLOW_UP, PRO_PRICE):
        model_app.admin.correct(question, "From memory.")
    upstream.script(rewrite, "From the model.")
    assert model_app.visitor().chat(ABOUT_PRO)["answer"] == "From the model."


def test_a_rewrite_that_hangs_leaves_time_for_the_answer(make_app, upstream):
    upstream.default = lambda request: silence() if request.is_rewrite else "From the model."
    answer = make_app(**upstream.settings, model_deadline=5).visitor().chat(ABOUT_PRO)
    assert (answer["answer"], answer["degraded"]) == ("From the model.", ["rewrite"])


def test_lookup_never_calls_the_model_and_so_misses_a_follow_up(model_app, upstream):
    model_app.admin.correct(FOLLOW_UP, "From memory.")
    assert (model_app.visitor().lookup(ABOUT_PRO)["source"], upstream.requests) == ("none", [])


def test_with_no_model_a_follow_up_skips_memory(app):
    app.admin.correct(FOLLOW_UP, "From memory.")
    assert not app.visitor().chat(ABOUT_PRO)["verified"]


def test_a_definite_noun_is_not_matched_bare_after_a_named_thing(model_app, upstream):
    model_app.admin.correct("Does the hotel have parking?", "From memory.")
    upstream.script("Does the Adlon hotel have parking?", "From the model.")
    messages = conversation("Tell me about the Adlon", "It is in Berlin.", "Does the hotel have parking?")
    assert model_app.visitor().chat(messages)["answer"] == "From the model."


def test_a_whole_question_in_doubt_gets_corrections_unless_the_model_says_that_it_leans(model_app, upstream):
    corrected, cached = "How long is the warranty on the speaker?", "What colour is the speaker?"
    model_app.admin.correct(corrected, "Two years.")
    model_app.admin.chat(cached)
    model_app.drain()

    def source(question, *replies):
        upstream.script(*replies)
        return model_app.visitor().chat(conversation("How do I pair over Bluetooth?", "Hold it.", question))["source"]

    assert source(corrected, corrected) == "correction"
    assert source(corrected, "NONE") == source(corrected, "How long is the Aria covered for?") == "model"
    assert source(cached, cached) == "model"
    assert model_app.admin.lookup(conversation("How do I pair over Bluetooth?", "Hold it.", corrected))["verified"]


def test_correcting_a_follow_up_stores_the_restated_question(model_app, upstream):
    upstream.script(PRO_PRICE, "$99.")
    visitor = model_app.visitor()
    visitor.post("/api/feedback/correct", {"answer_id": visitor.chat(ABOUT_PRO)["answer_id"], "correct_answer": "$12."})
    assert [item["original_question"] for item in model_app.admin.items("/api/corrections")] == [PRO_PRICE]


def test_a_follow_up_that_was_not_restated_cannot_be_corrected_as_bare_text(model_app, upstream):
    upstream.script("NONE", "$99.")
    visitor = model_app.visitor()
    body = {"answer_id": visitor.chat(ABOUT_PRO)["answer_id"], "correct_answer": "$12."}
    assert visitor.send("POST", "/api/feedback/correct", body).status == 422
    assert model_app.admin.items("/api/corrections") == []


def test_after_a_served_correction_the_model_sees_it_in_the_history(model_app, upstream):
    model_app.admin.correct(PRO_PRICE, "$12 a month.")
    served = model_app.visitor().chat(PRO_PRICE)["answer"]
    model_app.visitor().chat(conversation(PRO_PRICE, served, "Is that with tax?"))
    assert {"role": "assistant", "content": "$12 a month."} in upstream.requests[-1].messages


def test_an_answer_on_a_later_turn_is_not_cached(model_app):
    model_app.visitor().chat(conversation("I use a Mac.", "Noted.", "How do I take a screenshot of a window?"))
    model_app.drain()
    assert model_app.admin.items("/cache/entries") == []
