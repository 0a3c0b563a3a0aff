"""A message that asks more than one plain question is searched part by part."""

import pytest

from tests.support.app import local_only

FIXES = {
    "How do I reset my password?": "Use the link on the sign-in page.",
    "Do you ship to Norway?": "Yes, in four days.",
    "How long is the warranty?": "Two years.",
    "Can I pay by invoice?": "Only on the Business plan.",
}
PASSWORD, NORWAY, WARRANTY, _ = FIXES.values()
LETTER = (
    "Dear team,\n\nI have been a customer since the spring. My sister told me about you. We both love the new colours. "
    "{}\n\nKind regards,\nInes"
)
PASSAGE = (
    "The mill was built beside the river in 1820, and its wheel was made of oak. Who kept it? Nobody knows. " * 120
)


@pytest.fixture
def app(model_app):
    for question, answer in FIXES.items():
        model_app.admin.correct(question, answer)
    model_app.drain()
    return model_app


@local_only
def test_a_letter_that_asks_one_thing_is_served(app):
    answer = app.visitor().chat(LETTER.format("How can I reset my password?"))
    assert (answer["answer"], answer["verified"]) == (PASSWORD, True)


@local_only
def test_whatever_asks_more_is_guided_by_each_correction(app, upstream):
    messages = {
        LETTER.format("How do I reset my password? Please also close my old account."): [PASSWORD],
        LETTER.format("How do I reset my password? And will you deliver to Norway?"): [PASSWORD, NORWAY],
        "How long is the warranty and do you ship to Norway?": [WARRANTY, NORWAY],
        "I bought mine second-hand. How long is the warranty?": [WARRANTY],
        f"Context information is below.\n---\n{PASSAGE}\n---\nQuery: how long is the warranty\nAnswer: ": [WARRANTY],
        f"Do you ship to Norway?\n\nUse these passages:\n{PASSAGE}": [NORWAY],
    }
    for message, fixes in messages.items():
        answer = app.visitor().chat(message)
        assert answer["source"] == "model", message
        assert all(fix in upstream.requests[-1].messages[0]["content"] for fix in fixes), message


def test_two_questions_put_their_corrections_first(app):
    related = app.visitor().lookup("Do you deliver to Norway? Also, I forgot my password, what now?")["related"]
    assert {each["answer"] for each in related[:2]} == {PASSWORD, NORWAY}


@local_only
def test_a_report_blocks_its_own_question_and_no_rewording_of_the_stored_one(app):
    reported = "How can I reset my router password?"
    correction_id = app.admin.lookup("How do I reset my password?")["correction_id"]
    app.admin.patch(f"/api/corrections/{correction_id}", {"counter_examples": [reported]})
    app.drain()
    for question in (reported, "How do I reset my router password?", LETTER.format(reported)):
        assert PASSWORD not in str(app.visitor().lookup(question))
    for question in ("How can I reset my password?", "What are the steps to reset my password?"):
        assert app.visitor().lookup(question)["answer"] == PASSWORD


@local_only
@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("How do I change the admin token?", "Comment changer le jeton d'administration ?"),
        ("How do I install the application?", "Comment installer l'application ?"),
    ],
)
def test_a_language_whose_words_look_english_is_guided_too(app, stored, asked):
    made = app.admin.correct(stored, "See the manual.")
    app.drain()
    answer = app.visitor().chat(asked)
    assert (answer["verified"], answer["guided_by"][0]) == (False, made["id"])


@local_only
def test_a_correction_guides_a_question_in_another_language(app, upstream):
    ids = {item["correct_answer"]: item["id"] for item in app.admin.items("/api/corrections")}
    questions = {
        "Combien de temps dure la garantie ?": WARRANTY,
        "如何重置密码？": PASSWORD,
        "Доставляете в Норвегию?": NORWAY,
    }
    questions["Passwort zurücksetzen"] = PASSWORD
    for question, fix in questions.items():
        answer = app.visitor().chat(question)
        assert (answer["source"], answer["guided_by"][0]) == ("model", ids[fix])
        assert fix in upstream.requests[-1].prompt


@local_only
def test_a_question_typed_without_its_accents_is_served(app):
    app.admin.correct("¿Cuánto cuesta el envío?", "Cinco euros.")
    app.drain()
    assert app.visitor().lookup("cuanto cuesta el envio")["answer"] == "Cinco euros."
